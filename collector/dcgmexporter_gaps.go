package collector

import (
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
)

// A DCGMGap is fields that were asked for, and are absent for one reason.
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

// Gaps names each field once that cannot be given at all, or not for some of these GPUs. A read
// that merely failed is no gap: it shows in nvidia_read_failed.
func (l *DCGMList) Gaps(v *fold.View) []DCGMGap {
	var ofCards []DCGMGap
	for _, f := range slices.Concat(l.metrics, l.labels) {
		var models []string
		partitioned := true
		for dev := range v.Up {
			if !f.unsupported(v, dev) {
				continue
			}
			model := dev.Name
			if partitioned = partitioned && dev.MIG(); dev.MIG() {
				model += " under MIG"
			}
			if !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
		if models == nil {
			continue
		}
		advice := ""
		if f.profiled() && v.Observed.Backend == "nvml" && !partitioned {
			advice = "before Hopper, only a data-centre card has profiling, and only with --backend=dcgm --backend.keep-open"
		}
		slices.Sort(models)
		ofCards = addGap(ofCards, f.name, "not supported on "+strings.Join(models, ", "), advice)
	}
	return slices.Concat(l.gaps, ofCards)
}

func (f *dcgmField) unsupported(v *fold.View, dev *backend.Device) bool {
	if f.text != nil {
		return !dev.Asleep && f.text(v, dev) == ""
	}
	of := &dev.Readings
	if f.scope == ofInstance && f.kind != "label" && dev.MIG() {
		if len(dev.Instances) == 0 {
			return false
		}
		of = &dev.Instances[0].Readings
	}
	return f.number(v, dev, of).Status == backend.Unsupported
}
