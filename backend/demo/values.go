package demo

import (
	"maps"
	"math"

	"gpu-textfile-collector/backend"
)

type values map[backend.Field]float64

// values returns what the card reads at t seconds, under a load, after that much work.
func (c *card) values(t, load, work float64) values {
	span := c.maxWatts - c.idleWatts
	power, clock := 1000*(c.idleWatts+span*load), c.mhz*(0.8+0.2*load)
	v := values{
		backend.Temperature: 35 + 40*load, backend.SlowdownTemperature: 92, backend.ShutdownTemperature: 95,
		backend.MemoryTotal: c.mebibytes * mebibyte, backend.MemoryReserved: 480 * mebibyte,
		backend.Power: power, backend.PowerAverage: power, backend.Energy: 1000 * (c.idleWatts*t + span*work),
		backend.PowerLimit: 1000 * c.maxWatts, backend.PowerLimitDefault: 1000 * c.maxWatts,
		backend.PersistenceMode: 1, backend.ComputeMode: 0, backend.RecoveryAction: 0,

		backend.GraphicsClock: clock, backend.SMClock: clock, backend.MemoryClock: c.memoryMHz,
		backend.GraphicsClockMax: c.mhz, backend.SMClockMax: c.mhz, backend.MemoryClockMax: c.memoryMHz,
		backend.PerformanceState: 0, backend.ClockEvents: 0, backend.PowerCapTime: work * 2e7, backend.ThermalTime: 0,

		backend.PCIeGeneration: c.pcie, backend.PCIeGenerationMax: c.pcie, backend.PCIeWidth: 16, backend.PCIeWidthMax: 16,
		backend.PCIeTransmit: 90e3 * load, backend.PCIeReceive: 800e3 * load, backend.PCIeReplays: 0,
	}
	add := func(has bool, more values) {
		if has {
			maps.Copy(v, more)
		}
	}
	whole := len(c.instances) == 0
	add(c.fan, values{backend.FanSpeed: 30 + 40*load})
	add(c.links > 0, values{backend.FabricState: 3, backend.MIGMode: 0, backend.MIGModePending: 0, backend.MemoryTemperature: 33 + 35*load})
	add(!whole, values{backend.MIGMode: 1, backend.MIGModePending: 1})
	add(whole, values{
		backend.GPUUtilization: 100 * load, backend.GPUUtilizationAverage: 100 * load, backend.MemoryUtilization: 40 * load,
		backend.EncoderUtilization: 0, backend.DecoderUtilization: 0,
	})
	add(c.dataCentre, values{
		backend.ECCMode: 1, backend.ECCModePending: 1, backend.ECCCorrected: 12, backend.ECCUncorrected: 0,
		backend.ECCVolatileCorrected: 1, backend.ECCVolatileUncorrected: 0,
	})
	add(c.dataCentre && whole, values{
		backend.RemappedCorrectable: 1, backend.RemappedUncorrectable: 0, backend.RemapPending: 0, backend.RemapFailed: 0,
	})
	for f, value := range v {
		v[f] = math.Round(value)
	}
	add(c.links > 0 && whole, activity(load))
	return v
}

func activity(load float64) values {
	of := func(share float64) float64 { return math.Round(1000*load*share) / 1000 }
	return values{
		backend.GraphicsActivity: of(1), backend.SMActivity: of(0.9), backend.SMOccupancy: of(0.4),
		backend.TensorActivity: of(0.6), backend.MemoryActivity: of(0.4),
	}
}
