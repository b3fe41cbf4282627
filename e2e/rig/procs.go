package rig

import "gpu-textfile-collector/internal/read/host"

// machine is the real machine that the tests run on.
const machine host.Root = "/"

// Children returns the PIDs of a process's children, zombies included.
func Children(pid int) (children []int) {
	for _, candidate := range machine.PIDs() {
		if stat, err := machine.Stat(candidate); err == nil && stat.Parent == pid {
			children = append(children, candidate)
		}
	}
	return children
}

// State returns a process's state letter, or "" if it is gone.
func State(pid int) string {
	stat, err := machine.Stat(pid)
	if err != nil {
		return ""
	}
	return string(rune(stat.State))
}
