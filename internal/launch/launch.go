// Package launch runs a user's command as if nothing stood between it and the shell, and knows
// which processes descend from it.
package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
)

// A Command is a program with its arguments. There can be only one in a process, since it takes
// over the signals and reaps all children.
type Command struct {
	*Tree
	// Exited is closed when the command's own process has ended. Status is valid from then on.
	Exited chan struct{}
	Status syscall.WaitStatus
	// Interrupted is closed at the first signal that asks for an end.
	Interrupted chan struct{}
	// ChildEnded gets a value when a child of this process has ended, be it an adopted one.
	ChildEnded chan struct{}

	path    string
	args    []string
	process *os.Process
}

// Find looks the program up in PATH. Call it before this process starts any other.
func Find(args []string) (*Command, error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // a shell also accepts "." in PATH
		return nil, cannotRun(args[0], errors.Unwrap(err))
	}
	return &Command{
		Tree:        newTree(),
		Exited:      make(chan struct{}),
		Interrupted: make(chan struct{}),
		ChildEnded:  make(chan struct{}, 1),
		path:        path,
		args:        args,
	}, nil
}

func cannotRun(program string, err error) error {
	return fmt.Errorf("cannot run %q: %w", program, host.Cause(err))
}

// NotFound reports whether an error of Find or Start says that there is no such program.
func NotFound(err error) bool {
	return errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist)
}

// Start starts the command with this process's environment, open files and process group. The
// command does not depend on this process, and lives on if that is killed.
func (c *Command) Start() error {
	// Orphans then become children of this process, and so stay in the tree.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return cannotRun(c.args[0], fmt.Errorf("cannot adopt its children: %w", err))
	}
	childSignals := make(chan os.Signal, 1)
	signal.Notify(childSignals, syscall.SIGCHLD)
	signals := catchSignals()

	process, err := os.StartProcess(c.path, c.args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return cannotRun(c.args[0], err)
	}
	c.process = process
	go c.forward(signals)
	go c.reap(childSignals)
	return nil
}

// reap collects every child that ends. It may take a driver worker before the worker's client
// does, which then lacks only the worker's exit status for a message.
func (c *Command) reap(childSignals <-chan os.Signal) {
	commandPID := c.process.Pid
	for range childSignals {
		for {
			var status syscall.WaitStatus
			pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil) // it fails if there is no child
			if pid <= 0 {
				break
			}
			if pid == commandPID {
				commandPID = 0 // an orphan may get the number next
				c.Status = status
				close(c.Exited)
			}
		}
		select {
		case c.ChildEnded <- struct{}{}:
		default:
		}
	}
}
