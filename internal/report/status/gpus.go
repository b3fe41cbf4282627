package status

import (
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/check"
)

// A device with more load than this is not free, even without a known workload: in a container,
// the driver may not list the processes of others.
const (
	freeMemoryLimit      = gibibyte
	freeUtilizationLimit = 0.1
)

// verdictOn returns the verdict on a GPU, and whether there is one.
func verdictOn(dev *backend.Device, verdict *health.Verdict) (health.GPU, bool) {
	for _, g := range verdict.GPUs {
		// GPUs that have never said who they are differ only in their index.
		sameGPU := g.UUID == dev.UUID && (dev.UUID != "" || g.Index == strconv.Itoa(dev.Index))
		if sameGPU {
			return g, true
		}
	}
	return health.GPU{}, false
}

// currentIndex is nil for a GPU that the driver no longer counts. Another card may have its old index.
func currentIndex(dev *backend.Device, verdict *health.Verdict) *int {
	if g, found := verdictOn(dev, verdict); found && g.Index == "" {
		return nil
	}
	return new(dev.Index)
}

// addNotStarted adds the GPUs that only the PCI bus or the kernel log knows.
func (r *Report) addNotStarted(verdict *health.Verdict) {
	for _, g := range verdict.GPUs {
		if g.Index == "" && g.UUID == "" {
			r.GPUs = append(r.GPUs, GPU{PCIBusID: g.Address, State: stateNotStarted, Status: g.Status.String(), Instances: []Instance{}})
		}
	}
}

func (r *Report) addGPU(dev *backend.Device, verdict *health.Verdict, holdersKnown bool) {
	g := GPU{
		Index: currentIndex(dev, verdict), Minor: dev.Minor, UUID: dev.UUID, PCIBusID: dev.PCIBusID, Model: dev.Name,
		State: stateUp, Status: check.Unknown.String(), Instances: []Instance{},
	}
	if judged, found := verdictOn(dev, verdict); found && !judged.Unknown {
		g.Status = judged.Status.String()
	}
	switch {
	case !dev.Up() && dev.Fault.Reason == backend.Forbidden:
		g.State = stateForbidden
		g.Status = check.Unknown.String()
	case !dev.Up():
		g.State = stateDown
	case dev.Asleep:
		g.State = stateAsleep
	default:
		r.addReadings(&g, dev, holdersKnown && dev.ProcessStatus == backend.OK)
	}
	r.GPUs = append(r.GPUs, g)
}

func (r *Report) addReadings(g *GPU, dev *backend.Device, workloadsKnown bool) {
	isUnused := func(instance string) bool { return workloadsKnown && !r.hasWorkload(dev.UUID, instance) }
	g.Temperature = value(dev.Readings[backend.Temperature], 1)
	g.Power = value(dev.Readings[backend.Power], 1000)
	g.PowerLimit = value(dev.Readings[backend.PowerLimit], 1000)
	g.Load = loadOf(&dev.Readings, value(dev.Readings[backend.GPUUtilization], 100), isUnused(""))
	for i := range dev.Instances {
		instance := &dev.Instances[i]
		id := strconv.Itoa(instance.ID)
		utilization := value(instance.Readings[backend.GraphicsActivity], 1)
		g.Instances = append(g.Instances, Instance{ID: id, Profile: instance.Profile, Load: loadOf(&instance.Readings, utilization, isUnused(id))})
	}
}

// hasWorkload reports whether anyone is on a device, on a part of it, or on the card that it is part of.
func (r *Report) hasWorkload(uuid, instance string) bool {
	return slices.ContainsFunc(r.Workloads, func(w Workload) bool {
		overlaps := w.Instance == instance || w.Instance == "" || instance == ""
		return w.UUID == uuid && overlaps
	})
}

func loadOf(readings *backend.Readings, utilization *float64, unused bool) Load {
	isQuiet := orZero(utilization) < freeUtilizationLimit && readings[backend.MemoryUsed].Value < freeMemoryLimit
	return Load{
		Utilization: utilization,
		MemoryUsed:  value(readings[backend.MemoryUsed], 1),
		MemoryTotal: value(readings[backend.MemoryTotal], 1),
		Free:        unused && isQuiet,
	}
}

// value converts a reading to the report's unit, such as milliwatts to watts. It is nil if there is none.
func value(r backend.Reading, divisor float64) *float64 {
	if !r.OK() {
		return nil
	}
	return new(r.Value / divisor)
}

func orZero(value *float64) float64 {
	if value == nil {
		return 0
	}
	return *value
}
