package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

// tries is how often a reading that moves may be taken before it counts as wrong.
const tries = 5

// compareReadings holds a cycle against what nvidia-smi says just before and just after it.
func (c *check) compareReadings() error {
	help, err := output("nvidia-smi", "--help-query-gpu")
	if err != nil {
		return err
	}
	fields := slices.DeleteFunc(numericFields(), func(f field) bool { return !strings.Contains(help, strconv.Quote(f.smi)) })
	names := []string{"uuid"}
	for _, f := range slices.Concat(textFields, fields) {
		names = append(names, f.smi)
	}

	var results []result
	for try := 0; try == 0 || (try < tries && slices.ContainsFunc(results, func(r result) bool { return !r.ok })); try++ {
		before, beforeErr := look(names)
		metrics, cycleErr := c.cycle()
		after, afterErr := look(names)
		if err := cmp.Or(beforeErr, cycleErr, afterErr); err != nil {
			return err
		}
		if len(before.gpus) != len(after.gpus) {
			return errors.New("the number of GPUs changed")
		}
		earlier := results
		results = compare(fields, before, after, metrics)
		for i, r := range results {
			if at := slices.IndexFunc(earlier, func(e result) bool { return e.ok && e.gpu == r.gpu && e.what == r.what }); at >= 0 {
				results[i] = earlier[at]
			}
		}
	}
	for _, r := range results {
		c.report(r)
	}
	return nil
}

// A view is what nvidia-smi shows at one time.
type view struct{ gpus, processes []record }

func look(fields []string) (v view, err error) {
	if v.gpus, err = query("gpu", fields...); err == nil {
		v.processes, err = query("compute-apps", "gpu_uuid", "pid", "used_gpu_memory")
	}
	return v, err
}

func compare(fields []field, before, after view, metrics rig.Metrics) []result {
	count := strconv.Itoa(len(after.gpus))
	results := []result{between("all", "count", count, count, field{unit: 1}, metrics.Select("nvidia_device_count"))}
	for i, gpu := range after.gpus {
		index, on := gpu["index"], onGPU(metrics, gpu)
		for _, f := range textFields {
			got := label(slices.Concat(metrics.Select(f.metric+"{"+on+"}"), metrics.Select(f.metric+`{minor=""}`)), f.label)
			results = append(results, result{got == gpu[f.smi], index, f.smi, gpu[f.smi], got})
		}
		for _, f := range fields {
			series := metrics.Select(f.metric + "{" + on + "," + f.label + "}")
			if len(metrics.Select(fmt.Sprintf("nvidia_unsupported{%s,metric=%q}", on, f.metric))) > 0 {
				series = nil // a placeholder
			}
			results = append(results, between(index, f.smi, before.gpus[i][f.smi], gpu[f.smi], f, series))
		}
		for _, s := range metrics.Select("nvidia_read_failed{" + on + `,reason="failed"}`) {
			results = append(results, result{false, index, s.Labels["metric"], "a reading", "failed"})
		}
		for _, p := range after.processes {
			if first := before.memory(p); p["gpu_uuid"] == gpu["uuid"] && first != "" {
				series := metrics.Select(fmt.Sprintf("my_gpu_process_memory_used_bytes{gpu=%q,pid=%q}", index, p["pid"]))
				results = append(results, between(index, "memory of PID "+p["pid"], first, after.memory(p), field{unit: mebibyte, slack: 4}, series))
			}
		}
	}
	return results
}

// memory returns what a process holds on all MIG instances of its GPU, or "" if it is not there.
func (v view) memory(process record) (text string) {
	var sum float64
	for _, p := range v.processes {
		if p["pid"] == process["pid"] && p["gpu_uuid"] == process["gpu_uuid"] {
			held, known := number(p["used_gpu_memory"])
			if !known {
				return p["used_gpu_memory"]
			}
			sum += held
			text = fmt.Sprintf("%.0f MiB", sum)
		}
	}
	return text
}

// onGPU returns the label that selects a GPU's series.
func onGPU(metrics rig.Metrics, gpu record) string {
	return fmt.Sprintf("minor=%q", label(metrics.Select(fmt.Sprintf("nvidia_info{uuid=%q}", gpu["uuid"])), "minor"))
}

func label(series rig.Metrics, name string) string {
	if len(series) == 0 {
		return "absent"
	}
	return series[0].Labels[name]
}

// between passes a series that lies between two figures, or is absent as they are.
func between(gpu, what, before, after string, f field, series rig.Metrics) result {
	r := result{gpu: gpu, what: what, want: strings.Join(slices.Compact([]string{before, after}), " to "), got: "absent"}
	a, hasBefore := number(before)
	b, hasAfter := number(after)
	if r.ok = !hasBefore && !hasAfter; len(series) > 0 {
		got := series[0].Value / f.unit
		r.ok, r.got = hasBefore && hasAfter && got >= min(a, b)-f.slack && got <= max(a, b)+f.slack, fmt.Sprintf("%.10g", got)
	}
	return r
}
