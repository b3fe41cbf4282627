package backend

import (
	"fmt"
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
