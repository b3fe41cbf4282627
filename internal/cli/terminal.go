package cli

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/report/status"
	"gpu-textfile-collector/internal/report/text"
)

// drawable reports whether a file descriptor is a terminal that understands escape sequences.
func drawable(fd int) bool { return isTerminal(fd) && os.Getenv("TERM") != "dumb" }

// outputScreen describes the terminal on standard output.
func outputScreen() text.Screen { return screenOf(unix.Stdout) }

// screenOf describes the terminal on a file descriptor. It is empty for a file or a pipe.
func screenOf(fd int) (s text.Screen) {
	if size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil {
		s.Columns = int(size.Col)
		s.Rows = int(size.Row)
	}
	s.Colour = drawable(fd) && os.Getenv("NO_COLOR") == ""
	return s
}

// redraw draws a report over the previous one. It changes no terminal mode, so nothing needs to be
// restored if the process is killed, and the last report stays visible.
func redraw(r *status.Report) error {
	const (
		toTop      = "\x1b[H"
		eraseLine  = "\x1b[2K"
		eraseBelow = "\x1b[J"
	)
	screen := outputScreen()
	screen.Rows-- // for the cursor
	_, err := os.Stdout.WriteString(toTop + eraseLine + strings.Join(r.Lines(screen), "\n"+eraseLine) + "\n" + eraseBelow)
	return err
}
