package main

import (
	"fmt"
	"strconv"
	"strings"
)

// A queryField is a field of nvidia-smi --query-gpu.
type queryField struct {
	name string
	field
}

func queryFields() []queryField {
	computeModes := map[string]float64{"default": 0, "exclusive_thread": 1, "prohibited": 2, "exclusive_process": 3}
	recoveryActions := map[string]float64{"none": 0, "reset": 1, "reboot": 2, "drain p2p": 3, "drain and reset": 4}
	fields := []queryField{
		{"name", field{metric: "nvidia_info", textLabel: "name"}},
		{"pci.bus_id", field{metric: "nvidia_board_info", textLabel: "pci_bus_id"}},
		{"serial", field{metric: "nvidia_board_info", textLabel: "serial", secret: true}},
		{"vbios_version", field{metric: "nvidia_board_info", textLabel: "vbios_version"}},
		{"temperature.gpu", field{metric: "nvidia_temperatures", slack: 2}},
		{"temperature.memory", field{metric: "nvidia_memory_temperature_celsius", slack: 2}},
		{"fan.speed", field{metric: "nvidia_fanspeed", slack: 2}},
		{"memory.total", field{metric: "nvidia_memory_total", unit: mebibyte, slack: 1}},
		{"memory.used", field{metric: "nvidia_memory_used", unit: mebibyte, slack: 4}},
		{"memory.free", field{metric: "nvidia_memory_free_bytes", unit: mebibyte, slack: 4}},
		{"memory.reserved", field{metric: "nvidia_memory_reserved_bytes", unit: mebibyte, slack: 1}},
		{"utilization.gpu", field{metric: "nvidia_utilization_gpu", slack: 5}},
		{"utilization.memory", field{metric: "nvidia_utilization_memory", slack: 5}},
		{"utilization.encoder", field{metric: "nvidia_encoder_utilization", slack: 5}},
		{"utilization.decoder", field{metric: "nvidia_decoder_utilization", slack: 5}},
		{"power.draw", field{metric: "nvidia_power_usage", unit: 1000, slack: 10}},
		{"enforced.power.limit", field{metric: "nvidia_power_limit_milliwatts", unit: 1000, slack: 0.01}},
		{"power.default_limit", field{metric: "nvidia_power_limit_default_milliwatts", unit: 1000, slack: 0.01}},
		{"persistence_mode", field{metric: "nvidia_persistence_mode_enabled"}},
		{"compute_mode", field{metric: "nvidia_compute_mode", states: computeModes}},
		{"gpu_recovery_action", field{metric: "nvidia_recovery_action", states: recoveryActions}},
		{"clocks.current.graphics", field{metric: "nvidia_clock_graphics_mhz", slack: 30}},
		{"clocks.current.sm", field{metric: "nvidia_clock_sm_mhz", slack: 30}},
		{"clocks.current.memory", field{metric: "nvidia_clock_memory_mhz", slack: 1}},
		{"clocks.max.graphics", field{metric: "nvidia_clock_graphics_max_mhz"}},
		{"clocks.max.sm", field{metric: "nvidia_clock_sm_max_mhz"}},
		{"clocks.max.memory", field{metric: "nvidia_clock_memory_max_mhz"}},
		{"pstate", field{metric: "nvidia_performance_state"}},
		{"pcie.link.gen.current", field{metric: "nvidia_pcie_link_generation"}},
		{"pcie.link.gen.max", field{metric: "nvidia_pcie_link_generation_max"}},
		{"pcie.link.width.current", field{metric: "nvidia_pcie_link_width"}},
		{"pcie.link.width.max", field{metric: "nvidia_pcie_link_width_max"}},
		{"ecc.mode.current", field{metric: "nvidia_ecc_mode_enabled"}},
		{"ecc.mode.pending", field{metric: "nvidia_ecc_mode_pending_enabled"}},
		{"ecc.errors.corrected.aggregate.total", field{metric: "nvidia_ecc_errors_corrected_total"}},
		{"ecc.errors.uncorrected.aggregate.total", field{metric: "nvidia_ecc_errors_uncorrected_total"}},
		{"ecc.errors.corrected.volatile.total", field{metric: "nvidia_ecc_volatile_errors_corrected_total"}},
		{"ecc.errors.uncorrected.volatile.total", field{metric: "nvidia_ecc_volatile_errors_uncorrected_total"}},
		{"remapped_rows.correctable", field{metric: "nvidia_remapped_rows_total", labels: `cause="correctable"`}},
		{"remapped_rows.uncorrectable", field{metric: "nvidia_remapped_rows_total", labels: `cause="uncorrectable"`}},
		{"remapped_rows.pending", field{metric: "nvidia_row_remap_pending"}},
		{"remapped_rows.failure", field{metric: "nvidia_row_remap_failed"}},
		{"retired_pages.single_bit_ecc.count", field{metric: "nvidia_retired_pages_total", labels: `cause="single_bit"`}},
		{"retired_pages.double_bit.count", field{metric: "nvidia_retired_pages_total", labels: `cause="double_bit"`}},
		{"retired_pages.pending", field{metric: "nvidia_page_retirement_pending"}},
		{"mig.mode.current", field{metric: "nvidia_mig_mode_enabled"}},
		{"mig.mode.pending", field{metric: "nvidia_mig_mode_pending_enabled"}},
	}
	timedReasons := []string{"sw_power_cap", "sync_boost", "sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown"}
	for _, reason := range append([]string{"gpu_idle", "applications_clocks_setting", "hw_slowdown"}, timedReasons...) {
		active := field{metric: "nvidia_clock_event_active", labels: fmt.Sprintf("reason=%q", reason)}
		fields = append(fields, queryField{"clocks_event_reasons." + reason, active})
	}
	for _, reason := range timedReasons {
		seconds := field{metric: "nvidia_clock_event_seconds_total", labels: fmt.Sprintf("reason=%q", reason), unit: 1e-6, slack: 1}
		fields = append(fields, queryField{"clocks_event_reasons_counters." + reason, seconds})
	}
	return fields
}

// knownFields returns those that nvidia-smi's help lists: one unknown field fails a whole query.
func knownFields(help string) []queryField {
	var known []queryField
	for _, f := range queryFields() {
		// Drivers before 535 have only the older word.
		olderName := strings.Replace(f.name, "clocks_event_reasons.", "clocks_throttle_reasons.", 1)
		for _, name := range []string{f.name, olderName} {
			if strings.Contains(help, strconv.Quote(name)) {
				known = append(known, queryField{name, f.field})
				break
			}
		}
	}
	return known
}
