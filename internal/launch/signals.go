package launch

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// catchSignals returns those that are to be passed on. The signals of job control are not among
// them: they go to the whole process group, and must stop this process too.
func catchSignals() <-chan os.Signal {
	passedOn := []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
	}
	signals := make(chan os.Signal, len(passedOn))
	for _, s := range passedOn {
		if !signal.Ignored(s) { // as under nohup, where the command must inherit that
			signal.Notify(signals, s)
		}
	}
	// A summary that nobody reads must not replace the command's exit status with SIGPIPE.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

func (c *Command) forward(signals <-chan os.Signal) {
	interrupt := sync.OnceFunc(func() { close(c.Interrupted) })
	for s := range signals {
		isKey := s == syscall.SIGINT || s == syscall.SIGQUIT
		if isKey || s == syscall.SIGTERM || s == syscall.SIGHUP {
			interrupt()
		}
		// The terminal sends Ctrl-C to the command too. Many programs take a second one to mean
		// that they should not save their work.
		if isKey && c.inForeground() {
			continue
		}
		_ = c.process.Signal(s) // it fails if the command has ended
	}
}

// inForeground reports whether the command gets the signals of the terminal's keys.
func (c *Command) inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	group, _ := unix.Getpgid(c.process.Pid) // it fails if the command has ended
	return err == nil && int(foreground) == group
}

// EndBy ends this process by the signal that ended the command. A shell leaves a loop after Ctrl-C
// only if it sees that. It returns for a signal at which Go would print its stacks, or do nothing.
func EndBy(s syscall.Signal) {
	switch s {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL:
		signal.Reset(s)
		_ = syscall.Kill(os.Getpid(), s)
		time.Sleep(time.Second) // another thread may get the signal
	}
}
