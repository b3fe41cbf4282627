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
	Threads int
	Start   uint64 // ticks since boot
}

// Exited reports whether only a zombie is left. A killed process with a thread that is stuck
// in the kernel shows as a zombie too, but keeps that thread.
func (s Stat) Exited() bool { return (s.State == 'Z' || s.State == 'X') && s.Threads <= 1 }

func (r Root) procPath(pid int, file string) string {
	return strings.TrimSuffix(string(r), "/") + "/proc/" + strconv.Itoa(pid) + "/" + file
}

// PIDs lists the processes that /proc shows.
func (r Root) PIDs() []int {
	names, _ := Names(r.Path("proc")) // a partial list is the best there is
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
	// The name may hold anything, brackets included.
	open, end := bytes.IndexByte(data, '('), bytes.LastIndexByte(data, ')')
	if fields := bytes.Fields(data[end+1:]); open >= 0 && end > open && len(fields) >= 20 {
		threads, _ := strconv.Atoi(string(fields[17]))
		if start, err := strconv.ParseUint(string(fields[19]), 10, 39); err == nil {
			return Stat{Comm: string(data[open+1 : end]), State: fields[0][0], Threads: threads, Start: start}, nil
		}
	}
	return Stat{}, fmt.Errorf("read %s: not in the kernel's format", path)
}

// Running reports whether the process that had this PID and start time still does.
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

// Args returns the arguments in the first 64 KiB of a command line. There is always one.
func (r Root) Args(pid int) ([]string, error) {
	data, err := readHead(r.procPath(pid, "cmdline"), procFileLimit)
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}
