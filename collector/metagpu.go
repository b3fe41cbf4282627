package collector

import (
	"math"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// metagpu holds the metrics of the metagpu device plugin's exporter, and follows its
// arithmetic: whole MiB, whole percent, and division that truncates.
type metagpu struct {
	total, free, used, shares, shareSize *metric

	utilization, memory, requests *metric
	allowedGPU, allowedMemory     *metric
	currentGPU, currentMemory     *metric
}

func metagpuCollector() Collector {
	device := func(name, help string) *metric {
		return gauge("metagpu_device_"+name, help, "device_index", "device_uuid")
	}
	process := func(name, help string) *metric {
		return gauge("metagpu_process_"+name, help, "pid", "cmdline", "pod_name", "pod_namespace", "user", "uuid")
	}
	m := metagpu{
		total:     device("memory_total", "Installed memory in MiB."),
		free:      device("memory_free", "Free memory in MiB."),
		used:      device("memory_used", "Used memory in MiB, reserved memory included."),
		shares:    device("shares", "The number of shares that the GPU is cut into."),
		shareSize: device("memory_share_size", "MiB per share: total / shares."),

		utilization:   process("gpu_utilization", "The process's SM utilization in the last interval, in percent."),
		memory:        process("memory_usage", "GPU memory that the process holds, in MiB."),
		requests:      process("metagpu_requests", "Shares of this GPU that the process's container holds."),
		allowedGPU:    process("max_allowed_metagpu_gpu_utilization", "Percent of the GPU that the shares stand for: (100 / shares) * requests."),
		allowedMemory: process("max_allowed_metagpu_memory", "MiB that the shares stand for: requests * share size."),
		currentGPU:    process("metagpu_current_gpu_utilization", "Utilization in percent of what is allowed."),
		currentMemory: process("metagpu_current_memory_utilization", "Memory in percent of what is allowed."),
	}
	return Collector{
		Name: "metagpu", Help: "GPU shares from kubelet's device checkpoint; silent where no GPU is shared",
		Need:    backend.NeedMemory | backend.NeedProcesses | backend.NeedSamples,
		Sources: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromCheckpoint},
		others: []*metric{
			m.total, m.free, m.used, m.shares, m.shareSize,
			m.utilization, m.memory, m.requests, m.allowedGPU, m.allowedMemory, m.currentGPU, m.currentMemory,
		},
		collect: m.collect,
	}
}

func (m *metagpu) collect(v *fold.View, s *sink) {
	processes, _ := v.Ledger.Series()
	for dev := range v.Up {
		shares := v.Shares.Count(dev.Identity, v.DefaultShares)
		if shares == 0 {
			continue
		}
		used := dev.Readings[backend.MemoryUsed]
		reserved := dev.Readings[backend.MemoryReserved]
		used.Value += reserved.Value
		if reserved.Status.Broken() {
			used = reserved
		}
		total := mebibytes(dev.Readings[backend.MemoryTotal])
		shareSize := quotient(total, backend.Value(float64(shares)))

		labels := m.total.with(strconv.Itoa(dev.Index), dev.UUID)
		s.putReading(m.total, total, dev.Minor, labels)
		s.putReading(m.free, mebibytes(dev.Readings[backend.MemoryFree]), dev.Minor, labels)
		s.putReading(m.used, mebibytes(used), dev.Minor, labels)
		s.putValue(m.shareSize, shareSize, labels)
		s.put(m.shares, float64(shares), labels)
		for _, p := range processes {
			if p.GPU == dev.UUID && p.Now.Compute {
				m.collectProcess(s, p, requests(v, dev, p), shares, shareSize)
			}
		}
	}
}

// requests returns how many shares a process's container holds. It is 0 outside Kubernetes, and
// absent if kubelet's grant is unknown.
func requests(v *fold.View, dev *backend.Device, p *ledger.Process) backend.Reading {
	if p.Kind != "" && p.Kind != model.KindPod {
		return backend.Value(0)
	}
	if count, known := v.Shares.Granted(dev.Identity, p.PodUID, p.Container); known {
		return backend.Value(float64(count))
	}
	return backend.Reading{}
}

func (m *metagpu) collectProcess(s *sink, p *ledger.Process, requests backend.Reading, shares int, shareSize backend.Reading) {
	labels := m.requests.with(strconv.Itoa(p.PID), p.Cmdline, p.Pod, p.Namespace, p.User, p.GPU)
	utilization := quotient(p.Now.SM, backend.Value(1)) // in whole percent
	memory := mebibytes(p.Now.Memory)
	allowedGPU := requests.Times(float64(100 / shares))
	var allowedMemory backend.Reading
	if shareSize.OK() {
		allowedMemory = requests.Times(shareSize.Value)
	}
	s.putValue(m.utilization, utilization, labels)
	s.putValue(m.memory, memory, labels)
	s.putValue(m.requests, requests, labels)
	s.putValue(m.allowedGPU, allowedGPU, labels)
	s.putValue(m.allowedMemory, allowedMemory, labels)
	s.putValue(m.currentGPU, quotient(utilization.Times(100), allowedGPU), labels)
	s.putValue(m.currentMemory, quotient(memory.Times(100), allowedMemory), labels)
}

// quotient returns a / b without its fraction. It is absent if a or b is absent, or if b is 0.
func quotient(a, b backend.Reading) backend.Reading {
	if !b.OK() || b.Value == 0 {
		return backend.Reading{}
	}
	a.Value = math.Trunc(a.Value / b.Value)
	return a
}

func mebibytes(bytes backend.Reading) backend.Reading { return quotient(bytes, backend.Value(1<<20)) }
