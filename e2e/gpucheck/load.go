package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed load.py
var loadScript []byte

// A loadKind is a key of LOADS in load.py.
type loadKind string

const (
	heavyLoad    loadKind = "heavy"
	lightLoad    loadKind = "light"
	spinLoad     loadKind = "spin"
	trainLoad    loadKind = "train"
	launchLoad   loadKind = "launch"
	allocateLoad loadKind = "allocate"
)

const replyPrefix = "gpu-check: "

// A load is one running load.py.
type load struct {
	*child
	kind    loadKind
	stdin   io.Writer
	timeout time.Duration
	// replies is the number of those that were read.
	replies int
	// driverPID is the PID under which the driver lists it, or "" if that is unknown. In a
	// container, it is not the PID that this program sees.
	driverPID string
}

// A lap is what a load did between two replies.
type lap struct {
	Torch       string  `json:"torch"`
	Operations  float64 `json:"operations"`
	Seconds     float64 `json:"seconds"`
	LongestStep float64 `json:"longest_step_seconds"`
}

// tryPyTorch runs a load once. It allows for an import from a cold disk.
func (c *check) tryPyTorch(ctx context.Context) error {
	if c.python == "" {
		c.noLoad = errors.New("-python is empty")
		return skipf("%v", c.noLoad)
	}
	gpu, err := c.findTarget(ctx)
	if err != nil {
		c.noLoad = errors.New("no GPU was available")
		return err
	}
	l, ready, err := c.startLoad(ctx, gpu, launchLoad, 2*c.timeout)
	if err != nil {
		c.noLoad = errors.New("PyTorch does not run")
		if ctx.Err() != nil {
			return err
		}
		return skipf("%v; -python names another interpreter", err)
	}
	c.stopWorkload(ctx, &workload{loads: []*load{l}})
	c.noLoad = nil
	c.report.printf("PyTorch %s runs on GPU %s.\n", ready.Torch, gpu.index)
	return nil
}

// startLoad returns a load once it is running, with its first reply.
func (c *check) startLoad(ctx context.Context, gpu target, kind loadKind, limit time.Duration) (*load, lap, error) {
	script := filepath.Join(c.runner.dir, "load.py")
	err := os.WriteFile(script, loadScript, 0o644)
	if err != nil {
		return nil, lap{}, err
	}
	cmd := exec.Command(c.python, script, string(kind))
	cmd.Env = loadEnvironment(os.Environ(), gpu.uuid)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, lap{}, err
	}
	started, err := c.runner.start(cmd)
	if err != nil {
		return nil, lap{}, err
	}
	l := &load{child: started, kind: kind, stdin: stdin, timeout: c.timeout}
	ready, err := l.nextReply(ctx, limit)
	if err != nil {
		l.stop()
		return nil, lap{}, err
	}
	return l, ready, nil
}

// loadEnvironment shows a load one GPU, and drops the settings that change how PyTorch allocates
// and launches.
func loadEnvironment(environment []string, uuid string) []string {
	dropped := []string{"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING", "CUDA_LAUNCH_BLOCKING"}
	kept := slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(dropped, name)
	})
	return append(kept, "CUDA_VISIBLE_DEVICES="+uuid, "OMP_NUM_THREADS=1")
}

// endLap returns what the load has done since its last reply.
func (l *load) endLap(ctx context.Context) (lap, error) {
	_, _ = io.WriteString(l.stdin, "\n") // if the load has ended, nextReply says how
	return l.nextReply(ctx, l.timeout)
}

func (l *load) nextReply(ctx context.Context, limit time.Duration) (lap, error) {
	var replies []string
	err := l.await(ctx, limit, func() bool {
		replies = parseReplies(l.read("stdout"))
		return len(replies) > l.replies
	})
	if err != nil {
		return lap{}, fmt.Errorf("the %s load: %w", l.kind, err)
	}
	var reply lap
	err = json.Unmarshal([]byte(replies[l.replies]), &reply)
	l.replies++
	return reply, err
}

// parseReplies leaves out a line that is not complete yet, and what libraries have printed.
func parseReplies(output string) []string {
	var replies []string
	for line := range strings.Lines(output) {
		reply, isReply := strings.CutPrefix(line, replyPrefix)
		if isReply && strings.HasSuffix(reply, "\n") {
			replies = append(replies, reply)
		}
	}
	return replies
}
