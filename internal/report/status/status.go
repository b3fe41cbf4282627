package status

import (
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/check"
)

// Of returns the report on a view. hasService is set if the view continues the cycles of a
// service. Otherwise it knows no energy, no idle time, and no job from Slurm's hooks.
func Of(v *fold.View, hasService bool) *Report {
	result := check.Of(&v.Health, check.Options{})
	r := &Report{
		Host:          v.Observed.Hostname,
		Time:          v.Observed.Date,
		DriverVersion: v.Snapshot.Driver.Version,
		CUDAVersion:   v.Snapshot.Driver.CUDAVersion,
		Status:        result.Status.String(),
		GPUs:          []GPU{},
		Problems:      []Problem{},
		Workloads:     workloads(v, hasService),
		Unseen:        unseen(v, result, hasService),
		faults:        result.Faults,
	}
	allocationsRead := v.Observed.Consulted.Has(observed.FromJobs) && !v.Failed(observed.FromJobs, observed.FromCheckpoint, observed.FromPods)
	for i := range v.Snapshot.Devices {
		r.addGPU(&v.Snapshot.Devices[i], &v.Health, hasService && allocationsRead)
	}
	r.addNotStarted(&v.Health)
	for _, p := range result.Problems {
		r.Problems = append(r.Problems, problemOf(p))
	}
	return r
}

func problemOf(p health.Problem) Problem {
	problem := Problem{
		Name: p.Name, Severity: p.Severity.String(), Action: string(p.Action),
		UUID: p.UUID, PCIBusID: p.Address, Detail: p.Detail, Advice: p.Advice,
	}
	if index, err := strconv.Atoi(p.Index); err == nil {
		problem.Index = &index
	}
	return problem
}

func unseen(v *fold.View, result check.Result, hasService bool) []string {
	list := []string{}
	if result.Status == check.Unknown {
		list = append(list, result.Summary)
	}
	list = append(list, result.Unseen...)
	var forbidden []string
	for _, f := range v.Failures {
		switch {
		case health.Sources().Has(f.Source): // the verdict has named it
		case f.Forbidden:
			forbidden = append(forbidden, f.What)
		default:
			list = append(list, f.What+": "+f.Cause)
		}
	}
	if len(forbidden) > 0 {
		list = append(list, strings.Join(forbidden, ", ")+"; run as root")
	}
	if !hasService && len(v.Snapshot.Devices) > 0 {
		list = append(list, "energy and idle time; run as root, while the timer or the daemon runs")
	}
	return list
}
