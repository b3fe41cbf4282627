package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

// Limits for one configuration file together with the files that it includes.
const (
	maxFileSize = 4 * host.MiB
	maxFiles    = 64
	maxNames    = 1_000_000
)

// A confLine holds the values of one line of a configuration file, by their keys in lower case.
type confLine map[string]string

// A confReader reads those lines of a Slurm configuration file that apply to one node.
type confReader struct {
	root host.Root
	node string
	// cluster replaces %c in the path of an include.
	cluster string
	// keyword, if set, is in lower case. Lines that lack it are not parsed.
	keyword string
	visit   func(confLine) error

	filesRead int
	hostlists expander
}

// read calls visit for each line of a file and of the files that it includes.
func (c *confReader) read(path string) error {
	c.filesRead++
	if c.filesRead > maxFiles {
		return fmt.Errorf("it includes more than %d files", maxFiles)
	}
	data, err := host.ReadFile(c.root.Path(path), maxFileSize)
	if err != nil {
		return err
	}
	return c.parse(path, string(data))
}

func (c *confReader) parse(path, text string) error {
	var joined strings.Builder
	number := 0
	// The empty lines at the end finish a last line that ends in a backslash.
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF") + "\n\n") {
		number++
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), `\`)
		joined.WriteString(line)
		if continued {
			continue
		}
		if err := c.handleLine(path, joined.String()); err != nil {
			// Not %w: a missing include must not look like a missing main file.
			return fmt.Errorf("%s line %d: %s", path, number, err.Error())
		}
		joined.Reset()
	}
	return nil
}

func (c *confReader) handleLine(path, text string) error {
	words := strings.Fields(text)
	if len(words) == 2 && strings.EqualFold(words[0], "include") {
		return c.include(path, words[1])
	}
	lower := strings.ToLower(text)
	if !strings.Contains(lower, c.keyword) && !strings.Contains(lower, "clustername") {
		return nil
	}
	line, err := parseLine(text)
	if err != nil || len(line) == 0 {
		return err
	}
	c.cluster = cmp.Or(strings.ToLower(line["clustername"]), c.cluster)
	if list, ok := line["nodename"]; ok && !line.isNodeDefault() {
		nodes, err := c.hostlists.expand(list)
		if err != nil || !slices.Contains(nodes, c.node) {
			return err
		}
	}
	return c.visit(line)
}

// isNodeDefault reports whether the line sets defaults for the nodes that follow it.
func (l confLine) isNodeDefault() bool { return strings.EqualFold(l["nodename"], "default") }

func (c *confReader) include(from, path string) error {
	path = strings.ReplaceAll(path, "%c", c.cluster)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), path)
	}
	return c.read(path)
}

const blanks = " \t"

// parseLine parses `Key=value Key = "two words"`.
func parseLine(text string) (confLine, error) {
	line := confLine{}
	for {
		text = strings.TrimLeft(text, blanks)
		if text == "" {
			return line, nil
		}
		key, rest, found := strings.Cut(text, "=")
		key = strings.TrimRight(key, blanks)
		if !found || key == "" || strings.ContainsAny(key, blanks+"\x00") {
			return nil, fmt.Errorf("expected Key=value, found %.20q", text)
		}
		value, rest, err := cutValue(strings.TrimLeft(rest, blanks))
		if err != nil {
			return nil, err
		}
		line[strings.ToLower(key)] = value
		text = rest
	}
}

// cutValue splits off a word, or a text in quotes.
func cutValue(text string) (value, rest string, err error) {
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		value, rest, closed := strings.Cut(quoted, `"`)
		if !closed {
			return "", "", errors.New("a quote is not closed")
		}
		return value, rest, nil
	}
	if end := strings.IndexAny(text, blanks); end >= 0 {
		return text[:end], text[end:], nil
	}
	return text, "", nil
}
