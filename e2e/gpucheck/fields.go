package main

const mebibyte = 1 << 20

// A field pairs a figure of nvidia-smi with a series.
type field struct {
	smi, metric, label string
	// unit is one of nvidia-smi's units in the metric's. slack, in nvidia-smi's, allows for
	// its rounding and for what moves between two readings.
	unit, slack float64
}

func numericFields() []field {
	fields := []field{
		{"temperature.gpu", "nvidia_temperatures", "", 1, 2},
		{"temperature.memory", "nvidia_memory_temperature_celsius", "", 1, 2},
		{"fan.speed", "nvidia_fanspeed", "", 1, 2},
		{"memory.total", "nvidia_memory_total", "", mebibyte, 1},
		{"memory.used", "nvidia_memory_used", "", mebibyte, 4},
		{"memory.free", "nvidia_memory_free_bytes", "", mebibyte, 4},
		{"memory.reserved", "nvidia_memory_reserved_bytes", "", mebibyte, 1},
		{"utilization.gpu", "nvidia_utilization_gpu", "", 1, 5},
		{"utilization.memory", "nvidia_utilization_memory", "", 1, 5},
		{"utilization.encoder", "nvidia_encoder_utilization", "", 1, 5},
		{"utilization.decoder", "nvidia_decoder_utilization", "", 1, 5},
		{"power.draw", "nvidia_power_usage", "", 1000, 10},
		{"enforced.power.limit", "nvidia_power_limit_milliwatts", "", 1000, 0.01},
		{"power.default_limit", "nvidia_power_limit_default_milliwatts", "", 1000, 0.01},
		{"persistence_mode", "nvidia_persistence_mode_enabled", "", 1, 0},
		{"clocks.current.graphics", "nvidia_clock_graphics_mhz", "", 1, 30},
		{"clocks.current.sm", "nvidia_clock_sm_mhz", "", 1, 30},
		{"clocks.current.memory", "nvidia_clock_memory_mhz", "", 1, 1},
		{"clocks.max.graphics", "nvidia_clock_graphics_max_mhz", "", 1, 0},
		{"clocks.max.sm", "nvidia_clock_sm_max_mhz", "", 1, 0},
		{"clocks.max.memory", "nvidia_clock_memory_max_mhz", "", 1, 0},
		{"pstate", "nvidia_performance_state", "", 1, 0},
		{"pcie.link.gen.current", "nvidia_pcie_link_generation", "", 1, 0},
		{"pcie.link.gen.max", "nvidia_pcie_link_generation_max", "", 1, 0},
		{"pcie.link.width.current", "nvidia_pcie_link_width", "", 1, 0},
		{"pcie.link.width.max", "nvidia_pcie_link_width_max", "", 1, 0},
		{"ecc.mode.current", "nvidia_ecc_mode_enabled", "", 1, 0},
		{"ecc.mode.pending", "nvidia_ecc_mode_pending_enabled", "", 1, 0},
		{"ecc.errors.corrected.aggregate.total", "nvidia_ecc_errors_corrected_total", "", 1, 0},
		{"ecc.errors.uncorrected.aggregate.total", "nvidia_ecc_errors_uncorrected_total", "", 1, 0},
		{"ecc.errors.corrected.volatile.total", "nvidia_ecc_volatile_errors_corrected_total", "", 1, 0},
		{"ecc.errors.uncorrected.volatile.total", "nvidia_ecc_volatile_errors_uncorrected_total", "", 1, 0},
		{"remapped_rows.correctable", "nvidia_remapped_rows_total", `cause="correctable"`, 1, 0},
		{"remapped_rows.uncorrectable", "nvidia_remapped_rows_total", `cause="uncorrectable"`, 1, 0},
		{"remapped_rows.pending", "nvidia_row_remap_pending", "", 1, 0},
		{"remapped_rows.failure", "nvidia_row_remap_failed", "", 1, 0},
		{"retired_pages.single_bit_ecc.count", "nvidia_retired_pages_total", `cause="single_bit"`, 1, 0},
		{"retired_pages.double_bit.count", "nvidia_retired_pages_total", `cause="double_bit"`, 1, 0},
		{"retired_pages.pending", "nvidia_page_retirement_pending", "", 1, 0},
		{"mig.mode.current", "nvidia_mig_mode_enabled", "", 1, 0},
		{"mig.mode.pending", "nvidia_mig_mode_pending_enabled", "", 1, 0},
	}
	for _, reason := range []string{"sw_power_cap", "sync_boost", "sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown"} {
		label := `reason="` + reason + `"`
		fields = append(fields,
			field{"clocks_event_reasons." + reason, "nvidia_clock_event_active", label, 1, 0},
			field{"clocks_event_reasons_counters." + reason, "nvidia_clock_event_seconds_total", label, 1e-6, 1})
	}
	return fields
}

// textFields are the names that stand in labels.
var textFields = []field{
	{smi: "index", metric: "nvidia_info", label: "index"},
	{smi: "name", metric: "nvidia_info", label: "name"},
	{smi: "pci.bus_id", metric: "nvidia_board_info", label: "pci_bus_id"},
	{smi: "vbios_version", metric: "nvidia_board_info", label: "vbios_version"},
	{smi: "driver_version", metric: "nvidia_driver_info", label: "version"},
}
