package workload

import (
	"strings"
)

// A Cgroup is what /proc/PID/cgroup says about a process's owner.
type Cgroup struct {
	// PodUID and ContainerID are the innermost ids.
	PodUID, ContainerID string
	// HostPodUID and HostContainerID are the ids that the host's own runtime chose. Only these
	// are safe to look up: the owner of a container or a user manager can invent any name below it.
	HostPodUID, HostContainerID string

	Job Job
	// Service is the system service, and LXC the name of an LXC container.
	Service, LXC string
	// Apptainer names an Apptainer or Singularity container. Its only id is a PID.
	Apptainer string
	// Manager is the uid of the user whose systemd user manager contains the process.
	// UserContainerID is the outermost container under that manager.
	Manager, UserContainerID string
}

// ParseCgroup reads the contents of /proc/PID/cgroup, in any mix of v1 and v2.
func ParseCgroup(text string) Cgroup {
	var best Cgroup
	var job Job
	var systemdPath string
	bestRank := -1
	for line := range strings.Lines(text) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, path, ok := strings.Cut(rest, ":")
		if !ok {
			continue
		}
		path = strings.TrimSuffix(path, " (deleted)")
		managedBySystemd := controllers == "name=systemd" || (controllers == "" && systemdPath == "")
		if managedBySystemd && path != "/" {
			systemdPath = path
		}
		// On hybrid hosts the lines disagree, and some name only the runtime or an outer container.
		c, rank := parsePath(path)
		if rank > bestRank {
			best = c
			bestRank = rank
		}
		if !job.found() && c.Job.found() {
			job = c.Job
			job.Cgroup = mountPoint(controllers, text) + job.Cgroup
		}
	}
	best.Job = job
	best.Service = service(systemdPath)
	return best
}

// mountPoint returns the directory below /sys/fs/cgroup at which a line's hierarchy is mounted.
func mountPoint(controllers, allLines string) string {
	first, _, _ := strings.Cut(controllers, ",")
	switch {
	case first != "":
		return strings.TrimPrefix(first, "name=") + "/"
	case strings.Contains(allLines, ":memory:"): // v2 beside v1
		return "unified/"
	default:
		return ""
	}
}

// A path's rank counts the owners that it names. These bonuses outweigh any such count.
const (
	rankOfPod    = 1 << 20
	rankOfHostID = 1 << 21
)

// parsePath reads the path of one hierarchy. The more it tells, the higher is its rank.
func parsePath(path string) (c Cgroup, rank int) {
	parts := strings.Split(path, "/")
	// Seen from inside a cgroup namespace, the path starts with ".." components.
	for len(parts) > 0 && (parts[0] == "" || parts[0] == "..") {
		parts = parts[1:]
	}
	onHost := true         // no container or user manager has been entered yet
	inUserManager := false // a user manager on the host has been entered, but no container yet
	for i, part := range parts {
		if name, ok := lxcName(parts, i); ok && onHost {
			c.LXC = name
			onHost = false
			rank++
		}
		if uid := userManager(part); uid != "" && c.Manager == "" {
			c.Manager = uid
			onHost = false
			inUserManager = c.ContainerID == "" && c.LXC == ""
		}
		if name := apptainerName(parts, i); name != "" && c.Apptainer == "" {
			c.Apptainer = name
			rank++
		}
		if job := findJob(parts, i); job.found() && c.Manager == "" && !c.Job.found() {
			job.Cgroup = strings.Join(parts[:i+1], "/")
			job.Nested = !onHost
			c.Job = job
		}

		// containerd may put the pod's slice and the container's id into one component.
		slice, container, combined := strings.Cut(part, ":cri-containerd:")
		if !combined {
			container = part
		}
		if uid := PodUID(slice); uid != "" {
			c.PodUID = uid
			if onHost {
				c.HostPodUID = uid
			}
			rank++
		}
		if id := containerID(container); id != "" {
			c.ContainerID = id
			if onHost {
				c.HostContainerID = id
			} else if inUserManager {
				c.UserContainerID = id
			}
			onHost = false
			inUserManager = false
			rank++
		}
	}
	if c.PodUID != "" {
		rank += rankOfPod
	}
	if c.HostPodUID != "" || c.HostContainerID != "" {
		rank += rankOfHostID
	}
	return c, rank
}
