package health

import (
	"fmt"
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// A gpu is what the rules know of one.
type gpu struct {
	Subject
	// dev is empty for a GPU that the driver has never counted.
	dev   *backend.Device
	slot  observed.BusGPU
	onBus bool
	trend Trend
	// outOfReach is set if the driver does not count it because this process may not use it.
	outOfReach bool
}

// IndexOf returns the driver's number for a GPU, or "" if the driver is down or does not count it.
func IndexOf(dev *backend.Device, driver *backend.Fault) string {
	if driver != nil || isMissing(dev) {
		return ""
	}
	return strconv.Itoa(dev.Index)
}

// SubjectOf returns a GPU of a snapshot whose driver has this fault, or none.
func SubjectOf(dev *backend.Device, driver *backend.Fault) Subject {
	return Subject{UUID: dev.UUID, Address: dev.PCIBusID, Minor: dev.Minor, Index: IndexOf(dev, driver)}
}

func isMissing(dev *backend.Device) bool { return !dev.Up() && dev.Fault.Reason == backend.Missing }

// listGPUs takes the driver's GPUs, and then those that only an open problem, the bus or the kernel log knows.
func (j *judge) listGPUs() {
	for i := range j.Devices {
		dev := &j.Devices[i]
		if dev.Up() || !j.Bus.GivenAway(dev.PCIBusID) {
			j.addGPU(SubjectOf(dev, j.Driver), dev)
		}
	}
	// A run without the service's state, as by another user, knows a GPU that has gone only by its problems.
	for _, open := range j.Memory.Open {
		if open.Adapter == "" && (open.UUID != "" || open.Address != "") {
			j.addUnlisted(Subject{UUID: open.UUID, Address: open.Address, Minor: open.Minor})
		}
	}
	for _, slot := range j.Bus.GPUs {
		j.addUnlisted(Subject{Address: slot.Address})
		if slot.GivenAway() {
			j.GivenAway++
		}
	}
	for _, start := range j.Xids.FailedStarts {
		j.addUnlisted(Subject{Address: start.Address})
	}
	for _, c := range j.Xids.Counts {
		if !c.Switch && c.Remedy() != xid.Nothing && xid.GPUAt(j.Devices, c.Address) == nil {
			j.addUnlisted(Subject{Address: c.Address})
		}
	}
}

func (j *judge) addGPU(s Subject, dev *backend.Device) {
	g := &gpu{Subject: s, dev: dev, trend: j.Trends[s.UUID]}
	g.slot, g.onBus = j.Bus.At(s.Address)
	g.outOfReach = j.Bus.Confined && isMissing(dev) && !slices.Contains(j.Bus.UsableMinors, s.Minor)
	j.gpus = append(j.gpus, g)
}

func (j *judge) addUnlisted(s Subject) {
	listed := slices.ContainsFunc(j.gpus, func(g *gpu) bool {
		return (s.UUID != "" && g.UUID == s.UUID) || (s.Address != "" && g.Address == s.Address)
	})
	if listed || j.Bus.GivenAway(s.Address) {
		return
	}
	dev := &backend.Device{}
	if s.UUID != "" {
		dev.Fault = backend.Faultf(backend.Missing, "the driver no longer counts it")
	}
	j.addGPU(s, dev)
}

// gpuOf returns a subject's GPU, or an empty one.
func (j *judge) gpuOf(s Subject) *gpu {
	for _, g := range j.gpus {
		if g.key() == s.key() {
			return g
		}
	}
	return &gpu{dev: &backend.Device{}}
}

// peersOf returns the other GPUs of the same model.
func (j *judge) peersOf(g *gpu) (peers []*gpu) {
	for _, other := range j.gpus {
		if other != g && g.dev.Name != "" && other.dev.Name == g.dev.Name {
			peers = append(peers, other)
		}
	}
	return peers
}

func (j *judge) saveTrends() {
	for _, g := range j.gpus {
		if g.answers() {
			g.trend.Errors = errorCounts(g.dev)
		}
		if g.UUID != "" {
			j.Trends[g.UUID] = g.trend
		}
	}
}

// everCounted reports whether the driver counts the GPU, or has in this boot.
func (g *gpu) everCounted() bool { return g.Index != "" || g.UUID != "" }

// answers reports whether the GPU was asked, and is up.
func (g *gpu) answers() bool { return g.everCounted() && g.dev.Up() && !g.dev.Asleep }

func (g *gpu) reading(field backend.Field) backend.Reading { return g.dev.Readings[field] }

// is reports whether a reading has a value.
func (g *gpu) is(field backend.Field, value float64) bool {
	return g.reading(field) == backend.Value(value)
}

// above reports whether a reading has a value above a limit.
func (g *gpu) above(field backend.Field, limit float64) bool {
	return g.reading(field).OK() && g.reading(field).Value > limit
}

// lacksAny reports whether one of the fields could not be read. One that the card does not have is no lack.
func (g *gpu) lacksAny(fields []backend.Field) bool {
	return slices.ContainsFunc(fields, func(field backend.Field) bool {
		status := g.reading(field).Status
		notAsked := status != backend.OK && !g.answers()
		return status.Broken() || status == backend.Pending || notAsked
	})
}

const (
	adviseReboot  = "drain the host, run `nvidia-bug-report.sh`, and reboot"
	adviseReplace = "drain the GPU, run `nvidia-bug-report.sh`, and ask the vendor to replace it"
)

func (g *gpu) adviseReset() string {
	if g.Index == "" || g.ID() == "" {
		return adviseReboot
	}
	return fmt.Sprintf("drain the GPU, then run `nvidia-smi --gpu-reset -i %s` or reboot", g.ID())
}
