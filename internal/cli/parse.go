package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"

	"gpu-textfile-collector/internal/read/host"
)

// parse reads the command line with its defaults file, and checks it.
func parse(args []string, backends Backends) (*options, error) {
	args, file, err := expandDefaults(args)
	if err != nil {
		return nil, err
	}
	// The command line overrides the defaults file, so with such a file a flag may be repeated.
	o, err := parseFlags(args, backends, file != "")
	if err == nil {
		if path, ok := o.serviceDefaults(); ok {
			return parse(append([]string{"--" + defaultsFlag + "=" + path}, args...), backends)
		}
		o.defaults = file
		err = o.settle()
	}
	if err != nil && file != "" {
		err = fmt.Errorf("%w (some flags come from %s)", err, file)
	}
	return o, err
}

// serviceDefaults returns the installed service's defaults file, if the command should read it.
func (o *options) serviceDefaults() (path string, ok bool) {
	if !o.command.ofService || o.given[defaultsFlag] || o.Target.Name == "demo" {
		return "", false
	}
	path = host.Root(o.rootfs).Path(defaultsPath)
	_, err := os.Stat(path)
	return path, err == nil
}

// parseFlags parses the arguments without reading any file. With lastWins, a flag may be repeated.
func parseFlags(args []string, backends Backends, lastWins bool) (*options, error) {
	app, o := newApp(backends)
	for _, flag := range allFlags(app) {
		wrapValue(flag, lastWins)
	}
	if _, err := app.Parse(joinNegativeValues(args)); err != nil {
		return nil, fmt.Errorf("%w; see --help", explainSwitchValue(app, args, err))
	}
	return o, nil
}

// newApp defines all flags and commands. Parsing fills in the options.
func newApp(backends Backends) (*kingpin.Application, *options) {
	o := &options{
		backends:  backends,
		given:     map[string]bool{},
		enabled:   map[string]*bool{},
		logLevel:  promslog.NewLevel(),
		logFormat: promslog.NewFormat(),
	}
	kingpin.EnableFileExpansion = false // --defaults-file does that, with a size limit
	app := kingpin.New(program, description)
	app.Version(version.Print(program)).VersionFlag.Help("Show the version.")
	o.define(app, slices.Sorted(maps.Keys(backends)))

	all := commands()
	defineHelp(app, all)
	for _, c := range all {
		clause := app.Command(c.name, c.summary).HelpLong(c.details).Action(func(*kingpin.ParseContext) error {
			o.command = c
			return nil
		})
		if c.name == collectName {
			clause.Default()
		}
		if c.define != nil {
			c.define(clause)
		}
	}
	app.Action(func(parsed *kingpin.ParseContext) error {
		for _, element := range parsed.Elements {
			if f, ok := element.Clause.(*kingpin.FlagClause); ok {
				o.given[f.Model().Name] = true
			}
		}
		return nil
	})
	return app, o
}

// allFlags returns the general flags, and those of every command.
func allFlags(app *kingpin.Application) (flags []*kingpin.FlagClause) {
	model := app.Model()
	for _, f := range model.Flags {
		flags = append(flags, app.GetFlag(f.Name))
	}
	for _, c := range model.Commands {
		for _, f := range c.Flags {
			flags = append(flags, app.GetCommand(c.Name).GetFlag(f.Name))
		}
	}
	return flags
}
