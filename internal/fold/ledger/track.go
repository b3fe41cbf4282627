package ledger

import (
	"slices"
	"strconv"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// completeLists reports, by UUID, whether each GPU's process list was read.
func completeLists(devices []backend.Device) map[string]bool {
	complete := map[string]bool{}
	for i := range devices {
		complete[devices[i].UUID] = devices[i].ProcessStatus == backend.OK
	}
	return complete
}

type pidOnGPU struct {
	gpu string
	pid int
}

// A tracker matches the driver's process lists with the ledger's processes.
type tracker struct {
	*Ledger
	now time.Duration
	// latest has the index into Processes of the last process that had each PID.
	latest map[pidOnGPU]int
	live   int
}

// track adds new processes, updates those that still run, and marks the others as ended.
func (l *Ledger) track(in *Input) {
	t := tracker{Ledger: l, now: nonZero(in.Now), latest: make(map[pidOnGPU]int, len(l.Processes))}
	for i := range l.Processes {
		p := &l.Processes[i]
		p.Now = Usage{}
		t.latest[pidOnGPU{p.GPU, p.PID}] = i
		if p.Live() {
			t.live++
		}
	}

	for i := range in.Devices {
		dev := &in.Devices[i]
		l.markSampled(dev)
		list := newProcessList(dev, in.hasSamples(dev))
		for _, listed := range dev.Processes {
			id := in.Visible[listed.PID]
			p := t.findOrAdd(dev, listed.PID, &id)
			if p == nil {
				l.countUntracked(dev.UUID)
				continue
			}
			p.setIdentity(&id)
			list.update(p, listed)
		}
	}
	t.endUnlisted(in)
}

// findOrAdd returns the process for a listed PID, or nil if that would exceed MaxTracked.
func (t *tracker) findOrAdd(dev *backend.Device, pid int, id *observed.Identity) *Process {
	index, seen := t.latest[pidOnGPU{dev.UUID, pid}]
	known := seen && t.Processes[index].isSame(id)
	if known && t.Processes[index].Live() {
		return &t.Processes[index]
	}
	if t.live >= MaxTracked {
		return nil
	}
	t.live++
	if known {
		return &t.Processes[index] // it left the GPU and came back
	}
	p := Process{GPU: dev.UUID, Index: dev.Index, PID: pid, Identity: *id, LastMemory: unknownMemory}
	if p.lacksName() {
		p.Backlog.Since = t.now
	}
	t.Processes = append(t.Processes, p)
	return &t.Processes[len(t.Processes)-1]
}

// endUnlisted ends the processes that the driver no longer lists. While a GPU's list cannot be
// read, its processes stay live for as long as /proc shows them.
func (t *tracker) endUnlisted(in *Input) {
	complete := completeLists(in.Devices)
	for i := range t.Processes {
		p := &t.Processes[i]
		if !p.Live() || p.Now.Listed {
			continue
		}
		id := in.Visible[p.PID]
		stillInProc := id.Visible && p.isSame(&id)
		if stillInProc && !complete[p.GPU] {
			p.setIdentity(&id)
			continue
		}
		p.EndedAt = t.now
		p.AtBaseline = false
	}
}

// setIdentity stores what /proc showed. New labels make a new series, which starts from 0: the
// energy so far was published under the old labels.
func (p *Process) setIdentity(id *observed.Identity) {
	if !id.Visible {
		return
	}
	if !sameLabels(&p.Identity, id) {
		p.Energy = 0
		p.Apportioned = 0
	}
	p.Identity = *id
}

// A processList is what the driver reported about the processes on one GPU.
type processList struct {
	dev        *backend.Device
	hasSamples bool
	samples    map[int]*backend.Sample // by PID
	mig        bool
	mps        bool
}

func newProcessList(dev *backend.Device, hasSamples bool) processList {
	samples := make(map[int]*backend.Sample, len(dev.Samples))
	for i := range dev.Samples {
		samples[dev.Samples[i].PID] = &dev.Samples[i]
	}
	return processList{
		dev:        dev,
		hasSamples: hasSamples,
		samples:    samples,
		mig:        partitioned(dev),
		mps:        slices.ContainsFunc(dev.Processes, func(p backend.Process) bool { return p.MPSClient }),
	}
}

// update stores in p what the driver reported for it.
func (list processList) update(p *Process, listed backend.Process) {
	if !list.mig {
		listed.Placements = nil
	}
	if !p.Live() {
		p.InLastList = false
	}
	p.EndedAt = 0
	p.InInterval = true
	p.Now = Usage{Listed: true, Process: listed}
	if listed.Memory.OK() {
		p.LastMemory = int64(listed.Memory.Value)
	}
	p.MPSClient = listed.MPSClient
	p.Instances = instances(list.dev, listed.Placements, p.Instances)
	p.Unsampled = list.mig || p.MPSClient || (list.mps && p.maybeMPSServer())
	if !list.hasSamples || p.Unsampled {
		return
	}

	// The driver gives no sample for an idle process.
	p.Now.SM = backend.Value(0)
	p.Now.Bandwidth = backend.Value(0)
	if sample := list.samples[p.PID]; sample != nil {
		p.Now.SM.Value = sample.SM
		p.Now.Bandwidth.Value = sample.Memory
	}
}

// partitioned reports whether a GPU is in MIG mode. Some drivers give a process an instance id
// without MIG, so those ids count only if the mode cannot be read.
func partitioned(dev *backend.Device) bool {
	if dev.MIG() {
		return true
	}
	hasInstanceID := func(p backend.Process) bool { return len(p.Placements) > 0 }
	return dev.Readings[backend.MIGMode].Status.Broken() && slices.ContainsFunc(dev.Processes, hasInstanceID)
}

// instances returns the distinct GPU instances of the placements. If the driver does not give an
// instance's size now, its previous size is kept.
func instances(dev *backend.Device, placements []backend.Placement, previous []Instance) []Instance {
	var result []Instance
	for _, placement := range placements {
		instance := Instance{ID: strconv.Itoa(placement.GPUInstance)}
		sameID := func(other Instance) bool { return other.ID == instance.ID }
		if slices.ContainsFunc(result, sameID) {
			continue
		}
		read := findInstance(dev, instance.ID)
		sizeKnown := read != nil && read.Slices > 0 && dev.Slices > 0
		if sizeKnown {
			instance.Ratio = min(float64(read.Slices)/float64(dev.Slices), 1)
		} else if i := slices.IndexFunc(previous, sameID); i >= 0 {
			instance = previous[i]
		}
		result = append(result, instance)
	}
	return result
}

func findInstance(dev *backend.Device, id string) *backend.Instance {
	for i := range dev.Instances {
		if strconv.Itoa(dev.Instances[i].ID) == id {
			return &dev.Instances[i]
		}
	}
	return nil
}
