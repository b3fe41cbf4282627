package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"
)

const referenceFlag = "help-markdown"

// parseFlags reads the arguments as they are. With lastWins, a flag may be repeated.
func parseFlags(args []string, backends Backends, lastWins bool) (*options, error) {
	o := &options{backends: backends, given: map[string]bool{}, enabled: map[string]*bool{}, logLevel: promslog.NewLevel(), logFormat: promslog.NewFormat()}
	kingpin.EnableFileExpansion = false // --defaults-file does that, with a size limit
	kingpin.ManPageTemplate = manPage
	app := kingpin.New(program, description)
	app.UsageWriter(os.Stdout).HelpFlag.Short('h').Help("Show this help.")
	app.Version(version.Print(program)).VersionFlag.Help("Show the version.")
	o.define(app, slices.Sorted(maps.Keys(backends)))

	all := commands()
	defineHelp(app, all)
	switches := nameErrors(app.Model().Flags, app.GetFlag, lastWins)
	for _, c := range all {
		clause := app.Command(c.name, c.summary).Action(func(*kingpin.ParseContext) error {
			o.command = c
			return nil
		})
		if c.name == collectName {
			clause.Default()
		}
		if c.define != nil {
			c.define(clause)
			switches = append(switches, nameErrors(clause.Model().Flags, clause.GetFlag, lastWins)...)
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
	if _, err := app.Parse(joinNegatives(args)); err != nil {
		return nil, fmt.Errorf("%w; see --help", explainSwitch(args, switches, err))
	}
	return o, nil
}

func defineHelp(app *kingpin.Application, all []*command) {
	app.UsageTemplate("{{help .Context.SelectedCommand}}").UsageFuncs(map[string]any{"help": func(selected *kingpin.CmdModel) string {
		if at := slices.IndexFunc(all, func(c *command) bool { return selected != nil && c.name == selected.Name }); at >= 0 {
			return commandHelp(app.Model(), all[at])
		}
		return mainHelp(app.Model(), all)
	}})
	app.Flag(referenceFlag, "Print the manual's page of flags.").Hidden().PreAction(func(*kingpin.ParseContext) error {
		_, err := fmt.Print(flagReference(app.Model(), all))
		os.Exit(report(err, exitFailed)) // as kingpin's own help flags do
		return nil
	}).Bool()
}

// explainSwitch replaces kingpin's "unexpected false", where a switch was given a value.
func explainSwitch(args, switches []string, err error) error {
	for i, arg := range args {
		flag, _, hasValue := strings.Cut(arg, "=")
		name := strings.TrimPrefix(strings.TrimPrefix(flag, "--"), "no-")
		hasValue = hasValue || i+1 < len(args) && (args[i+1] == "true" || args[i+1] == "false")
		if hasValue && strings.HasPrefix(flag, "--") && slices.Contains(switches, name) {
			return fmt.Errorf("%s takes no value: write --%s to turn it on, and --no-%s to turn it off", flag, name, name)
		}
	}
	return err
}

// joinNegatives turns "--interval -5s" into "--interval=-5s", where kingpin would see a flag -5.
func joinNegatives(args []string) (joined []string) {
	for i, arg := range args {
		negative := len(arg) > 1 && arg[0] == '-' && arg[1] >= '0' && arg[1] <= '9'
		if negative && i > 0 && strings.HasPrefix(args[i-1], "--") && !strings.Contains(args[i-1], "=") {
			joined[len(joined)-1] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

// nameErrors wraps the flags' values, and returns the names of the switches among them.
func nameErrors(flags []*kingpin.FlagModel, clause func(string) *kingpin.FlagClause, lastWins bool) (switches []string) {
	for _, f := range flags {
		list, ok := f.Value.(interface{ IsCumulative() bool })
		clause(f.Name).SetValue(&namedValue{Value: f.Value, name: f.Name, isBool: f.IsBoolFlag(), repeatable: lastWins || ok && list.IsCumulative()})
		if f.IsBoolFlag() {
			switches = append(switches, f.Name)
		}
	}
	return switches
}

// A namedValue puts the flag's name into its errors, and refuses to cut 1.5 to 1. kingpin does neither.
type namedValue struct {
	kingpin.Value
	name               string
	isBool, repeatable bool
}

func (v *namedValue) Set(text string) error {
	if getter, ok := v.Value.(kingpin.Getter); ok {
		_, isInt := getter.Get().(int)
		if n, err := strconv.ParseFloat(text, 64); isInt && (err != nil || n != float64(int32(n))) {
			return fmt.Errorf("--%s: %q is not a whole number, such as 4", v.name, text)
		}
	}
	if err := v.Value.Set(text); err != nil {
		return fmt.Errorf("--%s: %w", v.name, err)
	}
	return nil
}

func (v *namedValue) IsBoolFlag() bool { return v.isBool }

func (v *namedValue) IsCumulative() bool { return v.repeatable }
