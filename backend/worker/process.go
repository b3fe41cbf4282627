package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	// killWait is ample for a worker that can be killed at all.
	killWait = 250 * time.Millisecond
	// outputLimit bounds what is kept of a worker's own output.
	outputLimit = 16 << 10
)

// A process is one running worker.
type process struct {
	record  Record
	started time.Time
	killed  bool

	ordersPipe, reportsPipe *os.File

	exited chan struct{}      // nil until watch
	status syscall.WaitStatus // valid once exited is closed
	output chan string
}

func start() (*process, error) {
	var ours, theirs [3]*os.File // orders, reports, output
	closeAll := func(files *[3]*os.File) {
		for _, f := range files {
			f.Close() // a nil file only returns an error
		}
	}
	defer closeAll(&theirs)
	for i := range ours {
		var err error
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			closeAll(&ours)
			return nil, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]

	// /proc/self/exe is this very build, even after an upgrade has replaced the file.
	// os.StartProcess would first fork once more, to test the kernel.
	pid, err := syscall.ForkExec("/proc/self/exe", []string{os.Args[0], Command}, &syscall.ProcAttr{
		Files: []uintptr{0, theirs[2].Fd(), theirs[2].Fd(), ordersFD: theirs[0].Fd(), reportsFD: theirs[1].Fd()},
		// Go's runtime otherwise sets up for every core before the program can say that one will do.
		Env: append([]string{"GOMAXPROCS=1"}, os.Environ()...),
		// Its own group keeps Ctrl-C from reaching it first, which would look like a crash.
		Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true},
	})
	if err != nil {
		closeAll(&ours)
		return nil, err
	}
	p := &process{
		record: Record{PID: pid}, started: time.Now(),
		ordersPipe: ours[0], reportsPipe: ours[1],
		output: make(chan string, 1),
	}
	if stat, err := self.Stat(pid); err == nil {
		p.record.Start = stat.Start
	}
	go func() {
		defer ours[2].Close()
		var head strings.Builder
		_, _ = io.CopyN(&head, ours[2], outputLimit)
		p.output <- head.String()
		_, _ = io.Copy(io.Discard, ours[2])
	}()
	return p, nil
}

func (p *process) send(o *order, timeout time.Duration) error {
	_ = p.ordersPipe.SetWriteDeadline(time.Now().Add(timeout)) // pipes support deadlines
	_, err := p.ordersPipe.Write(appendMessage(nil, o))
	return err
}

// dismiss tells the worker to release the driver and exit.
func (p *process) dismiss() {
	p.ordersPipe.Close()
	p.reportsPipe.Close()
	p.watch()
}

// watch has the worker reaped when it exits. That takes a thread, so it is put off until the end is near.
func (p *process) watch() {
	if p.exited != nil {
		return
	}
	p.exited = make(chan struct{})
	go func() {
		defer close(p.exited)
		for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
			_, err = syscall.Wait4(p.record.PID, &p.status, 0, nil)
		}
	}()
}

// wait reports whether the worker exits within the time.
func (p *process) wait(limit time.Duration) bool {
	p.watch()
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *process) kill() {
	p.killed = true
	select {
	case <-p.exited: // its PID is free for another
	default:
		_ = syscall.Kill(p.record.PID, syscall.SIGKILL)
		p.wait(killWait)
	}
}

// lastWords returns how a worker that broke off ended, and what it printed.
func (p *process) lastWords() (status, output string) {
	if !p.wait(killWait) {
		return "stopped answering", ""
	}
	select {
	case output = <-p.output:
	case <-time.After(killWait):
	}
	if p.status.Signaled() {
		return "signal: " + p.status.Signal().String(), output
	}
	return fmt.Sprint("exit status ", p.status.ExitStatus()), output
}
