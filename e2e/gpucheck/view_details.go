package main

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// details are the parts of nvidia-smi's XML that --query-gpu lacks. A field is empty if this
// driver has no such element.
type details struct {
	CUDAVersion string       `xml:"cuda_version"`
	GPUs        []gpuDetails `xml:"gpu"`
}

type gpuDetails struct {
	UUID          string           `xml:"uuid"`
	Minor         string           `xml:"minor_number"`
	Replays       string           `xml:"pci>replay_counter"`
	Transmitted   string           `xml:"pci>tx_util"`
	Received      string           `xml:"pci>rx_util"`
	Slowdown      string           `xml:"temperature>gpu_temp_slow_threshold"`
	Shutdown      string           `xml:"temperature>gpu_temp_max_threshold"`
	DisplayClocks string           `xml:"clocks_event_reasons>clocks_event_reason_display_clocks_setting"`
	FabricState   string           `xml:"fabric>state"`
	FabricStatus  string           `xml:"fabric>status"`
	MIGDevices    []migDetails     `xml:"mig_devices>mig_device"`
	Processes     []processDetails `xml:"processes>process_info"`
}

type migDetails struct {
	Index       string `xml:"index"`
	GPUInstance string `xml:"gpu_instance_id"`
	Total       string `xml:"fb_memory_usage>total"`
	Used        string `xml:"fb_memory_usage>used"`
	Free        string `xml:"fb_memory_usage>free"`
}

type processDetails struct {
	PID         string `xml:"pid"`
	Type        string `xml:"type"`
	GPUInstance string `xml:"gpu_instance_id"`
	Memory      string `xml:"used_memory"`
}

func parseDetails(text string) (details, error) {
	var d details
	err := xml.Unmarshal([]byte(text), &d)
	if err != nil {
		return details{}, fmt.Errorf("cannot read its XML: %w", err)
	}
	return d, nil
}

func addDetails(l *figureList, d gpuDetails) {
	addIfShown := func(what, shown string, f field) {
		if shown != "" {
			l.add(what, shown, f)
		}
	}
	if !isMissing(d.Minor) { // without one, the collector uses the index
		l.add("minor number", d.Minor, field{metric: "nvidia_info", textLabel: "minor"})
	}
	addIfShown("PCIe replays", d.Replays, field{metric: "nvidia_pcie_replays_total"})
	// The throughput is a sample of 20 ms, which the query itself adds to.
	const throughputSlack = 50_000
	addIfShown("PCIe tx", d.Transmitted, field{metric: "nvidia_pcie_tx_throughput_kb", slack: throughputSlack})
	addIfShown("PCIe rx", d.Received, field{metric: "nvidia_pcie_rx_throughput_kb", slack: throughputSlack})
	addIfShown("slowdown temperature", d.Slowdown, field{metric: "nvidia_temperature_threshold_celsius", labels: `threshold="slowdown"`})
	addIfShown("shutdown temperature", d.Shutdown, field{metric: "nvidia_temperature_threshold_celsius", labels: `threshold="shutdown"`})
	addIfShown("display clock setting", d.DisplayClocks, field{metric: "nvidia_clock_event_active", labels: `reason="display_clock_setting"`})

	fabric := d.FabricState
	if fabric == "Completed" && d.FabricStatus != "Success" {
		fabric = "Failed"
	}
	fabricStates := map[string]float64{"not started": 1, "in progress": 2, "completed": 3, "failed": 4}
	addIfShown("fabric state", fabric, field{metric: "nvidia_fabric_state", states: fabricStates})

	// In a container, this list may leave out every process.
	if len(d.Processes) == 0 {
		return
	}
	graphics := 0
	for _, p := range d.Processes {
		if strings.Contains(p.Type, "G") {
			graphics++
		}
		if p.Type == "G" { // the others are compute processes too
			l.addOfProcess("memory", p.PID, p.Memory, processMemory())
		}
	}
	l.add("graphics processes", strconv.Itoa(graphics), field{metric: "nvidia_graphics_processes"})
}

// migLine is a line of nvidia-smi -L. The part before the profile is the compute instance's size.
var migLine = regexp.MustCompile(`MIG (?:\d+c\.)?(\S+) +Device +(\d+):`)

// addMIG adds each GPU instance once, and the instance of each process.
func addMIG(l *figureList, d gpuDetails, list string) {
	profiles := map[string]string{}
	for _, match := range migLine.FindAllStringSubmatch(list, -1) {
		profiles[match[2]] = match[1]
	}
	added := map[string]bool{}
	for _, device := range d.MIGDevices {
		if added[device.GPUInstance] {
			continue
		}
		added[device.GPUInstance] = true
		name := "MIG instance " + device.GPUInstance
		labels := fmt.Sprintf("gpu_instance=%q", device.GPUInstance)
		l.add(name+" total", device.Total, field{metric: "nvidia_mig_memory_size_bytes", labels: labels, unit: mebibyte, slack: 1})
		l.add(name+" used", device.Used, field{metric: "nvidia_mig_memory_used_bytes", labels: labels, unit: mebibyte, slack: 4})
		l.add(name+" free", device.Free, field{metric: "nvidia_mig_memory_free_bytes", labels: labels, unit: mebibyte, slack: 4})
		if profile := profiles[device.Index]; profile != "" {
			l.add(name+" profile", profile, field{metric: "nvidia_mig_instance_info", labels: labels, textLabel: "profile"})
		}
	}
	for _, p := range d.Processes {
		if added[p.GPUInstance] {
			l.addOfProcess("MIG instance", p.PID, p.GPUInstance, field{metric: "nvidia_mig_process_info", textLabel: "gpu_instance"})
		}
	}
}
