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

// underSystemd is false on a terminal, whose shell may have inherited the variable.
func underSystemd() bool { return os.Getenv("INVOCATION_ID") != "" && !isTerminal(unix.Stderr) }

// logWriter is standard error, with a priority before each line if that leads to the journal.
func logWriter() io.Writer {
	var stderr unix.Stat_t
	if stream := os.Getenv("JOURNAL_STREAM"); stream != "" && unix.Fstat(unix.Stderr, &stderr) == nil && stream == fmt.Sprintf("%d:%d", stderr.Dev, stderr.Ino) {
		return journalWriter{}
	}
	return os.Stderr
}

type journalWriter struct{}

// Write takes one log line. The least priority is notice, because the timer's unit must hide
// what is below: systemd's own lines about each run.
func (journalWriter) Write(line []byte) (int, error) {
	_, level, _ := bytes.Cut(line, []byte("level"))
	priority := "<5>"
	if level = bytes.TrimLeft(level, `=":`); bytes.HasPrefix(level, []byte("ERROR")) {
		priority = "<3>"
	} else if bytes.HasPrefix(level, []byte("WARN")) {
		priority = "<4>"
	}
	_, err := os.Stderr.Write(append([]byte(priority), line...))
	return len(line), err
}
