package worker

import (
	"encoding/gob"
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
	*os.Process
	record  Record
	started time.Time
	// hasDriver is set once it has had an order.
	hasDriver bool
	killed    bool

	ordersPipe *os.File
	orders     *gob.Encoder
	reports    *reportReader

	exited chan struct{}
	state  *os.ProcessState // valid once exited is closed
	output chan string
}

type pipe struct{ read, write *os.File }

func start() (*process, error) {
	var orders, reports, output pipe
	for _, p := range []*pipe{&orders, &reports, &output} {
		var err error
		if p.read, p.write, err = os.Pipe(); err != nil {
			closeAll(orders.read, orders.write, reports.read, reports.write)
			return nil, err
		}
	}
	defer closeAll(orders.read, reports.write, output.write) // the worker's ends

	// /proc/self/exe is this very build, even after an upgrade has replaced the file.
	child, err := os.StartProcess("/proc/self/exe", []string{os.Args[0], Command}, &os.ProcAttr{
		Files: []*os.File{os.Stdin, output.write, output.write, ordersFD: orders.read, reportsFD: reports.write},
		// The worker uses one processor for its first cycle. Starting with one saves setting up the others.
		Env: append(os.Environ(), "GOMAXPROCS=1"),
		// Its own group keeps Ctrl-C from reaching it first, which would look like a crash.
		Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true},
	})
	if err != nil {
		closeAll(orders.write, reports.read, output.read)
		return nil, err
	}
	p := &process{
		Process:    child,
		record:     Record{PID: child.Pid},
		started:    time.Now(),
		ordersPipe: orders.write,
		orders:     gob.NewEncoder(orders.write),
		reports:    newReportReader(reports.read),
		exited:     make(chan struct{}),
		output:     make(chan string, 1),
	}
	if stat, err := self.Stat(child.Pid); err == nil {
		p.record.Start = stat.Start
	}
	go p.keepOutput(output.read)
	go func() {
		p.state, _ = child.Wait() // it is our own child
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close() // a nil file only returns an error
	}
}

func (p *process) keepOutput(output *os.File) {
	defer output.Close()
	var head strings.Builder
	_, _ = io.CopyN(&head, output, outputLimit)
	p.output <- head.String()
	_, _ = io.Copy(io.Discard, output)
}

func (p *process) send(o *order, timeout time.Duration) error {
	p.hasDriver = true
	_ = p.ordersPipe.SetWriteDeadline(time.Now().Add(timeout)) // pipes support deadlines
	return p.orders.Encode(o)
}

// dismiss tells the worker to release the driver and exit.
func (p *process) dismiss() { closeAll(p.ordersPipe, p.reports.pipe) }

// wait reports whether the worker exits within the time.
func (p *process) wait(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *process) kill() {
	p.killed = true
	_ = p.Kill() // it fails only if the worker has exited
	p.wait(killWait)
}

// exitReport returns how a worker that died has ended, and what it printed.
func (p *process) exitReport() (status, output string) {
	if !p.wait(killWait) {
		return "stopped answering", ""
	}
	select {
	case output = <-p.output:
	case <-time.After(killWait):
	}
	return p.state.String(), output
}
