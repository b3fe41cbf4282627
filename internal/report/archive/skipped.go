package archive

import "fmt"

// skipped is the input that was not counted.
type skipped struct {
	damagedLines, unreadFiles tally
	// empty counts the files and directories that have nothing, as after a copy that failed.
	empty      tally
	laterLines int
}

// A tally counts things, and remembers the first.
type tally struct {
	count int
	first string
}

func (t *tally) add(name string) {
	if t.count == 0 {
		t.first = name
	}
	t.count++
}

func (s *skipped) messages() (messages []string) {
	for _, cause := range []struct {
		tally
		one, several string
	}{
		{s.damagedLines, "skipped 1 damaged line: %s", "skipped %d damaged lines; the first is %s"},
		{s.unreadFiles, "did not read %s; unpack it, or name it *.jsonl or *.jsonl.gz", "did not read %d files, such as %s; unpack them, or name them *.jsonl or *.jsonl.gz"},
		{s.empty, "%s has no records", "%d files or directories have no records, such as %s"},
	} {
		if cause.count == 1 {
			messages = append(messages, fmt.Sprintf(cause.one, cause.first))
		} else if cause.count > 1 {
			messages = append(messages, fmt.Sprintf(cause.several, cause.count, cause.first))
		}
	}
	if s.laterLines > 0 {
		messages = append(messages, fmt.Sprintf("skipped %d of the lines, since a later release wrote them; upgrade to count them", s.laterLines))
	}
	return messages
}
