package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

func newRealHost(t *testing.T, machine rig.RealHost) *host {
	h := newHost(t)
	h.Binary = plain
	h.Load(machine)
	return h
}

// addDCGMToOldDriver puts DCGM beside the old NVML, whose set has none.
func (h *host) addDCGMToOldDriver(machine rig.RealHost, gpus int) {
	// These drivers give no reserved memory. The scenario's 0 is there for the fake NVML alone.
	var lines []string
	for gpu := range gpus {
		lines = append(lines, fmt.Sprintf("[gpu %d]", gpu), "memory_reserved !3")
	}
	h.Load(machine, lines...)

	h.Libraries = h.t.TempDir()
	h.Set = ""
	for library, set := range map[string]string{"libnvidia-ml.so.1": rig.Old470, "libdcgm.so.4": rig.Current} {
		rig.Must(os.Symlink(filepath.Join(buildDir, set, library), filepath.Join(h.Libraries, library)))
	}
}

func TestRealHosts(t *testing.T) {
	for _, machine := range rig.RealHosts() {
		for _, backend := range backends {
			t.Run(machine.Name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				smi := readSMI(machine.Name)
				h := newRealHost(t, machine)
				if backend == dcgm && machine.OldDriver() {
					h.addDCGMToOldDriver(machine, smi.gpus())
				}
				o := h.run(0, backend)
				if smi.corruptsProcessLists() {
					o.says("processes are not listed", "upgrade the driver")
				} else {
					o.says()
				}
				checkRealReadings(o, smi)
				checkRealHealth(o, smi, machine.Problems)
				checkRealCheck(h, backend, smi, machine.Problems)
				if machine.Healthy() {
					same(t, nil, h.problemsAfter(time.Hour, backend))
				}
				checkRealInventory(h, backend, smi)
			})
		}
	}
}

func TestRealHostsAreAllListed(t *testing.T) {
	var listed []string
	for _, machine := range rig.RealHosts() {
		listed = append(listed, rig.Repo("testdata/cards", machine.Name+".host"))
	}
	slices.Sort(listed)
	same(t, rig.Get(filepath.Glob(rig.Repo("testdata/cards/*.host"))), listed)
}

// checkRealReadings checks that every figure of nvidia-smi is published, and that no other reading is.
func checkRealReadings(o *output, smi smiReport) {
	want := []string{
		"nvidia_up 1",
		fmt.Sprintf("nvidia_device_count %d", smi.gpus()),
		fmt.Sprintf("nvidia_driver_info{version=%q} 1", smi.value("driver_version", 0)),
	}
	if version := smi.value("cuda_version", 0); version != "" {
		want = append(want, fmt.Sprintf("nvidia_cuda_info{version=%q} 1", version))
	}
	for gpu := range smi.gpus() {
		want = slices.Concat(want, smi.identityLines(gpu), smi.fieldLines(gpu), smi.processLines(gpu), smi.migLines(gpu))
	}

	readings := withoutPlaceholders(o)
	for i, s := range readings.Metrics {
		if strings.HasPrefix(s.Name, "nvidia_mig_memory_") {
			readings.Metrics[i].Value = math.Floor(s.Value/smiMiB) * smiMiB // as nvidia-smi rounds
		}
	}
	readings.has(want...)

	// nvidia-smi shows none of these. They have tests of their own.
	rest := readings.ByID("gpu_textfile_", "nvidia_health_", "nvidia_workload_", "nvidia_tenant_", "nvidia_allocation_",
		"nvidia_inforom_corrupt", "nvidia_fabric_health_mask",
		"my_gpu_process_active", "my_gpu_process_info", "my_gpu_process_start_time_seconds",
		"my_gpu_process_sm_utilization_ratio", "my_gpu_process_memory_utilization_ratio")
	for _, line := range want {
		for _, s := range readings.Select(line[:strings.LastIndexByte(line, ' ')]) {
			delete(rest, s.ID())
		}
	}
	for id, value := range rest {
		o.t.Errorf("%s is %v, but nvidia-smi has no such figure", id, value)
	}
}

// withoutPlaceholders checks that each series marked as unsupported is 0, and leaves out both it and the mark.
func withoutPlaceholders(o *output) *output {
	marked := map[string]bool{}
	for _, mark := range o.Select("nvidia_unsupported") {
		placeholder := fmt.Sprintf("%s{minor=%q}", mark.Labels["metric"], mark.Labels["minor"])
		o.has(placeholder + " 0")
		marked[placeholder] = true
		marked[mark.ID()] = true
	}
	readings := slices.DeleteFunc(slices.Clone(o.Metrics), func(s rig.Series) bool { return marked[s.ID()] })
	return &output{Metrics: readings, t: o.t}
}

func (r smiReport) identityLines(gpu int) []string {
	identity := fmt.Sprintf(`index="%d",minor=%q,uuid=%q`, gpu, r.minor(gpu), rig.UUID(gpu))
	return []string{
		fmt.Sprintf("nvidia_device_up{%s} 1", identity),
		fmt.Sprintf("nvidia_info{%s,name=%q} 1", identity, r.value("name", gpu)),
		fmt.Sprintf("nvidia_board_info{minor=%q,pci_bus_id=%q,serial=%q,vbios_version=%q} 1",
			r.minor(gpu), r.busID(gpu), r.label("serial", gpu), r.label("vbios_version", gpu)),
	}
}

// busID has the 8-digit domain of today's NVML. Driver 352 printed 4 digits.
func (r smiReport) busID(gpu int) string {
	domain, rest, _ := strings.Cut(r.value("pci.bus_id", gpu), ":")
	return fmt.Sprintf("%08s:%s", domain, rest)
}

// impossibleZeros returns the metrics for which a vGPU prints a 0 that cannot be true. Such a 0
// must not be published as a reading.
func (r smiReport) impossibleZeros(gpu int) (metrics []string) {
	for _, f := range smiFields() {
		measured := strings.HasPrefix(f.name, "clocks.") || f.name == "temperature.gpu"
		if value := r.value(f.name, gpu); measured && (value == "0 MHz" || value == "0 C") {
			metrics = append(metrics, f.metric)
		}
	}
	return metrics
}

func (r smiReport) fieldLines(gpu int) (lines []string) {
	impossible := r.impossibleZeros(gpu)
	for _, f := range smiFields() {
		value := r.value(f.name, gpu)
		if value == "" && f.metric == "nvidia_clock_event_active" {
			value = "Not Active" // the driver is older than the reason, and never sets its bit
		}
		if value == "" || value == smiUnsupported || slices.Contains(impossible, f.metric) {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s{minor=%q,%s} %v", f.metric, r.minor(gpu), f.label, smiNumber(value)*f.unit))
	}
	return lines
}

// corruptsProcessLists reports whether the driver is an early 535, which must not be asked for processes.
func (r smiReport) corruptsProcessLists() bool { return r.value("driver_version", 0) == "535.54.03" }

func (r smiReport) processLines(gpu int) (lines []string) {
	if r.corruptsProcessLists() {
		for _, metric := range []string{"nvidia_compute_processes", "nvidia_graphics_processes", "my_gpu_process_active"} {
			lines = append(lines, fmt.Sprintf("nvidia_read_failed{minor=%q,metric=%q} 1", r.minor(gpu), metric))
		}
		return lines
	}

	var compute, graphics int
	for _, row := range r.rows("process", gpu) {
		pid := row[0]
		compute += strings.Count(row[1], "C")
		graphics += strings.Count(row[1], "G")
		if memory := row[2]; memory != smiUnsupported {
			lines = append(lines, fmt.Sprintf(`my_gpu_process_memory_used_bytes{gpu="%d",pid=%q} %v`, gpu, pid, smiNumber(memory)*smiMiB))
		}
	}
	return append(lines,
		fmt.Sprintf("nvidia_compute_processes{minor=%q} %d", r.minor(gpu), compute),
		fmt.Sprintf("nvidia_graphics_processes{minor=%q} %d", r.minor(gpu), graphics))
}

func (r smiReport) migLines(gpu int) (lines []string) {
	for _, row := range r.rows("mig", gpu) {
		labels := fmt.Sprintf("{minor=%q,gpu_instance=%q}", r.minor(gpu), row[0])
		lines = append(lines, "nvidia_mig_instance_info"+labels+" 1")
		for i, part := range []string{"size", "used", "free"} {
			lines = append(lines, fmt.Sprintf("nvidia_mig_memory_%s_bytes%s %v", part, labels, smiNumber(row[1+i])*smiMiB))
		}
	}
	return lines
}

// checkRealInventory checks the fields that only the dcgm-exporter collector publishes.
func checkRealInventory(h *host, backend string, smi smiReport) {
	labels := map[string]string{
		"DCGM_FI_DEV_BRAND":             "brand",
		"DCGM_FI_DEV_INFOROM_IMAGE_VER": "inforom.img",
		"DCGM_FI_DEV_OEM_INFOROM_VER":   "inforom.oem",
		"DCGM_FI_DEV_ECC_INFOROM_VER":   "inforom.ecc",
	}
	counters := "DCGM_FI_DEV_FB_USED, gauge, Memory.\nDCGM_FI_DEV_VGPU_LICENSE_STATUS, gauge, Licence.\n"
	for label := range labels {
		counters += label + ", label, Inventory.\n"
	}
	rig.WriteFile(h.Dir+"/counters.csv", counters)
	o := h.run(0, backend, "--collector.dcgm-exporter", "--collector.dcgm-exporter.counters="+h.Dir+"/counters.csv")

	for gpu := range smi.gpus() {
		selector := fmt.Sprintf(`DCGM_FI_DEV_FB_USED{gpu="%d"`, gpu)
		for label, field := range labels {
			selector += fmt.Sprintf(",%s=%q", label, smi.label(field, gpu))
		}
		series := max(1, len(smi.rows("mig", gpu))) // one for each MIG instance
		o.count(selector+"}", series)
		licensed := o.Sum(fmt.Sprintf(`DCGM_FI_DEV_VGPU_LICENSE_STATUS{gpu="%d"}`, gpu)) == 1
		same(h.t, smi.value("license_status", gpu) == "Licensed", licensed)
	}
}
