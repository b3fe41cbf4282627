package collector

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func eccCollector() Collector {
	remapped := counter("nvidia_remapped_rows_total", "Memory rows replaced by spares, by the kind of error.", "minor", "cause")
	retired := counter("nvidia_retired_pages_total", "Memory pages taken out of use, by the kind of error.", "minor", "cause")
	repair := gauge("nvidia_repair_pending", "Whether a faulty part waits to be replaced by a spare, at the next reboot.", "minor", "part")

	return Collector{
		Name: "ecc", Help: "memory errors, remapped rows, retired pages and NVIDIA's criteria for replacing a card",
		Need:    backend.NeedECC,
		Sources: observed.Sources{observed.FromDriver},
		rows: []row{
			{field: backend.ECCCorrected, placeholder: true, metric: counter("nvidia_ecc_errors_corrected_total", "Corrected ECC errors in the card's lifetime.", "minor")},
			{field: backend.ECCUncorrected, placeholder: true, metric: counter("nvidia_ecc_errors_uncorrected_total", "Uncorrected ECC errors in the card's lifetime.", "minor")},
			counterRow(backend.ECCVolatileCorrected, "nvidia_ecc_volatile_errors_corrected_total", "Corrected ECC errors since the driver initialized the GPU."),
			counterRow(backend.ECCVolatileUncorrected, "nvidia_ecc_volatile_errors_uncorrected_total", "Uncorrected ECC errors since the driver initialized the GPU."),
			gaugeRow(backend.ECCMode, "nvidia_ecc_mode_enabled", "Whether ECC is on."),
			gaugeRow(backend.ECCModePending, "nvidia_ecc_mode_pending_enabled", "Whether ECC will be on after the next reset."),
			{field: backend.RemappedCorrectable, metric: remapped, label: "correctable"},
			{field: backend.RemappedUncorrectable, metric: remapped, label: "uncorrectable"},
			gaugeRow(backend.RemapPending, "nvidia_row_remap_pending", "Whether a row remap waits for a reset."),
			gaugeRow(backend.RemapFailed, "nvidia_row_remap_failed", "Whether a row remap has ever failed."),
			{field: backend.RetiredSingleBit, metric: retired, label: "single_bit"},
			{field: backend.RetiredDoubleBit, metric: retired, label: "double_bit"},
			gaugeRow(backend.RetirementPending, "nvidia_page_retirement_pending", "Whether a page retirement waits for a reset."),
			gaugeRow(backend.BanksWithoutSpareRows, "nvidia_row_remap_exhausted_banks", "Memory banks that have no spare row left."),
			gaugeRow(backend.SRAMThresholdExceeded, "nvidia_sram_threshold_exceeded", "Whether uncorrectable SRAM errors exceed NVIDIA's threshold for replacing the card."),
			gaugeRow(backend.MemoryUnrepairable, "nvidia_memory_unrepairable", "Whether the driver has found memory that it cannot repair."),
			{field: backend.ChannelRepairPending, metric: repair, label: "channel"},
			{field: backend.TPCRepairPending, metric: repair, label: "tpc"},
			gaugeRow(backend.InforomCorrupt, "nvidia_inforom_corrupt", "Whether the checksum of the card's infoROM is wrong. It is read once an hour."),
		},
	}
}
