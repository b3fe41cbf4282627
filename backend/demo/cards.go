package demo

import (
	"maps"
	"math"

	"gpu-textfile-collector/backend"
)

// A card is the make of one simulated GPU. A zero stands for something that it lacks.
type card struct {
	name, uuid, bus      string
	mebibytes            float64
	idleWatts, maxWatts  float64
	mhz, memoryMHz, pcie float64
	links                int
	dataCentre, fan      bool
	instances            []backend.Instance
}

func cards() []card {
	const id = "de300000-0000-4000-8000-0000000000"
	return []card{
		{name: "NVIDIA H100 NVL (demo)", uuid: "GPU-" + id + "00", bus: "00000000:1B:00.0",
			mebibytes: 95830, idleWatts: 60, maxWatts: 400, mhz: 1785, memoryMHz: 2619, pcie: 5, links: 4, dataCentre: true},
		{name: "NVIDIA L40S (demo)", uuid: "GPU-" + id + "01", bus: "00000000:43:00.0",
			mebibytes: 46068, idleWatts: 35, maxWatts: 350, mhz: 2520, memoryMHz: 9001, pcie: 4, dataCentre: true},
		{name: "NVIDIA GeForce RTX 2080 SUPER (demo)", uuid: "GPU-" + id + "02", bus: "00000000:61:00.0",
			mebibytes: 8192, idleWatts: 15, maxWatts: 250, mhz: 2145, memoryMHz: 7751, pcie: 3, fan: true},
		{name: "NVIDIA H200 (demo)", uuid: "GPU-" + id + "03", bus: "00000000:83:00.0",
			mebibytes: 143771, idleWatts: 80, maxWatts: 700, mhz: 1980, memoryMHz: 3201, pcie: 5, links: 2, dataCentre: true,
			instances: []backend.Instance{
				{ID: 1, Profile: "3g.71gb", Slices: 3, UUIDs: backend.MIGUUIDs{"MIG-" + id + "31"}},
				{ID: 2, Profile: "2g.35gb", Slices: 2, UUIDs: backend.MIGUUIDs{"MIG-" + id + "32"}},
				{ID: 3, Profile: "2g.35gb", Slices: 2, UUIDs: backend.MIGUUIDs{"MIG-" + id + "33"}},
			}},
	}
}

type values map[backend.Field]float64

// values returns what the card reads at t seconds, under a load, after that much work.
func (c *card) values(t, load, work float64) values {
	span := c.maxWatts - c.idleWatts
	power := 1000 * (c.idleWatts + span*load)
	clock := c.mhz * (0.8 + 0.2*load)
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
		backend.SRAMThresholdExceeded: 0, backend.MemoryUnrepairable: 0, backend.ChannelRepairPending: 0, backend.TPCRepairPending: 0,
		backend.BanksWithoutSpareRows: 0, backend.InforomCorrupt: 0, backend.ThermalMargin: 52 - 40*load,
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
		backend.FP64Activity: of(0.05), backend.FP32Activity: of(0.2), backend.FP16Activity: of(0.1),
		backend.ProfiledTransmit: of(90) * 1e6, backend.ProfiledReceive: of(800) * 1e6,
	}
}
