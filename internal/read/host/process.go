package host

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

const (
	procFileLimit = 64 << 10
	cgroupLimit   = 256 << 10
)

// Stat is what /proc/PID/stat says of a process.
type Stat struct {
	Comm    string
	State   byte
	Parent  int
	Threads int
	Start   uint64 // ticks since boot
}

// Exited reports whether only a zombie is left. A killed process also shows as a zombie while one
// of its threads is stuck in the kernel, and it has not exited yet.
func (s Stat) Exited() bool { return (s.State == 'Z' || s.State == 'X') && s.Threads <= 1 }

func (r Root) procPath(pid int, file string) string {
	return r.Path("proc", strconv.Itoa(pid), file)
}

// PIDs lists the processes that /proc shows.
func (r Root) PIDs() []int {
	names, _ := Names(r.Path("proc")) // after an error, use what was listed
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Stat reads /proc/PID/stat.
func (r Root) Stat(pid int) (Stat, error) {
	path := r.procPath(pid, "stat")
	data, err := ReadFile(path, procFileLimit)
	if err != nil {
		return Stat{}, err
	}
	stat, ok := parseStat(data)
	if !ok {
		return Stat{}, fmt.Errorf("read %s: not in the kernel's format", path)
	}
	return stat, nil
}

func parseStat(data []byte) (Stat, bool) {
	// The positions of the fields after the name.
	const stateField, parentField, threadsField, startField = 0, 1, 17, 19

	// The name is in brackets, and may contain any character, brackets included.
	nameStart := bytes.IndexByte(data, '(')
	nameEnd := bytes.LastIndexByte(data, ')')
	fields := bytes.Fields(data[nameEnd+1:])
	if nameStart < 0 || nameEnd < nameStart || len(fields) <= startField {
		return Stat{}, false
	}
	// With 39 bits, the start time still fits into a time.Duration.
	start, err := strconv.ParseUint(string(fields[startField]), 10, 39)
	if err != nil {
		return Stat{}, false
	}
	stat := Stat{Comm: string(data[nameStart+1 : nameEnd]), State: fields[stateField][0], Start: start}
	stat.Parent, _ = strconv.Atoi(string(fields[parentField]))
	stat.Threads, _ = strconv.Atoi(string(fields[threadsField]))
	return stat, true
}

// Running reports whether the process with this PID and start time is still running.
func (r Root) Running(pid int, start uint64) bool {
	stat, err := r.Stat(pid)
	return err == nil && stat.Start == start && !stat.Exited()
}

// Status returns the first value of a line of /proc/PID/status. For "Uid" that is the real uid.
func (r Root) Status(pid int, key string) (string, error) {
	path := r.procPath(pid, "status")
	data, err := readHead(path, procFileLimit)
	if err != nil {
		return "", err
	}
	for line := range bytes.Lines(data) {
		if rest, ok := bytes.CutPrefix(line, []byte(key+":")); ok {
			if values := bytes.Fields(rest); len(values) > 0 {
				return string(values[0]), nil
			}
		}
	}
	return "", fmt.Errorf("read %s: no %s line", path, key)
}

// Cgroup reads /proc/PID/cgroup.
func (r Root) Cgroup(pid int) (string, error) {
	data, err := ReadFile(r.procPath(pid, "cgroup"), cgroupLimit)
	return string(data), err
}

// Args returns the arguments in the first 64 KiB of a command line. The list is never empty.
func (r Root) Args(pid int) ([]string, error) {
	data, err := readHead(r.procPath(pid, "cmdline"), procFileLimit)
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}
