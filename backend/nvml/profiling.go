package nvml

import (
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// profilingSpan lies between the two samples of a GPM metric. NVML wants more than 100 ms.
const profilingSpan = 110 * time.Millisecond

// A gpmMetric maps one of NVML's to a field. per is how many of its units make one of the field's.
type gpmMetric struct {
	field backend.Field
	id    nvml.GpmMetricId
	per   float64
}

const (
	percent   = 100
	mebibytes = 1.0 / (1 << 20)
)

var gpmMetrics = []gpmMetric{
	{backend.GraphicsActivity, nvml.GPM_METRIC_GRAPHICS_UTIL, percent},
	{backend.SMActivity, nvml.GPM_METRIC_SM_UTIL, percent},
	{backend.SMOccupancy, nvml.GPM_METRIC_SM_OCCUPANCY, percent},
	{backend.TensorActivity, nvml.GPM_METRIC_ANY_TENSOR_UTIL, percent},
	{backend.MemoryActivity, nvml.GPM_METRIC_DRAM_BW_UTIL, percent},
	{backend.FP64Activity, nvml.GPM_METRIC_FP64_UTIL, percent},
	{backend.FP32Activity, nvml.GPM_METRIC_FP32_UTIL, percent},
	{backend.FP16Activity, nvml.GPM_METRIC_FP16_UTIL, percent},
	{backend.ProfiledTransmit, nvml.GPM_METRIC_PCIE_TX_PER_SEC, mebibytes},
	{backend.ProfiledReceive, nvml.GPM_METRIC_PCIE_RX_PER_SEC, mebibytes},
	{backend.ProfiledLinkTransmit, nvml.GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, mebibytes},
	{backend.ProfiledLinkReceive, nvml.GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC, mebibytes},
}

// A probe measures the whole GPU or one MIG instance.
type probe struct {
	into    *backend.Readings
	symbol  string
	take    func(nvml.GpmSample) nvml.Return
	samples []nvml.GpmSample
	status  backend.Status
}

func (g *gpu) readProfiling() {
	if !g.lacks(backend.SMActivity) {
		return
	}
	support, status := get(g, "nvmlGpmQueryDeviceSupport", g.handle.GpmQueryDeviceSupport)
	if status == backend.OK && support.IsSupportedDevice == 0 {
		status = backend.Unsupported
	}
	if mode := g.dev.Readings[backend.MIGMode].Status; mode.Broken() {
		status = mode // a sample of the whole card means nothing if it is partitioned
	}
	probes := []probe{{into: &g.dev.Readings, symbol: "nvmlGpmSampleGet", take: g.handle.GpmSampleGet, status: status}}
	if g.dev.MIG() {
		probes[0].status = backend.Unsupported
	}
	for i := range g.dev.Instances {
		in := &g.dev.Instances[i]
		take := func(s nvml.GpmSample) nvml.Return { return g.handle.GpmMigSampleGet(in.ID, s) }
		probes = append(probes, probe{into: &in.Readings, symbol: "nvmlGpmMigSampleGet", take: take, status: status})
	}

	for i := range probes {
		g.sample(&probes[i])
	}
	if status == backend.OK {
		time.Sleep(profilingSpan)
	}
	for i := range probes {
		g.sample(&probes[i])
		g.evaluate(&probes[i])
	}
}

func (g *gpu) sample(p *probe) {
	if p.status != backend.OK {
		return
	}
	var s nvml.GpmSample
	p.status = g.callLocked(g.gpmLock, "nvmlGpmSampleAlloc", func() (ret nvml.Return) {
		s, ret = g.lib.GpmSampleAlloc()
		return ret
	})
	if p.status != backend.OK {
		return
	}
	p.samples = append(p.samples, s)
	p.status = g.callLocked(g.gpmLock, p.symbol, func() nvml.Return { return p.take(s) })
}

// evaluate stores the probe's readings and frees its samples.
func (g *gpu) evaluate(p *probe) {
	const symbol = "nvmlGpmMetricsGet"
	metrics := slices.DeleteFunc(slices.Clone(gpmMetrics), func(m gpmMetric) bool {
		return !g.req.Wants(m.field) || (m.per == mebibytes && p.into != &g.dev.Readings) // links belong to the whole card
	})
	query := &nvml.GpmMetricsGetType{NumMetrics: uint32(len(metrics))}
	if p.status == backend.OK {
		query.Sample1 = p.samples[0]
		query.Sample2 = p.samples[1]
		for i, m := range metrics {
			query.Metrics[i] = nvml.GpmMetric{MetricId: uint32(m.id), NvmlReturn: uint32(nvml.ERROR_UNKNOWN)}
		}
		p.status = g.callLocked(g.gpmLock, symbol, func() nvml.Return { return g.lib.GpmMetricsGet(query) })
	}
	for i, m := range metrics {
		status := p.status
		if status == backend.OK {
			status = g.status(symbol, nvml.Return(query.Metrics[i].NvmlReturn))
		}
		g.store(symbol, p.into, m.field, reading(query.Metrics[i].Value/m.per, status))
	}
	for _, s := range p.samples {
		g.callLocked(g.gpmLock, "nvmlGpmSampleFree", s.Free)
	}
}
