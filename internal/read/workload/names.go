package workload

import "strings"

const digits = "0123456789"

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

// PodUID returns the UID of the pod whose cgroup has this name, or "".
func PodUID(part string) string {
	uid, ok := strings.CutPrefix(part, "pod")
	if name, isSlice := strings.CutSuffix(part, ".slice"); isSlice {
		at := strings.LastIndex(name, "-pod")
		if ok = at >= 0 && strings.Contains(name[:at], "kubepods"); ok {
			uid = strings.ReplaceAll(name[at+len("-pod"):], "_", "-")
		}
	}
	// A static pod's has no dashes.
	if ok && (isUUID(uid) || len(uid) == 32 && isHex(uid)) {
		return uid
	}
	return ""
}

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
		runtime, pid = parts[0], parts[1]
	}
	if (runtime == "apptainer" || runtime == "singularity") && numbered(pid, "") != "" {
		return runtime + "-" + pid
	}
	return ""
}

// userManager returns the uid in user@<uid>.service.
func userManager(part string) string { return numbered(between(part, "user@", ".service"), "") }

// service returns the first unit on the path that is no slice, if it is a system service.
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

func isHex(s string) bool {
	for i := range len(s) {
		if c := s[i]; (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return false
		}
	}
	return true
}

func only(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }
