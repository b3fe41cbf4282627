package collector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/traffic"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// dcgmSeries renders one GPU, and returns its series without the labels of the card.
func dcgmSeries(t *testing.T, counters string, dev backend.Device, held ...allocation.Allocation) (lines []string) {
	list, err := ParseDCGMList(counters)
	if err != nil {
		t.Fatal(err)
	}
	dev.UUID = "GPU-a"
	v := &fold.View{Observed: &observed.Observation{}, Snapshot: backend.Snapshot{Devices: []backend.Device{dev}}}
	v.Devices = roster.Devices(v.Snapshot.Devices)
	v.Rows = rowsOf(held...)
	v.Traffic = traffic.State{"GPU-a": {All: traffic.Meter{Rate: backend.Value(2_048_000_000)}, First: traffic.Meter{Rate: backend.Value(3_000_000)}}}
	for _, family := range Groups(Render([]Collector{dcgmExporterCollector()}, v, Options{DCGMExporter: DCGMExporterOptions{list}}))[0].Families {
		for _, m := range family.Metric {
			line := strings.TrimPrefix(family.GetName(), "DCGM_FI_DEV_")
			for _, l := range m.Label {
				if name := l.GetName(); name != "gpu" && name != "device" && name != "UUID" {
					line += " " + name + "=" + l.GetValue()
				}
			}
			lines = append(lines, fmt.Sprint(line, " ", m.GetGauge().GetValue()))
		}
	}
	return lines
}

func TestDCGMSeriesOfSharedAndPartitionedCards(t *testing.T) {
	const counters = "DCGM_FI_DEV_FB_USED,gauge\nDCGM_FI_DEV_GPU_TEMP,gauge\nDCGM_FI_DEV_POWER_USAGE,gauge"
	whole := backend.Device{Readings: backend.Readings{backend.MemoryUsed: backend.Value(3 << 20), backend.Temperature: backend.Value(50), backend.Power: backend.Value(300_000)}}
	partitioned := whole
	partitioned.Instances = []backend.Instance{
		{ID: 1, Profile: "1g", Readings: backend.Readings{backend.MemoryUsed: backend.Value(1 << 20)}},
		{ID: 2, Profile: "2g", Readings: backend.Readings{backend.MemoryUsed: backend.Value(2 << 20)}},
	}
	pod := func(instance string) allocation.Allocation {
		workload := model.Workload{Kind: model.KindPod, Name: "p", Tenant: model.Tenant{Namespace: "n"}}
		return allocation.Allocation{
			Device: model.DeviceID{GPU: "GPU-a", Instance: instance},
			Holder: allocation.Holder{Workload: workload, Container: "c"},
		}
	}
	job := allocation.Allocation{Device: model.DeviceID{GPU: "GPU-a"}, Holder: allocation.Holder{Workload: model.Workload{Kind: model.KindSlurmJob, Name: "7"}}}
	const (
		podLabels = " container=c namespace=n pod=p"
		instance1 = " GPU_I_ID=1 GPU_I_PROFILE=1g"
		instance2 = " GPU_I_ID=2 GPU_I_PROFILE=2g"
	)

	for name, c := range map[string]struct{ got, want []string }{
		"free":    {dcgmSeries(t, counters, whole), []string{"FB_USED 3", "GPU_TEMP 50", "POWER_USAGE 300"}},
		"one job": {dcgmSeries(t, counters, whole, job), []string{"FB_USED hpc_job=7 3", "GPU_TEMP hpc_job=7 50", "POWER_USAGE hpc_job=7 300"}},
		"shared": {dcgmSeries(t, counters, whole, job, pod(""), pod("")), []string{
			"FB_USED" + podLabels + " 3", "FB_USED hpc_job=7 3", "GPU_TEMP" + podLabels + " 50", "GPU_TEMP hpc_job=7 50", "POWER_USAGE 300",
		}},
		"MIG": {dcgmSeries(t, counters, partitioned, pod("2")), []string{
			"FB_USED" + instance1 + " 1", "FB_USED" + instance2 + podLabels + " 2", "GPU_TEMP" + instance1 + " 50", "GPU_TEMP" + instance2 + podLabels + " 50", "POWER_USAGE 300",
		}},
		"NVLink rates": {dcgmSeries(t, "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL,gauge\nDCGM_FI_DEV_NVLINK_BANDWIDTH_L0,gauge", whole), []string{
			"NVLINK_BANDWIDTH_L0 2", "NVLINK_BANDWIDTH_TOTAL 2000",
		}},
		"NVLink rates from 4.9": {dcgmSeries(t, "DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND,gauge\nDCGM_FI_DEV_NVLINK_THROUGHPUT_L0_BYTES_PER_SECOND,gauge", whole), []string{
			"NVLINK_THROUGHPUT_BYTES_PER_SECOND 2.048e+09", "NVLINK_THROUGHPUT_L0_BYTES_PER_SECOND 3e+06",
		}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}
