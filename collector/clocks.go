package collector

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

// clockEvents names the bits of backend.ClockEvents, from the lowest.
var clockEvents = []string{
	"gpu_idle", "applications_clocks_setting", "sw_power_cap", "hw_slowdown", "sync_boost",
	"sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "display_clock_setting",
	"board_limit", "reliability",
}

// commonClockEvents is how many of the bits every driver has. A 0 in the others may mean nothing.
const commonClockEvents = 9

func clocksCollector() Collector {
	active := gauge("nvidia_clock_event_active",
		"Whether the reason is holding the clocks down. board_limit and reliability appear only while they are.", "minor", "reason")
	seconds := counter("nvidia_clock_event_seconds_total", "Time for which the reason has held the clocks down.", "minor", "reason")
	timeRow := func(field backend.Field, reason string) row {
		return row{field: field, metric: seconds, per: 1e9, label: reason}
	}

	return Collector{
		Name: "clocks", Help: "clock speeds, performance state and slowdowns",
		Need:    backend.NeedClocks,
		Sources: observed.Sources{observed.FromDriver},
		others:  []*metric{active},
		rows: []row{
			classic(backend.GraphicsClock, "nvidia_clock_graphics_mhz", "Graphics clock."),
			classic(backend.SMClock, "nvidia_clock_sm_mhz", "SM clock."),
			classic(backend.MemoryClock, "nvidia_clock_memory_mhz", "Memory clock."),
			classic(backend.GraphicsClockMax, "nvidia_clock_graphics_max_mhz", "Highest graphics clock."),
			classic(backend.SMClockMax, "nvidia_clock_sm_max_mhz", "Highest SM clock."),
			classic(backend.MemoryClockMax, "nvidia_clock_memory_max_mhz", "Highest memory clock."),
			classic(backend.PerformanceState, "nvidia_performance_state", "P-state, from 0 (fastest) to 15."),
			timeRow(backend.PowerCapTime, "sw_power_cap"),
			timeRow(backend.ThermalTime, "thermal"),
			timeRow(backend.SyncBoostTime, "sync_boost"),
			timeRow(backend.BoardLimitTime, "board_limit"),
			timeRow(backend.LowUtilizationTime, "low_utilization"),
			timeRow(backend.ReliabilityTime, "reliability"),
			timeRow(backend.SoftwareThermalTime, "sw_thermal_slowdown"),
			timeRow(backend.HardwareThermalTime, "hw_thermal_slowdown"),
			timeRow(backend.PowerBrakeTime, "hw_power_brake_slowdown"),
		},
		collect: func(v *fold.View, s *sink) {
			for dev := range v.Up {
				mask := dev.Readings[backend.ClockEvents]
				s.noteBroken(active, mask.Status, dev.Minor)
				if !mask.OK() {
					continue
				}
				for bit, reason := range clockEvents {
					set := uint64(mask.Value)&(1<<bit) != 0
					if set || bit < commonClockEvents {
						s.add(active, truth(set), dev.Minor, reason)
					}
				}
			}
		},
	}
}
