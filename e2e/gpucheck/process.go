package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	termWait = 4 * time.Second
	killWait = time.Second
	// stopLimit is the longest time that stopping a child takes. At most three run at once.
	stopLimit = termWait + killWait

	pollInterval = 10 * time.Millisecond
)

// A runner starts children. No wait for a child is without a limit, because a process that hangs
// in the driver may survive SIGKILL.
type runner struct {
	// dir is the run's temporary directory.
	dir     string
	timeout time.Duration
}

// A child is a started command. Its output goes to files, so neither side can block on a pipe.
type child struct {
	cmd *exec.Cmd
	// dir holds the files stdout and stderr.
	dir    string
	exited chan struct{}
	// exitErr is valid once exited is closed.
	exitErr error
}

func (r *runner) start(cmd *exec.Cmd) (*child, error) {
	dir, err := os.MkdirTemp(r.dir, "child")
	if err != nil {
		return nil, err
	}
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	cmd.Stdout = stdout
	cmd.Stderr = stderr
	// The group lets a signal reach what a wrapper script has started. Pdeathsig ends the child
	// if this program is killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	err = cmd.Start()
	if err != nil {
		return nil, err
	}
	c := &child{cmd: cmd, dir: dir, exited: make(chan struct{})}
	go func() {
		c.exitErr = cmd.Wait()
		close(c.exited)
	}()
	return c, nil
}

// output runs a command to its end. It returns what the command printed, also with an error.
func (r *runner) output(ctx context.Context, name string, args ...string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	c, err := r.start(exec.Command(name, args...))
	if err != nil {
		return "", err
	}
	err = c.wait(ctx, r.timeout)
	return c.read("stdout"), err
}

// wait returns how the child ended. It stops one that runs for too long.
func (c *child) wait(ctx context.Context, limit time.Duration) error {
	defer c.stop()
	select {
	case <-c.exited:
		if c.exitErr == nil {
			return nil
		}
		return c.exitError()
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(limit):
		return c.hungError(limit)
	}
}

// await returns once the condition holds for a child that keeps running.
func (c *child) await(ctx context.Context, limit time.Duration, condition func() bool) error {
	late := time.After(limit)
	for !condition() {
		select {
		case <-c.exited:
			return c.exitError()
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-late:
			return c.hungError(limit)
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// stop ends the child. It asks first: killing a driver's client has caused Xid errors.
func (c *child) stop() {
	c.signal(syscall.SIGTERM, termWait)
	c.signal(syscall.SIGKILL, killWait)
}

func (c *child) signal(signal syscall.Signal, wait time.Duration) {
	if !c.running() {
		return // its PID may belong to another process by now
	}
	_ = syscall.Kill(-c.cmd.Process.Pid, signal) // it may just have exited
	select {
	case <-c.exited:
	case <-time.After(wait):
	}
}

func (c *child) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// read returns what the child has written to "stdout" or "stderr" so far.
func (c *child) read(stream string) string {
	data, _ := os.ReadFile(filepath.Join(c.dir, stream)) // start has made the file
	return string(data)
}

func (c *child) name() string { return filepath.Base(c.cmd.Path) }

func (c *child) hungError(limit time.Duration) error {
	return fmt.Errorf("%s did not answer within %v", c.name(), limit)
}

// exitError has the end of the child's output. nvidia-smi prints its errors to standard output.
func (c *child) exitError() error {
	const shownBytes = 400
	message := strings.TrimSpace(c.read("stderr"))
	if message == "" {
		message = c.read("stdout")
	}
	message = strings.Join(strings.Fields(message), " ")
	message = message[max(len(message)-shownBytes, 0):]
	return fmt.Errorf("%s ended with %v: %s", c.name(), c.cmd.ProcessState, message)
}

// sleep returns early, with the cause, if the context ends.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
