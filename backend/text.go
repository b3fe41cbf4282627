package backend

import (
	"fmt"
	"strconv"
	"strings"
)

// Text returns a string from the driver, or "" if it is not the plain ASCII that real ones are.
func Text(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ""
	}
	return strings.TrimSpace(s)
}

// CUDAVersion spells a version number such as 13010 as "13.1", and is empty without one.
func CUDAVersion(r Reading) string {
	if !r.Within(1000, 999_999).OK() {
		return ""
	}
	return fmt.Sprintf("%d.%d", int(r.Value)/1000, int(r.Value)%1000/10)
}

// MIGProfile takes the GPU instance's profile, "3g.71gb", from a name such as
// "NVIDIA H200 MIG 2c.3g.71gb".
func MIGProfile(name string) string {
	if _, profile, ok := strings.Cut(name, "MIG "); ok {
		name = profile
	}
	if first, rest, ok := strings.Cut(name, "."); ok && strings.HasSuffix(first, "c") {
		name = rest
	}
	return Text(name)
}

// MIGSlices returns the number of compute slices of a profile such as "3g.71gb", or 0.
func MIGSlices(profile string) int {
	count, _, _ := strings.Cut(profile, "g.")
	slices, err := strconv.ParseUint(count, 10, 6)
	if err != nil {
		return 0
	}
	return int(slices)
}

// IsUUID reports whether s can name a GPU. A Jetson's UUID has no "GPU-" in front.
func IsUUID(s string) bool {
	bare := len(s) == 36 && strings.Count(s, "-") == 4 && strings.Trim(s, "-0123456789abcdefABCDEF") == ""
	return bare || strings.HasPrefix(s, "GPU-")
}
