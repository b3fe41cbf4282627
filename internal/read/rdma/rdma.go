// Package rdma reads the state of InfiniBand and RoCE ports from sysfs.
//
// Each file is a query to the adapter's firmware, which may block or log an error. So it reads few
// files, under a deadline. prometheus/procfs cannot do that: it reads every counter of every port.
package rdma

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/pci"
)

const (
	classDir = "sys/class/infiniband"
	deadline = 2 * time.Second
	// retryAfter is how long an adapter that blocked a read is left alone.
	retryAfter = 5 * time.Minute
)

// A Reader reads the adapters under a root.
type Reader struct {
	Root host.Root

	// readFile is host.ReadFile, unless a test needs one that blocks.
	readFile func(path string, limit int) ([]byte, error)
	// inFlight holds the names of the adapters whose read has not returned.
	inFlight sync.Map
}

// An Expected is a port that should be active. Only these have their counters read.
type Expected struct {
	Adapter, Address string
	Port             int
}

// Memory is what one cycle leaves to the next, by the adapter's name.
type Memory map[string]AdapterMemory

// AdapterMemory keeps the reader away from what it should not read again.
type AdapterMemory struct {
	Address string `json:"address,omitzero"`
	// Classified is set once it is known whether the adapter only manages NVSwitches.
	Classified bool `json:"classified,omitzero"`
	Management bool `json:"management,omitzero"`
	// Refused lists the files that gave EINVAL. Each such read puts an error in the kernel log.
	Refused []string `json:"refused,omitzero"`
	// BlockedAt is when a read last passed the deadline, on the boot clock.
	BlockedAt time.Duration `json:"blocked_at,omitzero"`
}

// A job is the reading of one adapter.
type job struct {
	observed.RDMAAdapter
	memory AdapterMemory
	// done receives the result. It is nil if the adapter is left alone.
	done chan *adapterReader
}

// Read returns the physical adapters and the new memory. The error is the first of any, and the
// adapters show what it has cost.
func (r *Reader) Read(expected []Expected, old Memory, now time.Duration) ([]observed.RDMAAdapter, Memory, error) {
	names, err := host.Names(r.Root.Path(classDir))
	if err != nil && !host.Absent(err) {
		return nil, old, err
	}
	slices.Sort(names)
	var jobs []job
	for _, name := range names {
		_, err := os.Lstat(r.Root.Path(classDir, name, "device/physfn"))
		if isVirtualFunction := err == nil; !isVirtualFunction {
			jobs = append(jobs, r.start(name, expected, old[name], now))
		}
	}

	var adapters []observed.RDMAAdapter
	var firstErr error
	memory := Memory{}
	until := time.Now().Add(deadline)
	for _, j := range jobs {
		err := j.wait(until, now)
		firstErr = cmp.Or(firstErr, err)
		memory[j.Name] = j.memory
		if !j.memory.Management {
			adapters = append(adapters, j.RDMAAdapter)
		}
	}
	return r.addGivenAway(adapters, expected), memory, firstErr
}

func (r *Reader) start(name string, expected []Expected, memory AdapterMemory, now time.Duration) job {
	dir := r.Root.Path(classDir, name)
	link, _ := os.Readlink(dir + "/device") // a software device has none
	address, _ := observed.PCIAddress(filepath.Base(link))
	if memory.Address != address {
		memory = AdapterMemory{Address: address}
	}
	j := job{RDMAAdapter: observed.RDMAAdapter{Name: strings.ToValidUTF8(name, "?"), Address: address}, memory: memory}

	if recentlyBlocked := memory.BlockedAt > 0 && now-memory.BlockedAt < retryAfter; recentlyBlocked {
		return j
	}
	if _, stillBlocked := r.inFlight.LoadOrStore(name, true); stillBlocked {
		return j
	}
	reader := &adapterReader{dir: dir, memory: memory, readFile: r.readFile}
	if reader.readFile == nil {
		reader.readFile = host.ReadFile
	}
	for _, e := range expected {
		if cmp.Or(e.Address, e.Adapter) == cmp.Or(address, name) {
			reader.expectedPorts = append(reader.expectedPorts, e.Port)
		}
	}
	j.done = make(chan *adapterReader, 1)
	go func() {
		reader.read()
		r.inFlight.Delete(name)
		j.done <- reader
	}()
	return j
}

// wait completes the job's adapter and memory.
func (j *job) wait(until time.Time, now time.Duration) error {
	// A job that has finished must win, even if an earlier one has used up the time.
	const moment = 50 * time.Millisecond
	if j.done != nil {
		select {
		case reader := <-j.done:
			j.Ports = reader.ports
			j.Unreadable = reader.unlisted
			j.memory = reader.memory
			j.memory.BlockedAt = 0
			return reader.err
		case <-time.After(max(time.Until(until), moment)):
			j.memory.BlockedAt = now
		}
	}
	j.Unreadable = true
	return fmt.Errorf("%s did not answer within %v", j.Name, deadline)
}

// addGivenAway adds the expected adapters that are not listed because a VM or a container has them.
func (r *Reader) addGivenAway(adapters []observed.RDMAAdapter, expected []Expected) []observed.RDMAAdapter {
	for _, e := range expected {
		listed := slices.ContainsFunc(adapters, func(a observed.RDMAAdapter) bool { return a.Address == e.Address })
		if !listed && e.Address != "" && isGivenAway(pci.Dir(r.Root, e.Address)) {
			adapters = append(adapters, observed.RDMAAdapter{Name: e.Adapter, Address: e.Address, GivenAway: true})
		}
	}
	return adapters
}

func isGivenAway(deviceDir string) bool {
	driver, _ := os.Readlink(deviceDir + "/driver")
	driver = filepath.Base(driver)
	// This directory stays, and looks empty, while its device is in another network namespace.
	names, err := host.Names(deviceDir + "/infiniband")
	inOtherNamespace := err == nil && len(names) == 0
	return inOtherNamespace || strings.Contains(driver, "vfio") || driver == "pci-stub"
}
