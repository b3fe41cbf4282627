package e2e

import (
	"os"
	"strconv"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

const (
	smiUnsupported = "N/A"
	smiMiB         = 1 << 20
)

// An smiReport is what nvidia-smi printed on a real host. testdata/README.md has the format.
type smiReport map[string][][]string

func readSMI(name string) smiReport {
	report := smiReport{}
	for line := range strings.Lines(string(rig.Get(os.ReadFile(rig.Repo("testdata/cards", name+".smi"))))) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		field, values, _ := strings.Cut(strings.TrimSpace(line), "=")
		report[field] = append(report[field], strings.Split(values, ", "))
	}
	return report
}

func (r smiReport) gpus() int { return int(smiNumber(r.value("count", 0))) }

// value returns a GPU's field, or "" if that version of nvidia-smi does not print it.
func (r smiReport) value(field string, gpu int) string {
	if r[field] == nil {
		return ""
	}
	values := r[field][0]
	if len(values) == 1 {
		return values[0]
	}
	return values[gpu]
}

// label returns a field as a label has it: empty if the card does not say.
func (r smiReport) label(field string, gpu int) string {
	if r.value(field, gpu) == smiUnsupported {
		return ""
	}
	return r.value(field, gpu)
}

// minor returns a GPU's minor label, for which the index stands in on a platform without one.
func (r smiReport) minor(gpu int) string {
	if r.value("minor_number", gpu) == smiUnsupported {
		return strconv.Itoa(gpu)
	}
	return r.value("minor_number", gpu)
}

// rows returns a GPU's lines of the list "process" or "mig", without the GPU's index.
func (r smiReport) rows(list string, gpu int) (rows [][]string) {
	for _, row := range r[list] {
		if row[0] == strconv.Itoa(gpu) {
			rows = append(rows, row[1:])
		}
	}
	return rows
}

// smiNumber reads a value such as "81559 MiB", "P0", "16x" or "Enabled". It panics on an unknown word.
func smiNumber(value string) float64 {
	switch value {
	case "Disabled", "Not Active", "No", "Default", "None":
		return 0
	case "Enabled", "Active", "Yes", "Healthy":
		return 1
	case "Completed":
		return 3
	}
	digits, _, _ := strings.Cut(value, " ")
	return rig.Get(strconv.ParseFloat(strings.Trim(digits, "Px"), 64))
}

// An smiField pairs a field of nvidia-smi with a series of a GPU.
type smiField struct {
	name, metric, label string
	// unit is one of nvidia-smi's units in the metric's.
	unit float64
}

func smiFields() []smiField {
	fields := []smiField{
		{"persistence_mode", "nvidia_persistence_mode_enabled", "", 1},
		{"compute_mode", "nvidia_compute_mode", "", 1},
		{"gpu_recovery_action", "nvidia_recovery_action", "", 1},
		{"temperature.gpu", "nvidia_temperatures", "", 1},
		{"temperature.memory", "nvidia_memory_temperature_celsius", "", 1},
		{"temperature.slowdown", "nvidia_temperature_threshold_celsius", `threshold="slowdown"`, 1},
		{"temperature.shutdown", "nvidia_temperature_threshold_celsius", `threshold="shutdown"`, 1},
		{"fan.speed", "nvidia_fanspeed", "", 1},
		{"memory.total", "nvidia_memory_total", "", smiMiB},
		{"memory.reserved", "nvidia_memory_reserved_bytes", "", smiMiB},
		{"memory.used", "nvidia_memory_used", "", smiMiB},
		{"memory.free", "nvidia_memory_free_bytes", "", smiMiB},
		{"utilization.gpu", "nvidia_utilization_gpu", "", 1},
		{"utilization.memory", "nvidia_utilization_memory", "", 1},
		{"utilization.encoder", "nvidia_encoder_utilization", "", 1},
		{"utilization.decoder", "nvidia_decoder_utilization", "", 1},
		{"power.draw", "nvidia_power_usage", "", 1000},
		{"enforced.power.limit", "nvidia_power_limit_milliwatts", "", 1000},
		{"power.default_limit", "nvidia_power_limit_default_milliwatts", "", 1000},
		{"pstate", "nvidia_performance_state", "", 1},
		{"clocks.current.graphics", "nvidia_clock_graphics_mhz", "", 1},
		{"clocks.current.sm", "nvidia_clock_sm_mhz", "", 1},
		{"clocks.current.memory", "nvidia_clock_memory_mhz", "", 1},
		{"clocks.max.graphics", "nvidia_clock_graphics_max_mhz", "", 1},
		{"clocks.max.sm", "nvidia_clock_sm_max_mhz", "", 1},
		{"clocks.max.memory", "nvidia_clock_memory_max_mhz", "", 1},
		{"pcie.link.gen.current", "nvidia_pcie_link_generation", "", 1},
		{"pcie.link.gen.max", "nvidia_pcie_link_generation_max", "", 1},
		{"pcie.link.width.current", "nvidia_pcie_link_width", "", 1},
		{"pcie.link.width.max", "nvidia_pcie_link_width_max", "", 1},
		{"pcie.tx", "nvidia_pcie_tx_throughput_kb", "", 1},
		{"pcie.rx", "nvidia_pcie_rx_throughput_kb", "", 1},
		{"pcie.replays", "nvidia_pcie_replays_total", "", 1},
		{"ecc.mode.current", "nvidia_ecc_mode_enabled", "", 1},
		{"ecc.mode.pending", "nvidia_ecc_mode_pending_enabled", "", 1},
		{"ecc.errors.corrected.aggregate.total", "nvidia_ecc_errors_corrected_total", "", 1},
		{"ecc.errors.uncorrected.aggregate.total", "nvidia_ecc_errors_uncorrected_total", "", 1},
		{"ecc.errors.corrected.volatile.total", "nvidia_ecc_volatile_errors_corrected_total", "", 1},
		{"ecc.errors.uncorrected.volatile.total", "nvidia_ecc_volatile_errors_uncorrected_total", "", 1},
		{"retired_pages.single_bit_ecc.count", "nvidia_retired_pages_total", `cause="single_bit"`, 1},
		{"retired_pages.double_bit.count", "nvidia_retired_pages_total", `cause="double_bit"`, 1},
		{"retired_pages.pending", "nvidia_page_retirement_pending", "", 1},
		{"remapped_rows.correctable", "nvidia_remapped_rows_total", `cause="correctable"`, 1},
		{"remapped_rows.uncorrectable", "nvidia_remapped_rows_total", `cause="uncorrectable"`, 1},
		{"remapped_rows.pending", "nvidia_row_remap_pending", "", 1},
		{"remapped_rows.failure", "nvidia_row_remap_failed", "", 1},
		{"remapped_rows.histogram.none", "nvidia_row_remap_exhausted_banks", "", 1},
		{"ecc.sram_threshold_exceeded", "nvidia_sram_threshold_exceeded", "", 1},
		{"ecc.unrepairable_memory", "nvidia_memory_unrepairable", "", 1},
		{"ecc.channel_repair_pending", "nvidia_repair_pending", `part="channel"`, 1},
		{"ecc.tpc_repair_pending", "nvidia_repair_pending", `part="tpc"`, 1},
		{"temperature.gpu.tlimit", "nvidia_thermal_margin_celsius", "", 1},
		{"fabric.health.summary", "nvidia_fabric_health_status", "", 1},
		{"fabric.state", "nvidia_fabric_state", "", 1},
		{"mig.mode.current", "nvidia_mig_mode_enabled", "", 1},
		{"mig.mode.pending", "nvidia_mig_mode_pending_enabled", "", 1},
	}
	timed := []string{"sw_power_cap", "sync_boost", "sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown"}
	for _, reason := range timed {
		fields = append(fields, smiField{"clocks_event_reasons_counters." + reason, "nvidia_clock_event_seconds_total", `reason="` + reason + `"`, 1e-6})
	}
	for _, reason := range append(timed, "gpu_idle", "applications_clocks_setting", "hw_slowdown", "display_clock_setting") {
		fields = append(fields, smiField{"clocks_event_reasons." + reason, "nvidia_clock_event_active", `reason="` + reason + `"`, 1})
	}
	return fields
}
