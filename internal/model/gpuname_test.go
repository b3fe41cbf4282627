package model

import "testing"

func TestGPUName(t *testing.T) {
	const address = "00000000:3B:00.0"
	for _, c := range []struct{ index, address, want string }{
		{"3", address, "GPU 3 (00000000:3B:00.0)"},
		{"", address, "GPU 00000000:3B:00.0"},
		{"3", "", "GPU 3"},
		{"", "", "an unidentified GPU"},
	} {
		if got := GPUName(c.index, c.address); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
