package nvml

import (
	"maps"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

const (
	averageSpan = 10 * time.Second
	// minSampleSpan covers several of the driver's sample periods, so that a busy process
	// does not look idle to a cycle that closely follows another.
	minSampleSpan = time.Second
)

// A window is a span of the driver's timestamps, in µs since 1970.
type window struct{ from, to uint64 }

// last returns the window of the given length that ends with the call about to be made.
func last(span time.Duration) window {
	const callTime = time.Minute
	now := time.Now()
	return window{uint64(max(now.Add(-span).UnixMicro(), 0)), uint64(now.Add(callTime).UnixMicro())}
}

func (w window) has(timestamp uint64) bool { return timestamp >= w.from && timestamp <= w.to }

// readAverage sets a field to the mean of the driver's samples of the last 10 s.
func (g *gpu) readAverage(field backend.Field, kind nvml.SamplingType) {
	if !g.lacks(field) {
		return
	}
	const symbol = "nvmlDeviceGetSamples"
	w := last(averageSpan)
	var valueType nvml.ValueType
	var samples []nvml.Sample
	status := g.call(symbol, func() (ret nvml.Return) {
		valueType, samples, ret = g.handle.GetSamples(kind, w.from)
		if ret == nvml.ERROR_NOT_FOUND {
			samples = nil
			return nvml.SUCCESS
		}
		return ret
	})
	if status == backend.OK && !slices.ContainsFunc(samples, func(s nvml.Sample) bool { return s.TimeStamp >= w.from }) {
		status = backend.Pending // a GPU that has only just started, or idles, has none
	}
	if status != backend.OK {
		g.set(symbol, field, backend.Reading{Status: status})
		return
	}
	var sum, count float64
	var checked backend.Readings
	for _, s := range samples {
		checked.Set(field, decode(valueType, s.SampleValue))
		if checked[field].OK() && w.has(s.TimeStamp) {
			sum += checked[field].Value
			count++
		}
	}
	g.set(symbol, field, backend.Value(sum/count)) // NaN if all are garbage, which fails the reading
}

// readUtilization reads each PID's utilization since the time that the request names.
func (g *gpu) readUtilization() {
	if !g.req.Need.Any(backend.NeedSamples) {
		return
	}
	if g.dev.MIG() {
		g.dev.SampleStatus = backend.Unsupported
		return
	}
	span := averageSpan
	if since, ok := g.req.Since[g.dev.UUID]; ok {
		span = max(g.dev.ReadAt-since, minSampleSpan)
	}
	w := last(span)
	const symbol = "nvmlDeviceGetProcessUtilization"
	raw, status := get(g, symbol, func() ([]nvml.ProcessUtilizationSample, nvml.Return) {
		raw, ret := g.handle.GetProcessUtilization(w.from)
		if ret == nvml.ERROR_NOT_FOUND || (ret == nvml.ERROR_INSUFFICIENT_SIZE && len(raw) == 0) {
			return nil, nvml.SUCCESS // nothing was active
		}
		return raw, ret
	})
	g.dev.SampleStatus = status
	if status != backend.OK {
		return
	}
	g.dev.Samples, g.dev.SampleStatus = meanByPID(raw, w, g.dev.Processes)
	if g.dev.SampleStatus.Broken() {
		g.noteFailure(symbol, nvml.SUCCESS)
	}
}

// meanByPID drops garbage and merges duplicates. It fails if garbage is all that there is,
// overall or for a listed process: that must not read as idle.
func meanByPID(raw []nvml.ProcessUtilizationSample, w window, listed []backend.Process) ([]backend.Sample, backend.Status) {
	type sums struct{ sm, memory, encoder, decoder, count float64 }
	good := map[int]sums{}
	garbled := map[int]bool{}
	for _, s := range raw {
		switch pid := int(s.Pid); {
		case pid == 0 || s.TimeStamp < w.from:
		case pid > maxPID || max(s.SmUtil, s.MemUtil, s.EncUtil, s.DecUtil) > 100 || !w.has(s.TimeStamp):
			garbled[pid] = true
		default:
			t := good[pid]
			t.sm += float64(s.SmUtil)
			t.memory += float64(s.MemUtil)
			t.encoder += float64(s.EncUtil)
			t.decoder += float64(s.DecUtil)
			t.count++
			good[pid] = t
		}
	}
	onlyGarbled := func(p backend.Process) bool { return garbled[p.PID] && good[p.PID].count == 0 }
	if (len(garbled) > 0 && len(good) == 0) || slices.ContainsFunc(listed, onlyGarbled) {
		return nil, backend.Failed
	}
	samples := make([]backend.Sample, 0, len(good))
	for _, pid := range slices.Sorted(maps.Keys(good)) {
		t := good[pid]
		samples = append(samples, backend.Sample{
			PID: pid, SM: t.sm / t.count, Memory: t.memory / t.count, Encoder: t.encoder / t.count, Decoder: t.decoder / t.count,
		})
	}
	return samples, backend.OK
}
