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

// Limits of one configuration file and those that it includes.
const (
	confLimit = 4 * host.MiB
	maxFiles  = 64
	maxNames  = 1_000_000
)

// A setting is one line of a configuration file, by keys in lower case.
type setting map[string]string

// A conf reads the lines of Slurm's configuration files that apply to a node.
type conf struct {
	root host.Root
	node string
	// about, if set, are words in lower case of which a line must have one. Others are not even parsed.
	about []string

	files, budget int
	// cluster stands for %c in an include.
	cluster string
}

// read calls visit for each line of a file and of those that it includes.
func (c *conf) read(path string, visit func(setting) error) error {
	if c.files++; c.files == 1 {
		c.budget = maxNames
	}
	if c.files > maxFiles {
		return fmt.Errorf("it includes more than %d files", maxFiles)
	}
	data, err := host.ReadFile(c.root.Path(path), confLimit)
	if err != nil {
		return err
	}
	return c.parse(path, string(data), visit)
}

func (c *conf) parse(path, text string, visit func(setting) error) error {
	var joined strings.Builder
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF") + "\n\n") {
		number++
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), `\`)
		if joined.WriteString(line); continued {
			continue
		}
		if err := c.statement(path, joined.String(), visit); err != nil {
			// Not %w: a missing include must not pass for a missing file.
			return fmt.Errorf("%s line %d: %s", path, number, err.Error())
		}
		joined.Reset()
	}
	return nil
}

func (c *conf) statement(path, line string, visit func(setting) error) error {
	words := strings.Fields(line)
	if len(words) == 2 && strings.EqualFold(words[0], "include") {
		return c.include(path, words[1], visit)
	}
	if c.about != nil {
		lower := strings.ToLower(line)
		if !strings.Contains(lower, "clustername") && !slices.ContainsFunc(c.about, func(word string) bool { return strings.Contains(lower, word) }) {
			return nil
		}
	}
	s, err := parseSetting(line)
	if err != nil || len(s) == 0 {
		return err
	}
	c.cluster = cmp.Or(strings.ToLower(s["clustername"]), c.cluster)
	if list, ok := s["nodename"]; ok && !strings.EqualFold(list, "default") {
		nodes, err := expand(list, &c.budget)
		if err != nil || !slices.Contains(nodes, c.node) {
			return err
		}
	}
	return visit(s)
}

func (c *conf) include(from, path string, visit func(setting) error) error {
	if path = strings.ReplaceAll(path, "%c", c.cluster); !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), path)
	}
	return c.read(path, visit)
}

// parseSetting reads `Key=value Key = "two words"`.
func parseSetting(line string) (setting, error) {
	const blank = " \t"
	s := setting{}
	for line = strings.TrimLeft(line, blank); line != ""; line = strings.TrimLeft(line, blank) {
		key, rest, ok := strings.Cut(line, "=")
		if key = strings.TrimRight(key, blank); !ok || key == "" || strings.ContainsAny(key, blank+"\x00") {
			return nil, fmt.Errorf("expected Key=value, found %.20q", line)
		}
		var value string
		if rest = strings.TrimLeft(rest, blank); strings.HasPrefix(rest, `"`) {
			if value, line, ok = strings.Cut(rest[1:], `"`); !ok {
				return nil, errors.New("a quote is not closed")
			}
		} else if end := strings.IndexAny(rest, blank); end >= 0 {
			value, line = rest[:end], rest[end:]
		} else {
			value, line = rest, ""
		}
		s[strings.ToLower(key)] = value
	}
	return s, nil
}
