package rig

import (
	"os"
	"regexp"
	"strconv"
)

// A RealHost is a machine whose figures, taken from nvidia-smi, are in testdata/cards/NAME.host.
type RealHost struct {
	Name string
	// Kind groups the hosts with similar cards in docs/hardware.md.
	Kind string
	// Problems are those that each of its GPUs has.
	Problems []Problem
}

// A Problem holds the labels of nvidia_health_problem.
type Problem struct{ Name, Severity, Action string }

// RealHosts lists the hosts, with those of one kind next to each other.
func RealHosts() []RealHost {
	return []RealHost{
		{Name: "grid-k520", Kind: "Kepler"},
		{Name: "gt-1030", Kind: "GeForce"},
		{Name: "gtx-1070-x2", Kind: "GeForce"},
		{Name: "rtx-3090", Kind: "GeForce"},
		{Name: "rtx-4090-x8", Kind: "GeForce"},
		{Name: "quadro-p400", Kind: "Quadro"},
		{Name: "quadro-p2000", Kind: "Quadro"},
		{Name: "v100-retired-pages", Kind: "V100", Problems: []Problem{
			{"uncorrected_ecc", "critical", "reset"},
			{"row_remap_pending", "warning", "reset"},
		}},
		{Name: "t4", Kind: "T4"},
		{Name: "a10g", Kind: "A10G"},
		{Name: "a100", Kind: "A100"},
		{Name: "a100-x8", Kind: "A100"},
		{Name: "h100-x8", Kind: "H100"},
		{Name: "h100-x8-power-brake", Kind: "H100", Problems: []Problem{{"power_brake", "warning", "inspect"}}},
		{Name: "b200-x8", Kind: "Blackwell"},
		{Name: "gb200-x4", Kind: "Blackwell"},
		{Name: "a100-mig", Kind: "MIG"},
		{Name: "vgpu-p4", Kind: "vGPU"},
	}
}

// Healthy reports whether the right verdict on the host is ok.
func (r RealHost) Healthy() bool { return len(r.Problems) == 0 }

// Scenario returns the host's driver and GPUs, for the fake libraries.
func (r RealHost) Scenario() string {
	return string(Get(os.ReadFile(Repo("testdata/cards", r.Name+".host"))))
}

// OldDriver reports whether the driver is older than 510, which brought the calls that Old470 lacks.
func (r RealHost) OldDriver() bool {
	major := regexp.MustCompile(`(?m)^driver (\d+)`).FindStringSubmatch(r.Scenario())[1]
	return Get(strconv.Atoi(major)) < 510
}

// Load gives the host the driver, GPUs and processes of a real one. The lines are added to its scenario.
func (h *Host) Load(r RealHost, lines ...string) {
	// Not through h.Scenario, whose CUDA version would stand in for one that an old driver does not give.
	scenario := r.Scenario()
	for _, line := range lines {
		scenario += line + "\n"
	}
	WriteFile(h.Dir+"/scenario", scenario)

	h.Set = Current
	if r.OldDriver() {
		h.Set = Old470
	}
	for _, match := range regexp.MustCompile(`(?m)^process \w+ (\d+)`).FindAllStringSubmatch(scenario, -1) {
		pid := Get(strconv.Atoi(match[1]))
		h.Start(Process{PID: pid, UID: 1001, Start: pid, Name: "work", Cgroup: "/user.slice/user-1001.slice/session-1.scope"})
	}
}
