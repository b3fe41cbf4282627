package cli

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/report/status"
	"gpu-textfile-collector/internal/report/text"
)

// drawable reports whether the output is a terminal that follows escape sequences.
func drawable() bool { return isTerminal(unix.Stdout) && os.Getenv("TERM") != "dumb" }

// outputScreen is empty for a file or a pipe.
func outputScreen() (s text.Screen) {
	if size, err := unix.IoctlGetWinsize(unix.Stdout, unix.TIOCGWINSZ); err == nil {
		s.Columns, s.Rows = int(size.Col), int(size.Row)
	}
	s.Colour = drawable() && os.Getenv("NO_COLOR") == ""
	return s
}

// redraw draws a report over the last. It leaves the terminal's modes alone, so that nothing
// needs mending if the process is killed, and the last report stays to be read.
func redraw(r *status.Report) error {
	const toTop, eraseLine, eraseBelow = "\x1b[H", "\x1b[2K", "\x1b[J"
	screen := outputScreen()
	screen.Rows-- // for the cursor
	_, err := os.Stdout.WriteString(toTop + eraseLine + strings.Join(r.Lines(screen), "\n"+eraseLine) + "\n" + eraseBelow)
	return err
}
