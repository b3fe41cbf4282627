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
}

// A Job is a Slurm job, known by its id or by its SLUID.
type Job struct {
	ID, SLUID string
	Path      string // of the job's cgroup
	// Nested is set below a container, where the job is not one of the host's.
	Nested bool
}

func (j Job) found() bool { return j.ID != "" || j.SLUID != "" }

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
			job = c.Job
		}
	}
	best.Job, best.Service = job, service(systemdPath)
	return best
}

// parsePath reads one hierarchy's path, and ranks it by how much it tells.
func parsePath(path string) (c Cgroup, rank int) {
	parts := strings.Split(path, "/")
	onHost, userManaged := true, false
	for i, part := range parts {
		if name, ok := lxcName(parts, i); ok && onHost {
			c.LXC, onHost = name, false
			rank++
		}
		if isUserManager(part) {
			onHost, userManaged = false, true
		}
		if job := slurmJob(parts, i); job.found() && !userManaged && !c.Job.found() {
			job.Path, job.Nested = strings.Join(parts[:i+1], "/"), !onHost
			c.Job = job
		}
		slice, container := part, part
		if before, id, ok := strings.Cut(part, ":cri-containerd:"); ok {
			slice, container = before, id
		}
		if uid := podUID(slice); uid != "" {
			if c.PodUID = uid; onHost {
				c.HostPodUID = uid
			}
			rank++
		}
		if id := containerID(container); id != "" {
			if c.ContainerID = id; onHost {
				c.HostContainerID, onHost = id, false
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

func containerID(part string) string {
	part = strings.TrimSuffix(part, ".scope")
	if len(part) < 64 {
		return ""
	}
	prefix, id := part[:len(part)-64], part[len(part)-64:]
	switch prefix {
	case "", "docker-", "cri-containerd-", "crio-", "libpod-", "libpod-payload-", "nerdctl-":
		if isHex(id) {
			return id
		}
	}
	return ""
}

func podUID(part string) string {
	uid, ok := strings.CutPrefix(part, "pod")
	if name, isSlice := strings.CutSuffix(part, ".slice"); isSlice {
		at := strings.LastIndex(name, "-pod")
		if ok = at >= 0 && strings.Contains(name[:at], "kubepods"); ok {
			uid = strings.ReplaceAll(name[at+len("-pod"):], "_", "-")
		}
	}
	if ok && isPodUID(uid) {
		return uid
	}
	return ""
}

// isPodUID accepts a UUID, and the 32 hex digits of a static pod.
func isPodUID(s string) bool {
	if len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' {
		s = strings.Replace(s, "-", "", 4)
	}
	return len(s) == 32 && isHex(s)
}

// slurmJob reports the job that parts[i] names, given what comes before it.
func slurmJob(parts []string, i int) Job {
	v2 := i >= 1 && (parts[i-1] == "slurmstepd.scope" || strings.HasSuffix(parts[i-1], "_slurmstepd.scope"))
	v1 := i >= 2 && numbered(parts[i-1], "uid_") != "" && (parts[i-2] == "slurm" || strings.HasPrefix(parts[i-2], "slurm_"))
	const crockford = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	switch part := parts[i]; {
	case v2 && len(part) == 14 && part[0] == 's' && only(part[1:], crockford):
		return Job{SLUID: part}
	case v1 || v2:
		return Job{ID: numbered(part, "job_")}
	default:
		return Job{}
	}
}

func lxcName(parts []string, i int) (string, bool) {
	if i == 2 && parts[1] == "lxc" {
		return parts[i], true
	}
	return strings.CutPrefix(parts[i], "lxc.payload.")
}

func isUserManager(part string) bool {
	name, ok := strings.CutSuffix(part, ".service")
	return ok && numbered(name, "user@") != ""
}

// service returns the first unit on the path that is no slice, if it is a system service.
func service(path string) string {
	for part := range strings.SplitSeq(path, "/") {
		switch {
		case part == "" || part == ".." || strings.HasSuffix(part, ".slice"):
		case strings.HasSuffix(part, ".service") && !isUserManager(part):
			return part
		default:
			return ""
		}
	}
	return ""
}

// numbered returns the digits that follow the prefix, if nothing else does.
func numbered(s, prefix string) string {
	if digits, ok := strings.CutPrefix(s, prefix); ok && only(digits, "0123456789") {
		return digits
	}
	return ""
}

func isHex(s string) bool { return only(s, "0123456789abcdef") }

func only(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }
