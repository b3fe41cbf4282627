package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

func (g *gpu) readEnergy() {
	if g.lacks(backend.Energy) || g.dev.ReadAt == 0 {
		scalar(g, backend.Energy, "nvmlDeviceGetTotalEnergyConsumption", g.handle.GetTotalEnergyConsumption)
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
	if g.req.Need.Any(backend.NeedDevice) {
		g.fillText(&g.dev.Serial, "nvmlDeviceGetSerial", h.GetSerial)
		g.fillText(&g.dev.VBIOS, "nvmlDeviceGetVbiosVersion", h.GetVbiosVersion)
	}
	if g.has("nvmlDeviceGetTemperature") {
		scalarOf(g, backend.Temperature, "nvmlDeviceGetTemperature", h.GetTemperature, nvml.TEMPERATURE_GPU)
	}
	scalar(g, backend.Temperature, "nvmlDeviceGetTemperatureV", func() (int32, nvml.Return) {
		t, ret := h.GetTemperatureV().V1()
		return t.Temperature, ret
	})
	scalar(g, backend.ThermalMargin, "nvmlDeviceGetMarginTemperature", func() (int32, nvml.Return) {
		margin, ret := h.GetMarginTemperature()
		return margin.MarginTemperature, ret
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
	possible := into[backend.MemoryUsed].OK() && into[backend.MemoryFree].OK() && !into[backend.MemoryReserved].Status.Broken()
	if status == backend.OK && !possible {
		g.noteFailure("nvmlDeviceGetMemoryInfo", nvml.SUCCESS)
	}
}

func (g *gpu) readClocks() {
	h := g.handle
	const current = "nvmlDeviceGetClockInfo"
	const highest = "nvmlDeviceGetMaxClockInfo"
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

func (g *gpu) readExtras() {
	h := g.handle
	scalar(g, backend.PowerLimitRequested, "nvmlDeviceGetPowerManagementLimit", h.GetPowerManagementLimit)
	pair(g, backend.PowerLimitMin, backend.PowerLimitMax, "nvmlDeviceGetPowerManagementLimitConstraints", h.GetPowerManagementLimitConstraints)
	scalarOf(g, backend.VideoClock, "nvmlDeviceGetClockInfo", h.GetClockInfo, nvml.CLOCK_VIDEO)
	pair(g, backend.BAR1Total, backend.BAR1Used, "nvmlDeviceGetBAR1MemoryInfo", func() (uint64, uint64, nvml.Return) {
		bar1, ret := h.GetBAR1MemoryInfo()
		return bar1.Bar1Total, bar1.Bar1Used, ret
	})
}

func (g *gpu) readPCIe() {
	h := g.handle
	scalar(g, backend.PCIeGeneration, "nvmlDeviceGetCurrPcieLinkGeneration", h.GetCurrPcieLinkGeneration)
	scalar(g, backend.PCIeWidth, "nvmlDeviceGetCurrPcieLinkWidth", h.GetCurrPcieLinkWidth)
	scalar(g, backend.PCIeGenerationMax, "nvmlDeviceGetMaxPcieLinkGeneration", h.GetMaxPcieLinkGeneration)
	scalar(g, backend.PCIeWidthMax, "nvmlDeviceGetMaxPcieLinkWidth", h.GetMaxPcieLinkWidth)
	scalar(g, backend.PCIeReplays, "nvmlDeviceGetPcieReplayCounter", h.GetPcieReplayCounter)
	// Each of these blocks for 20 ms.
	scalarOf(g, backend.PCIeTransmit, "nvmlDeviceGetPcieThroughput", h.GetPcieThroughput, nvml.PCIE_UTIL_TX_BYTES)
	scalarOf(g, backend.PCIeReceive, "nvmlDeviceGetPcieThroughput", h.GetPcieThroughput, nvml.PCIE_UTIL_RX_BYTES)
}
