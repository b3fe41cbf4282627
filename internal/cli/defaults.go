package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/shlex"

	"gpu-textfile-collector/internal/read/host"
)

const (
	defaultsFlag  = "defaults-file"
	defaultsPath  = "/etc/default/" + program
	defaultsLimit = 64 << 10
)

// expandDefaults inserts the flags of a defaults file after the flag that names it. The
// program reads the file itself, because systemd skips a line that it does not understand,
// and doctor must see the same flags as the units.
func expandDefaults(args []string) (expanded []string, path string, err error) {
	for i, arg := range args {
		path, joined := strings.CutPrefix(arg, "--"+defaultsFlag+"=")
		if arg == "--"+defaultsFlag && i+1 < len(args) {
			i, path = i+1, args[i+1]
		} else if !joined || path == "" {
			continue
		}
		data, err := host.ReadFile(path, defaultsLimit)
		if err != nil && (path != defaultsPath || !host.Absent(err)) {
			return nil, "", fmt.Errorf("--%s: %w", defaultsFlag, err)
		}
		flags, err := parseDefaults(string(data))
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", path, err)
		}
		return slices.Concat(args[:i+1], flags, args[i+1:]), path, nil
	}
	return args, "", nil
}

// parseDefaults returns the flags in the ARGS line of a shell-like file.
func parseDefaults(text string) ([]string, error) {
	if strings.Contains(text, "\x00") {
		return nil, errors.New("it is not UTF-8 text, perhaps UTF-16; save it as UTF-8")
	}
	text = strings.NewReplacer("\uFEFF", "", "\u00a0", " ", "\r\n", "\n", "\r", "\n").Replace(text)

	var flags []string
	var statement string
	first := 0
	for i, line := range strings.Split(text+"\n", "\n") {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		if statement == "" {
			first = i + 1
		}
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		if statement += line; continued {
			statement += " "
			continue
		}
		words, err := shlex.Split(statement)
		if err != nil {
			statement += "\n" // a quote is open
			continue
		}
		statement = ""
		more, err := parseAssignment(words)
		if err == nil && len(flags) > 0 && len(more) > 0 {
			err = errors.New("ARGS is set a second time; put all flags into one")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", first, err)
		}
		flags = append(flags, more...)
	}
	if statement != "" {
		return nil, fmt.Errorf("line %d: a quote is not closed", first)
	}
	return flags, nil
}

func parseAssignment(words []string) ([]string, error) {
	if len(words) > 0 && words[0] == "export" {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil, nil
	}
	name, value, _ := strings.Cut(strings.Join(words, " "), "=")
	switch {
	case strings.TrimSpace(name) != "ARGS":
		return nil, fmt.Errorf(`expected ARGS="--flag ...", found %.40q`, name)
	case strings.ContainsAny(value, "“”„‘’–—"):
		return nil, errors.New(`it has typographic quotes or dashes; use " and --`)
	case strings.ContainsAny(value, "$`"):
		return nil, errors.New("variables and commands are not expanded; write the value out")
	}
	flags, err := shlex.Split(value)
	if err != nil {
		return nil, errors.New("a quote inside ARGS is not closed")
	}
	return flags, nil
}
