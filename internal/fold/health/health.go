package health

import (
	"maps"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// Options are the operator's choices.
type Options struct {
	// ExpectedGPUs is how many GPUs the driver must count, or 0.
	ExpectedGPUs int
	// Acknowledge ends the problems that rest on history: of the GPU that Only names, or else all.
	Acknowledge bool
	Only        string
}

// Input is what one cycle knows.
type Input struct {
	*observed.Observation
	// Driver is why the driver is down, or nil. Devices has every GPU that was seen since boot.
	Driver  *backend.Fault
	Devices []backend.Device
	Xids    xid.Log
	// Users returns who is on a GPU, or was until this cycle.
	Users func(uuid string) []User
}

// A judge works through one cycle.
type judge struct {
	Input
	Options
	State
	gpus      []*gpu
	givenAway int
	// unknown holds the keys of the problems that could not be judged.
	unknown map[string]bool
}

// A gpu is what the rules know of one.
type gpu struct {
	Subject
	// dev is empty for a GPU that the driver has never counted.
	dev   *backend.Device
	slot  observed.BusGPU
	onBus bool
	trend Trend
	// unfollowed is set at its first sight, when it has no trend to go by.
	unfollowed bool
}

// Fold returns the state after a cycle and the verdict on it, and leaves the old state as it is.
// The state's bus must be this cycle's, from WithBus.
func Fold(old State, in Input, opt Options) (State, Verdict) {
	j := &judge{Input: in, Options: opt, State: old}
	j.Memory, j.Pending, j.Trends = old.Memory.clone(), slices.Clone(old.Pending), make(map[string]Trend, len(in.Devices))
	maps.Copy(j.Trends, old.Trends)

	j.noteRestart()
	j.listGPUs()
	j.rememberCards()
	for _, g := range j.gpus {
		j.follow(g)
	}
	problems := j.applyRules(nil)
	acknowledged := j.acknowledge(problems)
	if len(acknowledged) > 0 {
		problems = j.applyRules(acknowledged)
	}
	for _, g := range j.gpus {
		if g.UUID != "" {
			j.Trends[g.UUID] = g.trend
		}
	}

	j.noteXids()
	j.noteChanges(problems, acknowledged)
	j.Unstored = old.Unstored || !j.Memory.equal(old.Memory)
	return j.State, Verdict{
		Problems: problems, GPUs: j.sumUp(problems), Acknowledged: acknowledged,
		NoGPU: j.noGPU(), GivenAway: j.givenAway, Confined: j.Bus.Confined, Unseen: j.unseen(),
	}
}

// listGPUs takes the driver's GPUs, and then those that only the bus or the kernel log knows.
func (j *judge) listGPUs() {
	add := func(s Subject, dev *backend.Device) {
		trend, followed := j.Trends[s.UUID]
		g := &gpu{Subject: s, dev: dev, trend: trend, unfollowed: !followed}
		g.slot, g.onBus = j.Bus.At(s.Address)
		j.gpus = append(j.gpus, g)
	}
	for i := range j.Devices {
		dev := &j.Devices[i]
		if !dev.Up() && j.Bus.GivenAway(dev.PCIBusID) {
			continue
		}
		add(Subject{UUID: dev.UUID, Address: dev.PCIBusID, Minor: dev.Minor, Index: IndexOf(dev, j.Driver)}, dev)
	}
	// A run without the service's state, as by another user, knows a GPU that has gone only by its open problem.
	for _, open := range j.Memory.Open {
		listed := slices.ContainsFunc(j.gpus, func(g *gpu) bool { return g.UUID == open.UUID || g.Address == open.Address })
		if open.Name == GPUDown && open.UUID != "" && open.in(j.BootID) && !listed && !j.Bus.GivenAway(open.Address) {
			open.Index = ""
			add(open.Subject, &backend.Device{Fault: backend.Faultf(backend.Missing, "the driver no longer counts it")})
		}
	}
	addUncounted := func(address string) {
		if !j.Bus.GivenAway(address) && !slices.ContainsFunc(j.gpus, func(g *gpu) bool { return g.Address == address }) {
			add(Subject{Address: address}, &backend.Device{})
		}
	}
	for _, slot := range j.Bus.GPUs {
		if addUncounted(slot.Address); slot.GivenAway() {
			j.givenAway++
		}
	}
	for _, start := range j.Xids.FailedStarts {
		addUncounted(start.Address)
	}
	for _, c := range j.Xids.Counts {
		if !c.Switch && c.Remedy() != xid.Nothing && xid.GPUAt(j.Devices, c.Address) == nil {
			addUncounted(c.Address)
		}
	}
}
