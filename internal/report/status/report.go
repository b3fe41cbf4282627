// Package status is the screen for a person: each GPU's health and load, and who is on it.
// It is a pure function of the View.
package status

import (
	"time"

	"gpu-textfile-collector/internal/report/check"
)

// A Report is what the screen shows. Its JSON is the output of --format=json, where a figure
// that is not known is null.
type Report struct {
	Host          string     `json:"host"`
	Time          time.Time  `json:"time"`
	DriverVersion string     `json:"driver_version"`
	CUDAVersion   string     `json:"cuda_version"`
	Status        string     `json:"status"`
	GPUs          []GPU      `json:"gpus"`
	Problems      []Problem  `json:"problems"`
	Workloads     []Workload `json:"workloads"`
	// Unseen says what could not be read or judged.
	Unseen []string `json:"unseen"`

	// faults are the problems, grouped for the screen.
	faults []check.Fault
}

// The values of GPU.State.
const (
	stateUp         = "up"
	stateAsleep     = "asleep"
	stateDown       = "down"
	stateForbidden  = "no_permission"
	stateNotStarted = "not_started"
)

// A GPU is one card. One that did not start has only its address.
type GPU struct {
	Index       *int     `json:"index"`
	Minor       string   `json:"minor"`
	UUID        string   `json:"uuid"`
	PCIBusID    string   `json:"pci_bus_id"`
	Model       string   `json:"model"`
	State       string   `json:"state"`
	Status      string   `json:"status"`
	Temperature *float64 `json:"temperature_celsius"`
	Power       *float64 `json:"power_watts"`
	PowerLimit  *float64 `json:"power_limit_watts"`
	Load
	Instances []Instance `json:"instances"`
}

// An Instance is a MIG GPU instance.
type Instance struct {
	ID      string `json:"gpu_instance"`
	Profile string `json:"profile"`
	Load
}

// Load is how much of a GPU or a MIG instance is in use.
type Load struct {
	Utilization *float64 `json:"utilization_ratio"`
	MemoryUsed  *float64 `json:"memory_used_bytes"`
	MemoryTotal *float64 `json:"memory_total_bytes"`
	// Free is set only where it is known that nobody holds it or runs on it.
	Free bool `json:"free"`
}

// A Problem is one of the verdict's. That of the whole host has no index and no address.
type Problem struct {
	Name     string `json:"problem"`
	Severity string `json:"severity"`
	Action   string `json:"action"`
	Index    *int   `json:"index"`
	UUID     string `json:"uuid"`
	PCIBusID string `json:"pci_bus_id"`
	Detail   string `json:"detail"`
	Advice   string `json:"advice"`
}

// A Workload is a pod, job, container, service or user that holds one device or runs on it.
type Workload struct {
	// Index is nil if the driver no longer counts the GPU.
	Index     *int   `json:"index"`
	UUID      string `json:"uuid"`
	PCIBusID  string `json:"pci_bus_id"`
	Instance  string `json:"gpu_instance"`
	Kind      string `json:"workload_kind"`
	Name      string `json:"workload"`
	Namespace string `json:"namespace"`
	User      string `json:"user"`
	Account   string `json:"account"`
	// Allocated is the part of the GPU that a scheduler granted it.
	Allocated   *float64  `json:"allocation_ratio"`
	Idle        *float64  `json:"idle_seconds"`
	Stalled     *float64  `json:"stalled_seconds"`
	Utilization *float64  `json:"utilization_ratio"`
	Memory      *float64  `json:"memory_used_bytes"`
	Power       *float64  `json:"power_watts"`
	Energy      *float64  `json:"energy_joules"`
	Processes   []Process `json:"processes"`
}

// A Process is one of a workload's.
type Process struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
}
