package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/shlex"
)

// parseDefaults returns the flags in the ARGS line of a shell-like file.
func parseDefaults(text string) ([]string, error) {
	if strings.Contains(text, "\x00") {
		return nil, errors.New("it is not UTF-8 text, perhaps UTF-16; save it as UTF-8")
	}
	text = strings.NewReplacer("\uFEFF", "", "\u00a0", " ", "\r\n", "\n", "\r", "\n").Replace(text)

	var flags []string
	var statement strings.Builder
	var quote byte
	firstLine := 0
	for i, line := range strings.Split(text+"\n", "\n") {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		if statement.Len() == 0 {
			firstLine = i + 1
		}
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		statement.WriteString(line + "\n") // the line break ends a comment, also on a continued line
		quote = openQuote(quote, line)
		if continued || quote != 0 {
			continue
		}
		more, err := parseAssignment(statement.String())
		statement.Reset()
		if err == nil && len(flags) > 0 && len(more) > 0 {
			err = errors.New("ARGS is set a second time; put all flags into one")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", firstLine, err)
		}
		flags = append(flags, more...)
	}
	if statement.Len() > 0 {
		return nil, fmt.Errorf("line %d: a quote is not closed", firstLine)
	}
	return flags, nil
}

// openQuote returns the quote character that is still open after a line, or 0. quote is the one
// that was open before the line.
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

// parseAssignment returns the flags in one statement of the form [export] ARGS=value.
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
