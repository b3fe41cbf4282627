package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// freeMemoryMiB is the most that a GPU without a user holds. A CUDA context takes more, and a
// display server without a screen takes less.
const freeMemoryMiB = 100

// describeHost lists the GPUs, and says which of them are free for a load.
func (c *check) describeHost(ctx context.Context) error {
	gpus, processes, err := c.survey(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"GPU", "NAME", "DRIVER", "PERSISTENCE", "STATE"}}
	for _, gpu := range gpus {
		state := "free"
		if reason := unfitReason(gpu); reason != "" {
			state = reason
		} else if reason := busyReason(gpu, processes); reason != "" {
			state = reason
		}
		rows = append(rows, []string{gpu["index"], gpu["name"], gpu["driver_version"], gpu["persistence_mode"], state})
	}
	c.report.printf("%s", table(rows))
	return nil
}

func (c *check) survey(ctx context.Context) (gpus, processes []record, err error) {
	gpus, err = c.smi.gpus(ctx, "name", "driver_version", "persistence_mode", "memory.used", "compute_mode", "mig.mode.current")
	if err != nil {
		return nil, nil, err
	}
	processes, err = c.smi.processes(ctx)
	return gpus, processes, err
}

// A target is the GPU that gets the load.
type target struct {
	uuid, index, computeMode string
	// shared is set if someone else is using it.
	shared bool
}

func newTarget(gpu record, shared bool) target {
	return target{uuid: gpu["uuid"], index: gpu["index"], computeMode: gpu["compute_mode"], shared: shared}
}

// findTarget looks at the host anew, since a job may have started at any time.
func (c *check) findTarget(ctx context.Context) (target, error) {
	gpus, processes, err := c.survey(ctx)
	if err != nil {
		return target{}, err
	}
	wanted := gpuSelection{source: "-gpu", ids: []string{c.gpu}}
	if c.gpu == "" {
		wanted = gpuSelection{}
		if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
			wanted = gpuSelection{source: "CUDA_VISIBLE_DEVICES", ids: strings.Split(visible, ",")}
		}
	}
	return chooseTarget(gpus, processes, wanted, c.share)
}

// A gpuSelection names GPUs by index or by the start of the UUID. The zero value has all GPUs.
type gpuSelection struct {
	source string
	ids    []string
}

func (s gpuSelection) has(gpu record) bool {
	if s.source == "" {
		return true
	}
	return slices.ContainsFunc(s.ids, func(id string) bool {
		id = strings.TrimSpace(id)
		isUUID := strings.HasPrefix(id, "GPU-") && strings.HasPrefix(gpu["uuid"], id)
		return isUUID || id == gpu["index"]
	})
}

// chooseTarget prefers the last free GPU, because a new job takes the first by default.
func chooseTarget(gpus, processes []record, wanted gpuSelection, share bool) (target, error) {
	var free, busy []record
	var reasons []string
	for _, gpu := range gpus {
		reason := unfitReason(gpu)
		if !wanted.has(gpu) {
			reason = "not in " + wanted.source
		}
		if reason == "" {
			reason = busyReason(gpu, processes)
			if reason == "" {
				free = append(free, gpu)
				continue
			}
			busy = append(busy, gpu)
		}
		reasons = append(reasons, fmt.Sprintf("GPU %s: %s", gpu["index"], reason))
	}
	switch {
	case len(free) > 0:
		return newTarget(free[len(free)-1], false), nil
	case len(busy) > 0 && share:
		return newTarget(busy[len(busy)-1], true), nil
	case len(busy) > 0:
		reasons = append(reasons, "-share loads a GPU that is in use")
	}
	return target{}, skipf("no GPU is free (%s)", strings.Join(reasons, "; "))
}

// unfitReason says why a GPU can take no load, or is empty.
func unfitReason(gpu record) string {
	switch {
	case gpu["mig.mode.current"] == "Enabled":
		return "in MIG mode"
	case gpu["compute_mode"] == "Prohibited":
		return "its compute mode is Prohibited"
	}
	return ""
}

// busyReason says why a GPU may have a user, or is empty. A container may hide the processes of
// others, but not their memory.
func busyReason(gpu record, processes []record) string {
	used, known := number(gpu["memory.used"])
	switch {
	case len(processesOn(gpu["uuid"], processes)) > 0:
		return "in use by a process"
	case !known:
		return "perhaps in use, its memory use is unknown"
	case used > freeMemoryMiB:
		return "in use, " + gpu["memory.used"] + " are allocated"
	}
	return ""
}

func processesOn(uuid string, processes []record) []record {
	return slices.DeleteFunc(slices.Clone(processes), func(p record) bool { return p["gpu_uuid"] != uuid })
}

// checkOtherCollectors warns of the collectors that already run on the host. It returns why the
// one under test must not run beside them.
func (c *check) checkOtherCollectors(ctx context.Context) error {
	others := c.otherCollectors(ctx)
	if len(others) == 0 {
		return nil
	}
	names := strings.Join(others, ", ")
	c.report.note(fmt.Sprintf("NOTE Already running: %s. It is part of every timing, also of the one with no collector.", names))
	if wantsProfiling(c.collectorArgs) {
		return errors.New("profiling is not safe beside " + names + "; stop that, or leave out the flag for profiling")
	}
	return nil
}

// otherCollectors finds those that are visible. The timer has no process between its runs.
func (c *check) otherCollectors(ctx context.Context) []string {
	var found []string
	for _, unit := range []string{"gpu-textfile-collector.timer", "gpu-textfile-collector-daemon.service"} {
		state, _ := c.runner.output(ctx, "systemctl", "is-active", unit) // a host without systemd has no such unit
		if strings.TrimSpace(state) == "active" {
			found = append(found, unit)
		}
	}
	// The kernel cuts a process's name to 15 bytes.
	programs := map[string]string{"gpu-textfile-co": "gpu-textfile-collector", "dcgm-exporter": "dcgm-exporter"}
	paths, _ := filepath.Glob("/proc/[0-9]*/comm") // the pattern is valid
	for _, path := range paths {
		name, _ := os.ReadFile(path) // the process may have gone
		program := programs[strings.TrimSpace(string(name))]
		if program != "" && !slices.Contains(found, program) {
			found = append(found, program)
		}
	}
	return found
}

// wantsProfiling reports whether the collector's flags turn on a part that takes profiling samples.
func wantsProfiling(args []string) bool {
	if slices.Contains(args, "--collector.profiling") {
		return true
	}
	return slices.Contains(args, "--collector.dcgm-exporter") && !slices.Contains(args, "--no-collector.profiling")
}
