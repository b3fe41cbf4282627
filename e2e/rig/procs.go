package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Children returns the PIDs of a process's children, zombies included.
func Children(pid int) (children []int) {
	for _, path := range Get(filepath.Glob("/proc/[0-9]*/stat")) {
		data, _ := os.ReadFile(path) // it may have gone
		if fields := statFields(string(data)); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			children = append(children, Get(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return children
}

// State returns a process's state letter, or "" if it is gone.
func State(pid int) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return append(statFields(string(data)), "")[0]
}

func statFields(stat string) []string {
	return strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
}
