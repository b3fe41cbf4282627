package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

func (g *gpu) readEnergy() {
	scalar(g, backend.Energy, "nvmlDeviceGetTotalEnergyConsumption", g.handle.GetTotalEnergyConsumption)
	if g.dev.ReadAt == 0 {
		g.dev.ReadAt = host.Uptime()
	}
}

func (g *gpu) readModes() {
	h := g.handle
	pair(g, backend.MIGMode, backend.MIGModePending, "nvmlDeviceGetMigMode", h.GetMigMode)
	pair(g, backend.ECCMode, backend.ECCModePending, "nvmlDeviceGetEccMode", h.GetEccMode)
	scalar(g, backend.PersistenceMode, "nvmlDeviceGetPersistenceMode", h.GetPersistenceMode)
	scalar(g, backend.ComputeMode, "nvmlDeviceGetComputeMode", h.GetComputeMode)
}

func (g *gpu) readDevice() {
	h := g.handle
	if g.lacks(backend.Temperature) {
		// Tied to the temperature, since a back end that gave that has given these.
		g.dev.Serial = g.text("nvmlDeviceGetSerial", h.GetSerial)
		g.dev.VBIOS = g.text("nvmlDeviceGetVbiosVersion", h.GetVbiosVersion)
	}
	if g.has("nvmlDeviceGetTemperature") {
		scalarOf(g, backend.Temperature, "nvmlDeviceGetTemperature", h.GetTemperature, nvml.TEMPERATURE_GPU)
	}
	scalar(g, backend.Temperature, "nvmlDeviceGetTemperatureV", func() (int32, nvml.Return) {
		t, ret := h.GetTemperatureV().V1()
		return t.Temperature, ret
	})
	const threshold = "nvmlDeviceGetTemperatureThreshold"
	scalarOf(g, backend.SlowdownTemperature, threshold, h.GetTemperatureThreshold, nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)
	scalarOf(g, backend.ShutdownTemperature, threshold, h.GetTemperatureThreshold, nvml.TEMPERATURE_THRESHOLD_SHUTDOWN)
	scalar(g, backend.FanSpeed, "nvmlDeviceGetFanSpeed", h.GetFanSpeed)
	scalar(g, backend.Power, "nvmlDeviceGetPowerUsage", h.GetPowerUsage)
	scalar(g, backend.PowerLimit, "nvmlDeviceGetEnforcedPowerLimit", h.GetEnforcedPowerLimit)
	scalar(g, backend.PowerLimitDefault, "nvmlDeviceGetPowerManagementDefaultLimit", h.GetPowerManagementDefaultLimit)
	scalar(g, backend.EncoderUtilization, "nvmlDeviceGetEncoderUtilization", withoutPeriod(h.GetEncoderUtilization))
	scalar(g, backend.DecoderUtilization, "nvmlDeviceGetDecoderUtilization", withoutPeriod(h.GetDecoderUtilization))
	pair(g, backend.GPUUtilization, backend.MemoryUtilization, "nvmlDeviceGetUtilizationRates", func() (uint32, uint32, nvml.Return) {
		u, ret := h.GetUtilizationRates()
		return u.Gpu, u.Memory, ret
	})
	g.readAverage(backend.GPUUtilizationAverage, nvml.GPU_UTILIZATION_SAMPLES)
	g.readAverage(backend.PowerAverage, nvml.TOTAL_POWER_SAMPLES)
	if g.lacks(backend.MemoryTotal) {
		g.readMemory(h, &g.dev.Readings)
	}
}

func withoutPeriod(f func() (uint32, uint32, nvml.Return)) func() (uint32, nvml.Return) {
	return func() (uint32, nvml.Return) {
		value, _, ret := f()
		return value, ret
	}
}

// readMemory reads a GPU or MIG handle. Before driver 510, used includes reserved.
func (g *gpu) readMemory(h nvml.Device, into *backend.Readings) {
	m, status := get(g, "nvmlDeviceGetMemoryInfo_v2", h.GetMemoryInfo_v2)
	reserved := reading(m.Reserved, status)
	if status == backend.Unsupported {
		var old nvml.Memory
		old, status = get(g, "nvmlDeviceGetMemoryInfo", h.GetMemoryInfo)
		m = nvml.Memory_v2{Total: old.Total, Used: old.Used, Free: old.Free}
	}
	into.SetMemory(reading(m.Total, status), reading(m.Used, status), reading(m.Free, status), reserved)
	if status == backend.OK && (!into[backend.MemoryUsed].OK() || !into[backend.MemoryFree].OK() || into[backend.MemoryReserved].Status.Broken()) {
		g.noteFailure("nvmlDeviceGetMemoryInfo", nvml.SUCCESS)
	}
}

func (g *gpu) readClocks() {
	h := g.handle
	const current, highest = "nvmlDeviceGetClockInfo", "nvmlDeviceGetMaxClockInfo"
	scalarOf(g, backend.GraphicsClock, current, h.GetClockInfo, nvml.CLOCK_GRAPHICS)
	scalarOf(g, backend.SMClock, current, h.GetClockInfo, nvml.CLOCK_SM)
	scalarOf(g, backend.MemoryClock, current, h.GetClockInfo, nvml.CLOCK_MEM)
	scalarOf(g, backend.GraphicsClockMax, highest, h.GetMaxClockInfo, nvml.CLOCK_GRAPHICS)
	scalarOf(g, backend.SMClockMax, highest, h.GetMaxClockInfo, nvml.CLOCK_SM)
	scalarOf(g, backend.MemoryClockMax, highest, h.GetMaxClockInfo, nvml.CLOCK_MEM)
	scalar(g, backend.PerformanceState, "nvmlDeviceGetPerformanceState", h.GetPerformanceState)
	if g.has("nvmlDeviceGetCurrentClocksEventReasons") {
		scalar(g, backend.ClockEvents, "nvmlDeviceGetCurrentClocksEventReasons", h.GetCurrentClocksEventReasons)
	}
	scalar(g, backend.ClockEvents, "nvmlDeviceGetCurrentClocksThrottleReasons", h.GetCurrentClocksThrottleReasons)
}

func (g *gpu) readPCIe() {
	h := g.handle
	scalar(g, backend.PCIeGeneration, "nvmlDeviceGetCurrPcieLinkGeneration", h.GetCurrPcieLinkGeneration)
	scalar(g, backend.PCIeWidth, "nvmlDeviceGetCurrPcieLinkWidth", h.GetCurrPcieLinkWidth)
	scalar(g, backend.PCIeGenerationMax, "nvmlDeviceGetMaxPcieLinkGeneration", h.GetMaxPcieLinkGeneration)
	scalar(g, backend.PCIeWidthMax, "nvmlDeviceGetMaxPcieLinkWidth", h.GetMaxPcieLinkWidth)
	scalar(g, backend.PCIeReplays, "nvmlDeviceGetPcieReplayCounter", h.GetPcieReplayCounter)
}

func (g *gpu) readECC() {
	total := func(field backend.Field, kind nvml.MemoryErrorType, counter nvml.EccCounterType) {
		scalar(g, field, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) {
			return g.handle.GetTotalEccErrors(kind, counter)
		})
	}
	total(backend.ECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.AGGREGATE_ECC)
	total(backend.ECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC)
	total(backend.ECCVolatileCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC)
	total(backend.ECCVolatileUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)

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

func flag(set bool, status backend.Status) backend.Reading {
	if set {
		return reading(1, status)
	}
	return reading(0, status)
}
