package ledger

import (
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func completeLists(devices []backend.Device) map[string]bool {
	complete := map[string]bool{}
	for i := range devices {
		complete[devices[i].UUID] = devices[i].ProcessStatus == backend.OK
	}
	return complete
}

// track starts, continues and ends processes.
func (l *Ledger) track(in *Input) {
	type key struct {
		gpu string
		pid int
	}
	latest := make(map[key]int, len(l.Processes))
	live, now := 0, max(in.Now, 1)
	for i := range l.Processes {
		p := &l.Processes[i]
		p.Now = Usage{}
		latest[key{p.GPU, p.PID}] = i
		if p.Live() {
			live++
		}
	}

	for i := range in.Devices {
		dev := &in.Devices[i]
		l.noteSamples(dev)
		observe := observer(dev, in.sampled(dev))
		for _, listed := range dev.Processes {
			id := in.Visible[listed.PID]
			at, ok := latest[key{dev.UUID, listed.PID}]
			ok = ok && l.Processes[at].is(&id)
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
				l.Processes = append(l.Processes, Process{GPU: dev.UUID, Index: dev.Index, PID: listed.PID, Identity: id, LastMemory: -1})
			}
			p := &l.Processes[at]
			if !ok && p.lacksName() {
				p.Backlog.Since = now
			}
			p.rename(&id)
			observe(p, listed)
		}
	}

	complete := completeLists(in.Devices)
	for i := range l.Processes {
		p := &l.Processes[i]
		if !p.Live() || p.Now.Listed {
			continue
		}
		if id := in.Visible[p.PID]; complete[p.GPU] || !id.Visible || !p.is(&id) {
			p.EndedAt, p.AtBaseline = now, false
		} else {
			p.rename(&id)
		}
	}
}

// rename takes over what /proc showed. New labels make a new series, which must not bring
// along the joules that the old one has published.
func (p *Process) rename(id *observed.Identity) {
	if !id.Visible {
		return
	}
	if !sameNames(&p.Identity, id) {
		p.Energy, p.Apportioned = 0, 0
	}
	p.Identity = *id
}

// observer returns a function that notes what the driver said of a process on the GPU.
func observer(dev *backend.Device, sampled bool) func(*Process, backend.Process) {
	samples := make(map[int]*backend.Sample, len(dev.Samples))
	for i := range dev.Samples {
		samples[dev.Samples[i].PID] = &dev.Samples[i]
	}
	mig := partitioned(dev)
	mps := slices.ContainsFunc(dev.Processes, func(p backend.Process) bool { return p.MPSClient })

	return func(p *Process, listed backend.Process) {
		if !mig {
			listed.Placements = nil
		}
		p.InLastList = p.InLastList && p.Live()
		p.EndedAt, p.InInterval = 0, true
		p.Now = Usage{Listed: true, Process: listed}
		if listed.Memory.OK() {
			p.LastMemory = int64(listed.Memory.Value)
		}
		p.MPSClient, p.Instances = listed.MPSClient, instances(dev, listed.Placements, p.Instances)
		p.Unsampled = mig || p.MPSClient || (mps && p.maybeMPSServer())
		if !sampled || p.Unsampled {
			return
		}
		p.Now.SM, p.Now.Bandwidth = backend.Value(0), backend.Value(0)
		if s := samples[p.PID]; s != nil {
			p.Now.SM.Value, p.Now.Bandwidth.Value = s.SM, s.Memory
		}
	}
}

// partitioned goes by the MIG mode: some drivers give an instance id without MIG. Only where
// the mode cannot be read do the ids decide.
func partitioned(dev *backend.Device) bool {
	placed := func(p backend.Process) bool { return len(p.Placements) > 0 }
	return dev.MIG() || (dev.Readings[backend.MIGMode].Status.Broken() && slices.ContainsFunc(dev.Processes, placed))
}

// instances returns the GPU instances of the placements. One whose size the driver does not
// give now keeps the size that was known.
func instances(dev *backend.Device, placements []backend.Placement, known []Instance) (on []Instance) {
	for _, at := range placements {
		instance := Instance{ID: strconv.Itoa(at.GPUInstance)}
		same := func(other Instance) bool { return other.ID == instance.ID }
		if slices.ContainsFunc(on, same) {
			continue
		}
		if read := readInstance(dev, instance.ID); read != nil && read.Slices > 0 && dev.Slices > 0 {
			instance.Ratio = min(float64(read.Slices)/float64(dev.Slices), 1)
		} else if i := slices.IndexFunc(known, same); i >= 0 {
			instance = known[i]
		}
		on = append(on, instance)
	}
	return on
}

func readInstance(dev *backend.Device, id string) *backend.Instance {
	for i := range dev.Instances {
		if strconv.Itoa(dev.Instances[i].ID) == id {
			return &dev.Instances[i]
		}
	}
	return nil
}
