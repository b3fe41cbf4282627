package cli

import (
	"errors"
	"fmt"
	"os"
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
	at, path := findDefaults(args)
	if at < 0 {
		return args, "", nil
	}
	if path == "" {
		return nil, "", fmt.Errorf("--%s is empty; name a file, or %s for none", defaultsFlag, os.DevNull)
	}
	data, err := host.ReadFile(path, defaultsLimit)
	if err != nil && path != os.DevNull && (path != defaultsPath || !host.Absent(err)) {
		return nil, "", fmt.Errorf("--%s: %w", defaultsFlag, err)
	}
	flags, err := parseDefaults(string(data))
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	rest := slices.Concat(flags, args[at+1:])
	if again, second := findDefaults(rest); again >= 0 {
		return nil, "", fmt.Errorf("--%s is given twice, as %s and as %q; put all flags into one file", defaultsFlag, path, second)
	}
	return slices.Concat(args[:at+1], rest), path, nil
}

// findDefaults returns the first defaults file and the position of its name, or -1.
func findDefaults(args []string) (at int, path string) {
	for i, arg := range args {
		if path, joined := strings.CutPrefix(arg, "--"+defaultsFlag+"="); joined {
			return i, path
		}
		if arg == "--"+defaultsFlag && i+1 < len(args) {
			return i + 1, args[i+1]
		}
	}
	return -1, ""
}

// parseDefaults returns the flags in the ARGS line of a shell-like file.
func parseDefaults(text string) ([]string, error) {
	if strings.Contains(text, "\x00") {
		return nil, errors.New("it is not UTF-8 text, perhaps UTF-16; save it as UTF-8")
	}
	text = strings.NewReplacer("\uFEFF", "", "\u00a0", " ", "\r\n", "\n", "\r", "\n").Replace(text)

	var flags []string
	var statement strings.Builder
	var quote byte
	first := 0
	for i, line := range strings.Split(text+"\n", "\n") {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		if statement.Len() == 0 {
			first = i + 1
		}
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		statement.WriteString(line + "\n") // also a line that is continued ends its comment
		if quote = openQuote(quote, line); continued || quote != 0 {
			continue
		}
		more, err := parseAssignment(statement.String())
		statement.Reset()
		if err == nil && len(flags) > 0 && len(more) > 0 {
			err = errors.New("ARGS is set a second time; put all flags into one")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", first, err)
		}
		flags = append(flags, more...)
	}
	if statement.Len() > 0 {
		return nil, fmt.Errorf("line %d: a quote is not closed", first)
	}
	return flags, nil
}

// openQuote returns the quote that is open after a line, or 0, given the one that was before it.
func openQuote(quote byte, line string) byte {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
			return 0
		}
	}
	return quote
}

func parseAssignment(statement string) ([]string, error) {
	words, err := shlex.Split(statement)
	if err != nil {
		return nil, errors.New("a quote is not closed")
	}
	if len(words) > 0 && words[0] == "export" {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil, nil
	}
	name, value, _ := strings.Cut(strings.Join(words, "\n"), "=")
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
