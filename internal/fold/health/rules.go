package health

import "slices"

// A rule finds one problem.
type rule struct {
	name     string
	severity Severity
	// host judges the whole host, and gpu each GPU.
	host func(*judge) finding
	gpu  func(*judge, *gpu) finding
	// forget drops the history that the problem rests on. Its GPU is nil for the host.
	forget func(*judge, *gpu)
}

// The problems that others treat apart.
const (
	DriverDown = "driver_down"
	GPUDown    = "gpu_down"
)

var rules = []rule{
	{name: DriverDown, severity: Critical, host: driverDown},
	{name: GPUDown, severity: Critical, gpu: gpuDown},
	{name: "not_started", severity: Critical, gpu: notStarted, forget: forgetKernelLog},
	{name: "too_few", severity: Critical, host: tooFew, forget: forgetCount},
	{name: "row_remap_failed", severity: Critical, gpu: rowRemapFailed},
	{name: "recovery_requested", severity: Critical, gpu: recoveryRequested},
	{name: "xid", severity: Critical, host: switchXids, gpu: gpuXids, forget: forgetKernelLog},
	{name: "uncorrected_ecc", severity: Critical, gpu: uncorrectedECC, forget: forgetLifetimeECC},
	{name: "fabric_failed", severity: Critical, gpu: fabricFailed},
	{name: "nvlink_down", severity: Critical, gpu: nvlinkDown, forget: forgetLinks},
	{name: "row_remap_pending", severity: Warning, gpu: rowRemapPending},
	{name: "power_brake", severity: Warning, gpu: powerBrake},
	{name: "thermal_slowdown", severity: Warning, gpu: thermalSlowdown},
	{name: "pcie_errors", severity: Warning, gpu: pcieErrors, forget: forgetPCIeErrors},
	{name: "pcie_degraded", severity: Warning, gpu: pcieDegraded, forget: forgetBestLink},
}

// Names returns the name of every problem.
func Names() (names []string) {
	for _, r := range rules {
		names = append(names, r.name)
	}
	return names
}

func ruleNamed(name string) rule {
	return rules[slices.IndexFunc(rules, func(r rule) bool { return r.name == name })]
}

// A finding is a rule's answer: no problem if it is empty. The rule's name and severity, and the
// subject, are filled in later.
type finding struct {
	Problem
	// unknown is set if what the rule needs could not be read. That ends no problem.
	unknown bool
}

func found(action Action, detail, advice string) finding {
	return finding{Problem: Problem{Action: action, Detail: detail, Advice: advice}}
}

func (f finding) fromHistory() finding {
	f.FromHistory = true
	return f
}
