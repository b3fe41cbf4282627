package collector

import (
	"iter"
	"maps"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

func deviceCollector() Collector {
	driverInfo := gauge("nvidia_driver_info", "The version of the driver.", "version")
	cudaInfo := gauge("nvidia_cuda_info", "The newest CUDA version that the driver supports.", "version")
	count := gauge("nvidia_device_count", "The number of GPUs that the driver counts.")
	info := gauge("nvidia_info", "The identity of a GPU. It joins minor to index and uuid.", "index", "minor", "uuid", "name")
	board := gauge("nvidia_board_info", "The place and make of a GPU, also of one that is down. A label is empty if the card does not say.",
		"minor", "pci_bus_id", "serial", "vbios_version")
	threshold := gauge("nvidia_temperature_threshold_celsius", "The temperature at which the GPU slows down or shuts down.", "minor", "threshold")

	return Collector{
		Name: "device", Help: "identity, temperature, memory, utilization, power and energy",
		Need:    backend.NeedDevice | backend.NeedMemory,
		Sources: observed.Sources{observed.FromDriver},
		others:  []*metric{driverInfo, cudaInfo, count, info, board},
		rows: []row{
			classic(backend.Temperature, "nvidia_temperatures", "GPU temperature in degrees Celsius."),
			gaugeRow(backend.MemoryTemperature, "nvidia_memory_temperature_celsius", "Memory temperature."),
			{field: backend.SlowdownTemperature, metric: threshold, label: "slowdown"},
			{field: backend.ShutdownTemperature, metric: threshold, label: "shutdown"},
			gaugeRow(backend.ThermalMargin, "nvidia_thermal_margin_celsius", "How much hotter the GPU can get before it slows down."),
			classic(backend.FanSpeed, "nvidia_fanspeed", "Target fan speed in percent. It can exceed 100."),
			classic(backend.MemoryTotal, "nvidia_memory_total", "Installed memory in bytes."),
			classic(backend.MemoryUsed, "nvidia_memory_used", "Allocated memory in bytes. From driver 510 it leaves out reserved memory, as nvidia-smi does."),
			gaugeRow(backend.MemoryFree, "nvidia_memory_free_bytes", "Memory that can still be allocated."),
			gaugeRow(backend.MemoryReserved, "nvidia_memory_reserved_bytes", "Memory that the driver and firmware keep."),
			classic(backend.MemoryUtilization, "nvidia_utilization_memory", "Percent of the last sample period in which memory was read or written."),
			classic(backend.GPUUtilization, "nvidia_utilization_gpu", "Percent of the last sample period in which a kernel ran."),
			classic(backend.GPUUtilizationAverage, "nvidia_utilization_gpu_average", "Mean of the driver's GPU utilization samples of the last 10 s, in percent."),
			classic(backend.EncoderUtilization, "nvidia_encoder_utilization", "Video encoder utilization in percent."),
			classic(backend.DecoderUtilization, "nvidia_decoder_utilization", "Video decoder utilization in percent."),
			classic(backend.Power, "nvidia_power_usage", "Power draw in milliwatts."),
			classic(backend.PowerAverage, "nvidia_power_usage_average",
				"Mean power in milliwatts: from the energy counter over about 10 s, else from the driver's samples."),
			classic(backend.PowerLimit, "nvidia_power_limit_milliwatts", "The power limit in force."),
			classic(backend.PowerLimitDefault, "nvidia_power_limit_default_milliwatts", "The card's default power limit."),
			{field: backend.Energy, per: 1000, metric: counter("nvidia_energy_joules_total", "The GPU's hardware energy counter, since the driver was loaded.", "minor")},
			gaugeRow(backend.PersistenceMode, "nvidia_persistence_mode_enabled", "Whether the driver keeps the GPU initialized without a client."),
			gaugeRow(backend.ComputeMode, "nvidia_compute_mode", "0 shared, 1 exclusive to a thread, 2 prohibited, 3 exclusive to a process."),
			gaugeRow(backend.RecoveryAction, "nvidia_recovery_action",
				"What the driver asks for: 0 nothing, 1 reset, 2 reboot, 3 drain peer-to-peer, 4 drain and reset, 5 IMEX recovery, 6 bus reset, 7 system reboot."),
		},
		collect: func(v *fold.View, s *sink) {
			for dev := range withOwnMinor(v) {
				s.add(board, 1, dev.Minor, dev.PCIBusID, dev.Serial, dev.VBIOS)
			}
			if v.Snapshot.Fault != nil {
				return
			}
			driver := v.Snapshot.Driver
			s.add(count, float64(driver.Count))
			if driver.Version != "" {
				s.add(driverInfo, 1, driver.Version)
			} else {
				s.noteBroken(driverInfo, backend.Failed, "")
			}
			if driver.CUDAVersion != "" {
				s.add(cudaInfo, 1, driver.CUDAVersion)
			}
			for dev := range v.Up {
				s.add(info, 1, strconv.Itoa(dev.Index), dev.Minor, dev.UUID, dev.Name)
			}
		},
	}
}

// withOwnMinor yields one GPU for each minor number. One that is up wins over one that has gone.
func withOwnMinor(v *fold.View) iter.Seq[*backend.Device] {
	byMinor := map[string]*backend.Device{}
	for i := range v.Snapshot.Devices {
		if dev := &v.Snapshot.Devices[i]; dev.Minor != "" && (dev.Up() || byMinor[dev.Minor] == nil) {
			byMinor[dev.Minor] = dev
		}
	}
	return maps.Values(byMinor)
}
