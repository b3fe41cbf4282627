package workload

import "strings"

const digits = "0123456789"

// containerIDLength is the number of hexadecimal digits in a container's id.
const containerIDLength = 64

// containerID returns the id of the container whose cgroup has this name, or "".
func containerID(part string) string {
	part = strings.TrimSuffix(part, ".scope")
	idStart := len(part) - containerIDLength
	if idStart < 0 || !isHex(part[idStart:]) {
		return ""
	}
	switch part[:idStart] {
	case "", "docker-", "cri-containerd-", "crio-", "libpod-", "libpod-payload-", "nerdctl-":
		return part[idStart:]
	default:
		return ""
	}
}

// PodUID returns the UID of the pod whose cgroup has this name, or "". The name is pod<uid> or,
// with the systemd driver, kubepods[-<class>]-pod<uid with underscores>.slice.
func PodUID(part string) string {
	var uid string
	if name, isSlice := strings.CutSuffix(part, ".slice"); isSlice {
		at := strings.LastIndex(name, "-pod")
		if at >= 0 && strings.Contains(name[:at], "kubepods") {
			uid = strings.ReplaceAll(name[at+len("-pod"):], "_", "-")
		}
	} else if rest, ok := strings.CutPrefix(part, "pod"); ok {
		uid = rest
	}
	isStaticPod := len(uid) == 32 && isHex(uid) // its UID has no dashes
	if isUUID(uid) || isStaticPod {
		return uid
	}
	return ""
}

// lxcName reads lxc/<name> and lxc.payload.<name>.
func lxcName(parts []string, i int) (string, bool) {
	if i == 1 && parts[0] == "lxc" {
		return parts[i], true
	}
	return strings.CutPrefix(parts[i], "lxc.payload.")
}

// apptainerName reads <runtime>-<pid>.scope and, without systemd, <runtime>/<pid>.
func apptainerName(parts []string, i int) string {
	runtime, pid, _ := strings.Cut(strings.TrimSuffix(parts[i], ".scope"), "-")
	if i == 1 && startsWithDigit(parts[1]) {
		runtime = parts[0]
		pid = parts[1]
	}
	if (runtime == "apptainer" || runtime == "singularity") && numbered(pid, "") != "" {
		return runtime + "-" + pid
	}
	return ""
}

// userManager returns the uid in user@<uid>.service.
func userManager(part string) string { return numbered(between(part, "user@", ".service"), "") }

// service returns the first unit on the path that is not a slice, if it is a system service.
func service(path string) string {
	for part := range strings.SplitSeq(path, "/") {
		switch {
		case part == "" || part == ".." || strings.HasSuffix(part, ".slice"):
		case strings.HasSuffix(part, ".service") && userManager(part) == "":
			return part
		default:
			return ""
		}
	}
	return ""
}

// between returns what s has between the prefix and the suffix, or "" if it lacks either.
func between(s, prefix, suffix string) string {
	s, starts := strings.CutPrefix(s, prefix)
	if s, ends := strings.CutSuffix(s, suffix); starts && ends {
		return s
	}
	return ""
}

// numbered returns the digits that follow the prefix, if nothing else does.
func numbered(s, prefix string) string {
	if number, ok := strings.CutPrefix(s, prefix); ok && only(number, digits) {
		return number
	}
	return ""
}

func startsWithDigit(s string) bool { return s != "" && only(s[:1], digits) }

func isUUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' &&
		isHex(s[:8]) && isHex(s[9:13]) && isHex(s[14:18]) && isHex(s[19:23]) && isHex(s[24:])
}

func isHex(s string) bool { return only(s, digits+"abcdef") }

// only reports whether all characters of s are in the alphabet.
func only(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }
