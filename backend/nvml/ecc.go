package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// readECC comes after the field values, which usually have the totals.
func (g *gpu) readECC() {
	g.completeECCTotal(backend.ECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.AGGREGATE_ECC)
	g.completeECCTotal(backend.ECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC)
	g.completeECCTotal(backend.ECCVolatileCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC)
	g.completeECCTotal(backend.ECCVolatileUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	g.readRemappedRows()
	g.readWear()
}

func (g *gpu) completeECCTotal(field backend.Field, kind nvml.MemoryErrorType, counter nvml.EccCounterType) {
	if !g.req.Wants(field) {
		return
	}
	total := orOlderCall(g, g.dev.Readings[field], "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) {
		return g.handle.GetTotalEccErrors(kind, counter)
	})
	g.dev.Readings.Set(field, total)
}

func (g *gpu) readRemappedRows() {
	if !g.lacks(backend.RemappedCorrectable) {
		return
	}
	const symbol = "nvmlDeviceGetRemappedRows"
	var correctable, uncorrectable int
	var pending, failed bool
	status := g.call(symbol, func() (ret nvml.Return) {
		correctable, uncorrectable, pending, failed, ret = g.handle.GetRemappedRows()
		return ret
	})
	g.set(symbol, backend.RemappedCorrectable, reading(correctable, status))
	g.set(symbol, backend.RemappedUncorrectable, reading(uncorrectable, status))
	// The binding turns any garbage into true, so the flags are only as good as the count.
	status = g.dev.Readings[backend.RemappedCorrectable].Status
	g.set(symbol, backend.RemapPending, flag(pending, status))
	g.set(symbol, backend.RemapFailed, flag(failed, status))
}

// readWear reads NVIDIA's criteria for repairing or replacing a card.
func (g *gpu) readWear() {
	h := g.handle
	scalar(g, backend.SRAMThresholdExceeded, "nvmlDeviceGetSramEccErrorStatus", func() (uint32, nvml.Return) {
		status, ret := h.GetSramEccErrorStatus()
		return status.BThresholdExceeded, ret
	})
	scalar(g, backend.MemoryUnrepairable, "nvmlDeviceGetUnrepairableMemoryFlag_v1", func() (uint32, nvml.Return) {
		status, ret := h.GetUnrepairableMemoryFlag_v1()
		return status.BUnrepairableMemory, ret
	})
	scalar(g, backend.BanksWithoutSpareRows, "nvmlDeviceGetRowRemapperHistogram", func() (uint32, nvml.Return) {
		banks, ret := h.GetRowRemapperHistogram()
		return banks.None, ret
	})
	pair(g, backend.ChannelRepairPending, backend.TPCRepairPending, "nvmlDeviceGetRepairStatus", func() (uint32, uint32, nvml.Return) {
		status, ret := h.GetRepairStatus()
		return status.BChannelRepairPending, status.BTpcRepairPending, ret
	})
}

// validateInforom reads the card's flash memory, which is slow.
func (g *gpu) validateInforom() {
	scalar(g, backend.InforomCorrupt, "nvmlDeviceValidateInforom", func() (int, nvml.Return) {
		ret := g.handle.ValidateInforom()
		if ret == nvml.ERROR_CORRUPTED_INFOROM {
			return 1, nvml.SUCCESS
		}
		return 0, ret
	})
}

func flag(set bool, status backend.Status) backend.Reading {
	if set {
		return reading(1, status)
	}
	return reading(0, status)
}
