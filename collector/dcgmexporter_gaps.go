package collector

import (
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
)

// A DCGMGap lists requested fields that are absent for the same reason.
type DCGMGap struct {
	Fields        []string
	Cause, Advice string
}

// Problem names the fields and the cause.
func (g DCGMGap) Problem() string { return "no " + strings.Join(g.Fields, ", ") + ": " + g.Cause }

func addGap(gaps []DCGMGap, field, cause, advice string) []DCGMGap {
	at := slices.IndexFunc(gaps, func(g DCGMGap) bool { return g.Cause == cause && g.Advice == advice })
	if at < 0 {
		return append(gaps, DCGMGap{[]string{field}, cause, advice})
	}
	gaps[at].Fields = append(gaps[at].Fields, field)
	return gaps
}

// Gaps returns the fields that cannot be published at all, or not for some of the GPUs. A read
// that failed is not a gap: nvidia_read_failed reports it.
func (l *DCGMList) Gaps(v *fold.View) []DCGMGap {
	var unsupportedFields []DCGMGap
	for _, f := range slices.Concat(l.metrics, l.labels) {
		models, onlyUnderMIG := f.modelsWithoutSupport(v)
		if len(models) == 0 {
			continue
		}
		advice := ""
		if f.isProfiling() && v.Observed.Backend == "nvml" && !onlyUnderMIG {
			advice = "before Hopper, only a data-centre card has profiling, and only with --backend=dcgm --backend.keep-open"
		}
		unsupportedFields = addGap(unsupportedFields, f.name, "not supported on "+strings.Join(models, ", "), advice)
	}
	return slices.Concat(l.gaps, unsupportedFields)
}

// Unsupported reports whether GPUs are up, but none of them supports any metric of the list.
func (l *DCGMList) Unsupported(v *fold.View) bool {
	anyUp := false
	for dev := range v.Up {
		anyUp = true
		if slices.ContainsFunc(l.metrics, func(f dcgmField) bool { return !f.unsupported(v, dev) }) {
			return false
		}
	}
	return anyUp
}

// modelsWithoutSupport returns the sorted model names of the GPUs that do not support the field.
func (f *dcgmField) modelsWithoutSupport(v *fold.View) (models []string, onlyUnderMIG bool) {
	onlyUnderMIG = true
	for dev := range v.Up {
		switch {
		case !f.unsupported(v, dev):
		case dev.MIG():
			models = append(models, dev.Name+" under MIG")
		default:
			models = append(models, dev.Name)
			onlyUnderMIG = false
		}
	}
	slices.Sort(models)
	return slices.Compact(models), onlyUnderMIG
}

func (f *dcgmField) unsupported(v *fold.View, dev *backend.Device) bool {
	if f.text != nil {
		return !dev.Asleep && f.text(v, dev) == ""
	}
	readings := &dev.Readings
	if f.scope == scopePerInstance && f.kind != "label" && dev.MIG() {
		if len(dev.Instances) == 0 {
			return false
		}
		readings = &dev.Instances[0].Readings
	}
	return f.number(v, dev, readings).Status == backend.Unsupported
}
