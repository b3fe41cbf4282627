package collector

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

// accountsNeed is what the ledger needs from the driver to divide energy and time.
const accountsNeed = backend.NeedProcesses | backend.NeedSamples | backend.NeedEnergy | backend.NeedMIG

func joules(millijoules uint64) float64 { return float64(millijoules) / 1000 }

func energyCollector() Collector {
	energy := counter("my_gpu_process_energy_joules",
		"The process's part of the GPU's hardware energy counter. No GPU meters a process: while it is alone it gets the whole rise, "+
			"and on a shared GPU the rise is divided by utilization, or under MIG and MPS by slices and memory.", processLabels...)
	apportioned := counter("my_gpu_process_energy_apportioned_joules_total",
		"The part of my_gpu_process_energy_joules that was divided, not measured.", processLabels...)
	unattributed := counter("nvidia_energy_unattributed_joules_total", "Energy of the GPU that no process was credited with.", "minor")

	return Collector{
		Name: "energy", Help: "energy per process",
		Need:    accountsNeed,
		Sources: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromSavedState},
		others:  []*metric{energy, apportioned, unattributed},
		collect: func(v *fold.View, s *sink) {
			if v.Failed(observed.FromSavedState) {
				return
			}
			byMinor := map[string]uint64{} // a GPU may have the minor number of one that is gone
			for i := range v.Snapshot.Devices {
				dev := &v.Snapshot.Devices[i]
				s.noteBroken(energy, dev.Readings[backend.Energy].Status, dev.Minor)
				if meter := v.Ledger.Meters[dev.UUID]; meter.CounterAt > 0 {
					byMinor[dev.Minor] += meter.Unattributed
				}
			}
			for minor, millijoules := range byMinor {
				s.add(unattributed, joules(millijoules), minor)
			}
			processes, _ := v.Ledger.ProcessSeries()
			for _, p := range processes {
				if p.Metered {
					labels := energy.ofProcess(p.Process)
					s.put(energy, joules(p.Energy), labels)
					s.put(apportioned, joules(p.Apportioned), labels)
				}
			}
		},
	}
}
