package workload

import (
	"strings"
)

// A Cgroup is what /proc/PID/cgroup says about a process's owner.
type Cgroup struct {
	// PodUID and ContainerID are the innermost ids.
	PodUID, ContainerID string
	// HostPodUID and HostContainerID are the ids that the host's own runtime chose. Whoever
	// owns a container or a user manager can make up any name below it, so only these may
	// be looked up.
	HostPodUID, HostContainerID string

	Job Job
	// Service is the system service, and LXC the name of an LXC container.
	Service, LXC string
	// Apptainer names a container of Apptainer or Singularity, which has no more than a PID.
	Apptainer string
	// Manager is the uid of the user whose own service manager the process is under, and
	// UserContainerID the outermost container there.
	Manager, UserContainerID string
}

// ParseCgroup reads the contents of /proc/PID/cgroup, in any mix of v1 and v2.
func ParseCgroup(text string) Cgroup {
	var best Cgroup
	var job Job
	var systemdPath, previous string
	bestRank := -1
	for line := range strings.Lines(text) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, path, ok := strings.Cut(rest, ":")
		if !ok {
			continue
		}
		path = strings.TrimSuffix(path, " (deleted)")
		if path != "/" && (controllers == "name=systemd" || (controllers == "" && systemdPath == "")) {
			systemdPath = path
		}
		if path == previous {
			continue
		}
		previous = path
		// On hybrid hosts the lines disagree, and some name only the runtime or an outer container.
		c, rank := parsePath(path)
		if rank > bestRank {
			best, bestRank = c, rank
		}
		if !job.found() {
			if job = c.Job; job.found() {
				job.Folder = hierarchy(controllers, text) + job.Folder
			}
		}
	}
	best.Job, best.Service = job, service(systemdPath)
	return best
}

// hierarchy returns the folder below /sys/fs/cgroup at which a line's hierarchy is mounted.
func hierarchy(controllers, allLines string) string {
	switch first, _, _ := strings.Cut(controllers, ","); {
	case first != "":
		return strings.TrimPrefix(first, "name=") + "/"
	case strings.Contains(allLines, ":memory:"): // v2 beside v1
		return "unified/"
	default:
		return ""
	}
}

// parsePath reads one hierarchy's path, and ranks it by how much it tells.
func parsePath(path string) (c Cgroup, rank int) {
	parts := strings.Split(path, "/")
	// From inside a cgroup namespace, the path first climbs out of it.
	for len(parts) > 0 && (parts[0] == "" || parts[0] == "..") {
		parts = parts[1:]
	}
	onHost, usersOwn := true, false
	for i, part := range parts {
		if name, ok := lxcName(parts, i); ok && onHost {
			c.LXC, onHost = name, false
			rank++
		}
		if uid := userManager(part); uid != "" && c.Manager == "" {
			c.Manager, onHost = uid, false
			usersOwn = c.ContainerID == "" && c.LXC == ""
		}
		if name := apptainerName(parts, i); name != "" && c.Apptainer == "" {
			c.Apptainer = name
			rank++
		}
		if job := findJob(parts, i); job.found() && c.Manager == "" && !c.Job.found() {
			job.Folder, job.Nested = strings.Join(parts[:i+1], "/"), !onHost
			c.Job = job
		}
		slice, container := part, part
		if before, id, ok := strings.Cut(part, ":cri-containerd:"); ok {
			slice, container = before, id
		}
		if uid := PodUID(slice); uid != "" {
			if c.PodUID = uid; onHost {
				c.HostPodUID = uid
			}
			rank++
		}
		if id := containerID(container); id != "" {
			if c.ContainerID = id; onHost {
				c.HostContainerID, onHost = id, false
			} else if usersOwn {
				c.UserContainerID, usersOwn = id, false
			}
			rank++
		}
	}
	if c.PodUID != "" {
		rank += 1 << 20
	}
	if c.HostPodUID != "" || c.HostContainerID != "" {
		rank += 1 << 21
	}
	return c, rank
}
