package textfile

import (
	"path/filepath"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

// debianName is prometheus-node-exporter as the kernel truncates it.
const debianName = "prometheus-node"

// An Exporter is a running node_exporter.
type Exporter struct {
	PID      int
	Start    uint64
	UID, GID string
	// Trusted is set for a system service outside any container. Any user can start a process
	// named node_exporter, and root must not write to a directory of that user's choice.
	Trusted bool
	// Directories are the textfile directories that it reads.
	Directories []string
	Args        []string
}

// Exporters lists the node_exporter processes. It has to look at every process.
func Exporters(root host.Root) []Exporter {
	var found []Exporter
	for _, pid := range root.PIDs() {
		stat, err := root.Stat(pid)
		isExporter := stat.Comm == "node_exporter" || stat.Comm == "node-exporter" || stat.Comm == debianName
		if err != nil || stat.Exited() || !isExporter {
			continue
		}
		// What cannot be read stays empty. The exporter is then not trusted, or has no directory.
		e := Exporter{PID: pid, Start: stat.Start}
		e.UID, _ = root.Status(pid, "Uid")
		e.GID, _ = root.Status(pid, "Gid")
		e.Args, _ = root.Args(pid)
		cgroup, _ := root.Cgroup(pid)
		e.Trusted = isTrusted(e.UID, workload.ParseCgroup(cgroup))

		patterns := e.Flag("collector.textfile.directory")
		if len(patterns) == 0 && stat.Comm == debianName {
			patterns = []string{debianDir}
		}
		for _, pattern := range patterns {
			e.Directories = append(e.Directories, expand(pattern)...)
		}
		found = append(found, e)
	}
	slices.SortFunc(found, func(a, b Exporter) int { return a.PID - b.PID })
	return found
}

func isTrusted(uid string, c workload.Cgroup) bool {
	if c.Service == "" || c.ContainerID != "" || c.PodUID != "" {
		return false
	}
	// Users' processes also run in services such as cron and sshd, but not as root.
	return uid == "0" || strings.Contains(c.Service, "exporter") || strings.Contains(c.Service, "prometheus")
}

// Flag returns the values that the exporter was given for a flag.
func (e *Exporter) Flag(name string) []string {
	var values []string
	for i, arg := range e.Args {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			values = append(values, value)
		} else if arg == "--"+name && i+1 < len(e.Args) {
			values = append(values, e.Args[i+1])
		}
	}
	return values
}

// expand resolves a glob as node_exporter does. A relative path cannot be resolved.
func expand(pattern string) []string {
	if !filepath.IsAbs(pattern) {
		return nil
	}
	if matches, _ := filepath.Glob(filepath.Clean(pattern)); len(matches) > 0 {
		return matches
	}
	return []string{filepath.Clean(pattern)}
}
