package ledger

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// mpsServer is the name of nvidia-cuda-mps-server, as the kernel cuts it.
const mpsServer = "nvidia-cuda-mps"

type processKey struct {
	gpu string
	pid int
}

func completeLists(devices []backend.Device) map[string]bool {
	complete := map[string]bool{}
	for i := range devices {
		complete[devices[i].UUID] = devices[i].ProcessStatus == backend.OK
	}
	return complete
}

// track starts, continues and ends processes.
func (l *Ledger) track(in Input) {
	latest := make(map[processKey]int, len(l.Processes))
	live := 0
	for i := range l.Processes {
		p := &l.Processes[i]
		p.Now = Usage{}
		latest[processKey{p.GPU, p.PID}] = i
		if p.Live() {
			live++
		}
	}

	for i := range in.Devices {
		dev := &in.Devices[i]
		observe := observer(dev)
		for _, listed := range dev.Processes {
			id := in.Visible[listed.PID]
			at, ok := latest[processKey{dev.UUID, listed.PID}]
			ok = ok && l.Processes[at].is(id)
			if !ok || !l.Processes[at].Live() {
				if live >= MaxTracked {
					l.Untracked++
					l.markGaps(dev.UUID)
					continue
				}
				live++
			}
			if !ok {
				at = len(l.Processes)
				l.Processes = append(l.Processes, Process{GPU: dev.UUID, Index: dev.Index, PID: listed.PID, Held: -1})
			}
			p := &l.Processes[at]
			if id.Visible {
				p.Identity = id
			}
			observe(p, listed)
		}
	}

	complete := completeLists(in.Devices)
	for i := range l.Processes {
		p := &l.Processes[i]
		if !p.Live() || p.Now.Listed {
			continue
		}
		if id := in.Visible[p.PID]; complete[p.GPU] || !id.Visible || !p.is(id) {
			p.EndedAt, p.AtBaseline, p.Timed = max(in.Now, 1), false, false
		}
	}
}

// is reports whether a PID with this identity is still the process. One that /proc does
// not show keeps the identity that it had.
func (p *Process) is(id observed.Identity) bool {
	if !id.Visible {
		return true
	}
	if !p.Visible {
		return p.Live()
	}
	return p.Start == id.Start
}

// observer returns a function that notes what the driver said of a process on the GPU.
func observer(dev *backend.Device) func(*Process, backend.Process) {
	samples := make(map[int]backend.Sample, len(dev.Samples))
	for _, s := range dev.Samples {
		samples[s.PID] = s
	}
	mps := slices.ContainsFunc(dev.Processes, func(p backend.Process) bool { return p.MPSClient })

	return func(p *Process, listed backend.Process) {
		p.EndedAt, p.InInterval = 0, true
		p.Now = Usage{Listed: true, Process: listed}
		if listed.Memory.OK() {
			p.Held = int64(listed.Memory.Value)
		}
		// The samples of MPS clients carry the server's PID, so the server is blind too.
		maybeServer := mps && (p.Name == mpsServer || !p.Visible)
		p.Blind = dev.MIG() || len(listed.Placements) > 0 || listed.MPSClient || maybeServer
		if dev.SampleStatus == backend.OK && !p.Blind {
			p.Now.SM, p.Now.Bandwidth = backend.Value(samples[p.PID].SM), backend.Value(samples[p.PID].Memory)
		}
	}
}

func (l *Ledger) markGaps(gpu string) {
	m := l.Meters[gpu]
	m.Gaps = true
	l.Meters[gpu] = m
}

// expire drops the ended processes that are past the retention, have a successor with the
// same labels, or would get no series. The newest are kept.
func (l *Ledger) expire(now, retention time.Duration) {
	type labels struct {
		processKey
		name, pod, namespace, container, podUID, containerID string
	}
	labelsOf := func(p *Process) labels {
		return labels{processKey{p.GPU, p.PID}, p.Name, p.Pod, p.Namespace, p.Container, p.PodUID, p.ContainerID}
	}
	var ended []*Process
	for i := range l.Processes {
		if p := &l.Processes[i]; !p.Live() {
			p.EndedAt = min(p.EndedAt, max(now, 1))
			ended = append(ended, p)
		}
	}
	if len(ended) == 0 {
		return
	}
	newest := make(map[labels]*Process, len(l.Processes))
	for i := range l.Processes {
		newest[labelsOf(&l.Processes[i])] = &l.Processes[i]
	}

	room := MaxSeries - (len(l.Processes) - len(ended))
	slices.SortStableFunc(ended, func(a, b *Process) int { return cmp.Compare(b.EndedAt, a.EndedAt) })
	for _, p := range ended {
		if now-p.EndedAt < retention && newest[labelsOf(p)] == p && room > 0 {
			room--
			continue
		}
		if p.InInterval {
			l.markGaps(p.GPU)
		}
		p.GPU = ""
	}
	l.Processes = slices.DeleteFunc(l.Processes, func(p Process) bool { return p.GPU == "" })
}
