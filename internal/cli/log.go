package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func isTerminal(fd int) bool {
	_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil
}

// underSystemd reports whether this process is a systemd service. A shell on a terminal may have
// inherited the variable, so a terminal does not count.
func underSystemd() bool { return os.Getenv("INVOCATION_ID") != "" && !isTerminal(unix.Stderr) }

// logWriter returns standard error. If that goes to the journal, each line gets a syslog priority.
func logWriter() io.Writer {
	if stderrIsJournal() {
		return journalWriter{}
	}
	return os.Stderr
}

func stderrIsJournal() bool {
	var stderr unix.Stat_t
	if err := unix.Fstat(unix.Stderr, &stderr); err != nil {
		return false
	}
	return os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", stderr.Dev, stderr.Ino)
}

type journalWriter struct{}

// Write takes one log line. The lowest priority is notice, because the timer's unit hides all lower
// ones to suppress systemd's own lines about each run.
func (journalWriter) Write(line []byte) (int, error) {
	_, level, _ := bytes.Cut(line, []byte("level"))
	level = bytes.TrimLeft(level, `=":`) // logfmt has level=WARN, and JSON has "level":"WARN"
	priority := "<5>"
	switch {
	case bytes.HasPrefix(level, []byte("ERROR")):
		priority = "<3>"
	case bytes.HasPrefix(level, []byte("WARN")):
		priority = "<4>"
	}
	_, err := os.Stderr.Write(append([]byte(priority), line...))
	return len(line), err
}
