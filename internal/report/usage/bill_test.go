package usage

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/model"
)

var nobody = model.Workload{Kind: model.KindNone}

// cells returns some columns of the CSV, with a comma between cells and a space between rows.
func cells(t *testing.T, bill *Bill, keys ...string) string {
	t.Helper()
	table, err := csv.NewReader(strings.NewReader(printed(bill, CSV))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for _, row := range table[1:] {
		var picked []string
		for _, key := range keys {
			picked = append(picked, row[slices.Index(table[0], key)])
		}
		rows = append(rows, strings.Join(picked, ","))
	}
	return strings.Join(rows, " ")
}

func same(t *testing.T, what any, want, got string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%+v (-want +got):\n%s", what, diff)
	}
}

// observed returns a GPU's own records for some hours of 1 November.
func observed(host string, hours ...int) (all []model.Record) {
	for _, hour := range hours {
		start := in("UTC", "2026-11-01T00:00:00Z").Add(time.Duration(hour) * time.Hour)
		all = append(all, gpuHour(start.Format(time.RFC3339), host, 0, nobody, figures{model.BilledSeconds: 0, model.CapacitySeconds: 3600}))
	}
	return all
}

func TestKeysFiltersAndOrder(t *testing.T) {
	all := site()
	all[0].Partition = "long"
	all[3].Cluster = "south"
	for _, c := range []struct {
		flags     Flags
		key, want string
	}{
		{Flags{By: "kind"}, "workload_kind", "none,0 pod,900 slurm_job,12600"},
		{Flags{By: "hour"}, "hour", "2026-11-01 08:00,9900 2026-11-01 09:00,3600"},
		{Flags{By: "month"}, "month", "2026-11,13500"},
		{Flags{By: "partition"}, "partition", ",9900 long,3600"},
		{Flags{By: "cluster"}, "cluster", ",11700 south,1800"},
		{Flags{Filter: Filter{Users: []string{"b*"}}}, "workload", "99,1800"},
		{Flags{Filter: Filter{Users: []string{"bob", "alice"}, Hosts: []string{"a", "c"}}}, "workload", "99,1800 100,7200"},
		{Flags{Filter: Filter{Accounts: []string{"*"}}}, "workload", "100,10800"},
		{Flags{Filter: Filter{Namespaces: []string{"shop"}}}, "workload", "web,900"},
		{Flags{Filter: Filter{Namespaces: []string{"sho"}}}, "workload", ""},
		{Flags{Filter: workload("1*")}, "workload", "100,10800"},
		{Flags{Filter: workload("south/*")}, "workload", "99,1800"},
		{Flags{Top: 2}, "workload", "100,10800 99,1800"},
		{Flags{By: "host", Sort: "energy_joules"}, "host", "a,7200 b,4500 c,1800"},
		{Flags{By: "host", Sort: "idle_gpu_seconds", Top: 1}, "host", "b,4500"},
		{Flags{By: "hour", Sort: "hour", Top: 1}, "hour", "2026-11-01 09:00,3600"},
		{Flags{By: "host", Sort: "cost", PriceKWh: "1"}, "host", "a,7200 b,4500 c,1800"},
	} {
		same(t, c.flags, c.want, cells(t, billOf(t, "UTC", c.flags, all...), c.key, "billed_gpu_seconds"))
	}
}

func TestOversizedRequestsComeFirst(t *testing.T) {
	small := figures{model.Utilization: 360, model.MemoryPeak: 2 << 30}
	unused := figures{model.AllocatedSeconds: 3600, model.BilledSeconds: 3600, model.IdleSeconds: 3600}
	older := site()[0]
	older.Set(model.Utilization, 360)
	all := []model.Record{
		gpuHour(eightOClock, "a", 0, job("1", "alice", ""), training(nil)),
		gpuHour(eightOClock, "a", 1, job("2", "bob", ""), training(small)),
		gpuHour(eightOClock, "a", 2, job("3", "carol", ""), training(nil)),
		gpuHour(eightOClock, "a", 3, job("3", "carol", ""), unused),
		gpuHour(eightOClock, "a", 4, job("3", "carol", ""), unused),
		gpuHour(eightOClock, "a", 5, job("4", "dave", ""), training(figures{model.Utilization: 360})),
		older,
	}
	flags := Flags{Sort: "oversized_gpu_seconds"}
	same(t, flags, "3,7200 2,3600 1,0 4,0 100,", cells(t, billOf(t, "UTC", flags, all...), "workload", "oversized_gpu_seconds"))

	flags.Top = 2
	same(t, flags, `GPU usage from 2026-11-01 08:00:00 UTC until 2026-11-01 09:00:00 UTC

KIND       WORKLOAD  GPU HOURS  IDLE HOURS    KWH  UTIL  PEAK MEMORY  XIDS  OVERSIZED
slurm_job  3              3.00        2.00  0.500   90%     60.0 GiB     0       2.00
slurm_job  2              1.00        0.00  0.500   10%      2.0 GiB     0       1.00
(3 more)                  3.00        0.00  1.500   37%     60.0 GiB     0       0.00
total                     7.00        2.00  2.500   42%     60.0 GiB     0       3.00
`, show(t, Text, flags, all...))
}

func TestOlderAndNewerRecordsMix(t *testing.T) {
	older := site()[0]
	newer := gpuHour("2026-11-01T09:00:00Z", "a", 7, older.Workload, training(figures{model.BilledSeconds: 1800, model.ThrottledSeconds: 60}))
	keys := []string{"billed_gpu_seconds", "throttled_gpu_seconds", "stalled_gpu_seconds", "temperature_peak_celsius", "cost"}
	for by, want := range map[string]string{"hour": "3600,,,,2 1800,60,0,61,1", "workload": "5400,60,0,61,3", "": "5400,60,0,61,3"} {
		flags := Flags{By: by, Filter: workload("100"), PricesGPUHour: []string{"2"}}
		same(t, by, want, cells(t, billOf(t, "UTC", flags, older, newer), keys...))
	}
}

func TestARowOfCardsHasTheirCapacityAndUtilization(t *testing.T) {
	all := observed("a", 8)
	all[0].Set(model.BusySeconds, 0.9*3600)
	all[0].Set(model.OccupiedSeconds, 3600)
	all[0].Set(model.UnfitSeconds, 900)
	for _, name := range []string{"ollama", "jellyfin", "xorg"} {
		all = append(all, gpuHour(eightOClock, "a", 0, model.Workload{Kind: "unit", Name: name}, figures{
			model.GPUSeconds: 3600, model.BilledSeconds: 1200, model.SampledSeconds: 3600, model.Utilization: 0.3 * 3600,
		}))
	}
	same(t, "by host", `GPU usage from 2026-11-01 08:00:00 UTC until 2026-11-01 09:00:00 UTC

HOST  GPU HOURS  IDLE HOURS  CAPACITY  UNFIT  KWH  UTIL  PEAK MEMORY  XIDS
a          1.00           -      1.00   0.25    -   90%            -     0
`, show(t, Text, Flags{By: "host"}, all...))
	for _, flags := range []Flags{{By: "kind"}, {By: "host", Filter: workload("xorg")}} {
		if got := cells(t, billOf(t, "UTC", flags, all...), "utilization_mean_ratio"); strings.TrimSpace(got) != "0.3" {
			t.Errorf("%+v: %q", flags, got)
		}
	}
}

func TestARowOfAGPUSaysWhereItWasLast(t *testing.T) {
	first := observed("a", 8)[0]
	moved := gpuHour("2026-11-01T09:00:00Z", "b", 2, nobody, figures{model.BilledSeconds: 0, model.CapacitySeconds: 3600})
	moved.Device.GPU = first.Device.GPU
	const want = `GPU usage from 2026-11-01 08:00:00 UTC until 2026-11-01 10:00:00 UTC

GPU     HOST  INDEX  PCI BUS ID        GPU HOURS  IDLE HOURS  CAPACITY  KWH  UTIL  PEAK MEMORY  XIDS
GPU-a7  b     2      00000000:3D:00.0       0.00           -      2.00    -     -            -     0
`
	same(t, "in order", want, show(t, Text, Flags{By: "gpu"}, first, moved))
	same(t, "reversed", want, show(t, Text, Flags{By: "gpu"}, moved, first))
}

func TestPricesByModelAndProfile(t *testing.T) {
	var all []model.Record
	for i, device := range []deviceType{{"NVIDIA H100 80GB HBM3", ""}, {"NVIDIA H100 NVL", ""}, {"NVIDIA H100 80GB HBM3", "1g.10gb"}, {"NVIDIA L4", ""}} {
		r := gpuHour(eightOClock, "a", i, job(fmt.Sprint(i), "", ""), figures{model.BilledSeconds: 3600})
		r.Device.Model = device.model
		r.Device.MIGProfile = device.profile
		if device.profile != "" {
			r.Set(model.BilledSeconds, 3600.0/7)
		}
		all = append(all, r)
	}
	for _, c := range []struct{ prices, costs, warning string }{
		{"7", "7 7 1 7", ""},
		{"H100 NVL=4;h100=7;1g.10gb=0,5;1", "7 4 0.5 1", ""},
		{"H100=1;H100=7;L4=0", "7 7 1 0", ""},
		{"H100=1;;7", "7 7 1 7", ""},
		{"H100=7", "7 7 1 ", `"NVIDIA L4" has no price`},
		{"H10O=3;7", "7 7 1 7", `"H10O" is not part of any model`},
	} {
		bill := billOf(t, "UTC", Flags{PricesGPUHour: strings.Split(c.prices, ";")}, all...)
		same(t, c.prices, c.costs, cells(t, bill, "cost"))
		warnings := strings.Join(slices.Concat(bill.Incomplete(), bill.UnusedPrices()), "\n")
		if !strings.Contains(warnings, c.warning) || (c.warning == "") != (warnings == "") {
			t.Errorf("%s: %s", c.prices, warnings)
		}
	}
}

func TestABillSaysWhatItLacks(t *testing.T) {
	with := func(c model.Column, value float64) []model.Record {
		all := observed("a", 0, 1)
		all[1].Set(c, value)
		return all
	}
	rebooted := observed("a", 0, 1, 2)
	rebooted[1].Set(model.CapacitySeconds, 3000)
	short := gpuHour("2026-11-01T00:00:00Z", "a", 0, job("7", "", ""), training(nil))

	for name, c := range map[string]struct {
		flags   Flags
		records []model.Record
		want    string
	}{
		"complete, in any order": {records: slices.Concat(observed("a", 2, 0, 1), observed("b", 0, 1, 2))},
		"a reboot":               {records: rebooted},
		"holes": {
			records: observed("a", 0, 2, 6, 7),
			want:    "host a has no records for 4.0 of 8.0 hours, in 2 gaps, the longest from 2026-11-01 03:00:00 UTC until 2026-11-01 06:00:00 UTC",
		},
		"one host ends early": {
			records: slices.Concat(observed("a", 0, 1), observed("b", 0)),
			want:    "host b has no records for 1.0 of 2.0 hours, from 2026-11-01 01:00:00 UTC until 2026-11-01 02:00:00 UTC",
		},
		"that host is not asked for": {flags: Flags{Filter: Filter{Hosts: []string{"a"}}}, records: slices.Concat(observed("a", 0, 1), observed("b", 0))},
		"all hosts end early": {
			Flags{Month: "2026-11"}, observed("a", 0),
			"host a has no records for 719.0 of 720.0 hours, from 2026-11-01 01:00:00 UTC until 2026-12-01 00:00:00 UTC",
		},
		"a host was last gathered before": {
			Flags{Since: "2026-11-01"}, slices.Concat(observed("a", 0), observed("b", -5)),
			"host b has no records for 1.0 of 1.0 hours, from 2026-11-01 00:00:00 UTC until 2026-11-01 01:00:00 UTC",
		},
		"a host was never gathered": {Flags{Filter: Filter{Hosts: []string{"a", "b"}}}, observed("a", 0), `there are no records of the host "b"`},
		"older records": {
			records: []model.Record{site()[0], hourOf("2026-11-01T10:00:00Z", "a", "0", nobody, nil)},
			want:    "host a has no records for 1.0 of 3.0 hours, from 2026-11-01 09:00:00 UTC until 2026-11-01 10:00:00 UTC",
		},
		"a hole after a summary's job": {flags: Flags{Filter: workload("7")}, records: append(observed("a", 0, 5), short)},
		"dropped":                      {records: with(model.DroppedRecords, 12), want: "host a dropped 12 of its records while it could not write them"},
		"a cycle without samples": {
			records: []model.Record{gpuHour(eightOClock, "a", 0, job("7", "", ""), training(figures{model.UnmeteredSeconds: 10}))},
		},
		"a failed counter": {
			records: with(model.UnmeteredSeconds, 1800),
			want:    "the energy of 0.50 GPU hours is in no workload's row, since a card's counter could not be read or divided; --sort=unmetered_gpu_seconds shows whose it is",
		},
	} {
		same(t, name, c.want, strings.Join(billOf(t, "UTC", c.flags, c.records...).Incomplete(), "\n"))
	}
}

func TestTheWarningsOfAFleetAreShort(t *testing.T) {
	var all []model.Record
	for n := range 100 {
		all = append(all, observed(fmt.Sprint("node", n), 0, 2)...)
	}
	warnings := billOf(t, "UTC", Flags{}, all...).Incomplete()
	same(t, "the last", "90 more hosts have missing hours", strings.Join(warnings[maxNamed:], "\n"))
}

func TestTooManyRowsAreRefused(t *testing.T) {
	bill := billOf(t, "UTC", Flags{})
	r := site()[0]
	long := strings.Repeat("x", 100_000)
	var err error
	for n := 0; err == nil && n < 1000; n++ {
		r.Name = fmt.Sprint(n, long)
		err = bill.Add(&r)
	}
	if err == nil || !strings.Contains(err.Error(), "ask for a shorter period") {
		t.Error(err)
	}
}
