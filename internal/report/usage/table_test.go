package usage

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"

	"github.com/google/go-cmp/cmp"
)

const kWh = 3_600_000

func in(zone, date string) time.Time {
	location, err := time.LoadLocation(zone)
	t, parseErr := time.Parse(time.RFC3339, date)
	if err != nil || parseErr != nil {
		panic(zone + " " + date)
	}
	return t.In(location)
}

type figures = map[model.Column]float64

func amounts(figures figures) (a model.Amounts) {
	for column, value := range figures {
		a.Set(column, value)
	}
	return a
}

func hourOf(start, host, minor string, w model.Workload, f figures) model.Record {
	at := in("UTC", start).UnixMilli()
	return model.Record{
		Device:   model.Device{Host: host, DeviceID: model.DeviceID{GPU: "GPU-" + host + minor}, Minor: minor, Model: "H100"},
		Workload: w, Start: at, End: at + 3_600_000, Amounts: amounts(f),
	}
}

// site has a job on two hosts that leaves one GPU idle, a pod, and a card without a counter.
// The records have only the keys of release 0.2.
func site() []model.Record {
	job := model.Workload{Kind: "slurm_job", Name: "100", Tenant: model.Tenant{User: "alice", Account: "physics"}}
	busy := figures{
		model.AllocatedSeconds: 3600, model.GPUSeconds: 3600, model.EnergyJoules: kWh / 2,
		model.SampledSeconds: 3600, model.Utilization: 0.9 * 3600, model.MemoryPeak: 8 << 30,
	}
	slower := maps.Clone(busy)
	maps.Copy(slower, figures{model.Utilization: 0.5 * 3600, model.MemoryPeak: 4 << 30, model.ApportionedJoules: 1.5, model.Xids: 1})
	unused := figures{model.AllocatedSeconds: 3600, model.IdleSeconds: 3600, model.EnergyJoules: 0, model.HeldJoules: kWh / 10}
	otherJob := model.Workload{Kind: "slurm_job", Name: "99", Tenant: model.Tenant{User: "bob"}}
	pod := model.Workload{Kind: "pod", Name: "web", Tenant: model.Tenant{Namespace: "shop"}}
	return []model.Record{
		hourOf("2026-11-01T08:00:00Z", "a", "0", job, busy),
		hourOf("2026-11-01T09:00:00Z", "a", "0", job, slower),
		hourOf("2026-11-01T08:00:00Z", "b", "1", job, unused),
		hourOf("2026-11-01T08:00:00Z", "c", "0", otherJob, figures{model.GPUSeconds: 1800}),
		hourOf("2026-11-01T08:00:00Z", "b", "0", pod, figures{model.AllocatedSeconds: 900, model.GPUSeconds: 3600, model.EnergyJoules: kWh / 5}),
		hourOf("2026-11-01T09:00:00Z", "b", "1", model.Workload{Kind: model.KindNone}, figures{model.EnergyJoules: kWh / 10}),
	}
}

func billOf(t *testing.T, zone string, flags Flags, all ...model.Record) *Bill {
	t.Helper()
	q, err := NewQuery(flags, in(zone, "2026-12-01T00:00:00Z"))
	if err != nil {
		t.Fatal(err)
	}
	bill := NewBill(q)
	for i := range all {
		if err := bill.Add(&all[i]); err != nil {
			t.Fatal(err)
		}
	}
	return bill
}

func printed(bill *Bill, format string) string {
	var out strings.Builder
	if err := bill.Print(&out, format, text.Screen{Columns: text.Unlimited}); err != nil {
		return err.Error() + "\n"
	}
	return out.String()
}

func show(t *testing.T, format string, flags Flags, all ...model.Record) string {
	t.Helper()
	return printed(billOf(t, "UTC", flags, all...), format)
}

func workload(id string) Filter { return Filter{Workload: id} }

func TestFormats(t *testing.T) {
	const keys = "allocated_gpu_seconds,idle_gpu_seconds,gpu_seconds,energy_joules,apportioned_joules,held_joules,utilization_mean_ratio,memory_peak_bytes,xids"
	const laterKeys = ",billed_gpu_seconds,throttled_gpu_seconds,stalled_gpu_seconds,temperature_peak_celsius,power_peak_watts,memory_total_bytes," +
		"capacity_gpu_seconds,unfit_gpu_seconds,busy_gpu_seconds,occupied_gpu_seconds,unmetered_gpu_seconds,oversized_gpu_seconds"
	for _, c := range []struct {
		format string
		flags  Flags
		want   string
	}{
		{Text, Flags{PriceKWh: "0,25", PricesGPUHour: []string{"2"}}, `
GPU usage from 2026-11-01 08:00:00 UTC until 2026-11-01 10:00:00 UTC

KIND       WORKLOAD  GPU HOURS  IDLE HOURS    KWH  UTIL  PEAK MEMORY  XIDS  COST
none       (nobody)       0.00           -  0.100     -            -     0  0.03
pod        shop/web       0.25           -  0.200     -            -     0  0.55
slurm_job  99             0.50           -      -     -            -     0  1.00
slurm_job  100            3.00        1.00  1.100   70%      8.0 GiB     1  6.28
total                     3.75        1.00  1.400   70%      8.0 GiB     1  7.85
`},
		{Text, Flags{Filter: workload("100"), PricesGPUHour: []string{"2"}}, `
GPU usage of slurm_job 100, user alice, account physics
From 2026-11-01 08:00:00 UTC until 2026-11-01 10:00:00 UTC (2h0m0s)
On 2 x H100

HOST   GPU           GPU TIME  IDLE  UTIL  PEAK MEMORY    KWH  XIDS
a      /dev/nvidia0    2h0m0s    0%   70%      8.0 GiB  1.000     1
b      /dev/nvidia1    1h0m0s  100%     -            -  0.100     0
total                  3h0m0s   33%   70%      8.0 GiB  1.100     1

GPU /dev/nvidia0 of a had an Xid, which is an error that the driver logged. Its details are not available here. If the job failed, ask the administrators, who can see them with the events command.
GPU /dev/nvidia1 of b was never used: no process was seen. Ask for fewer GPUs, or check that the program finds them all.
Cost: 6.00
`},
		{CSV, Flags{By: "user, account", PriceKWh: "0.25"}, `
user,account,` + keys + `,cost` + laterKeys + `
,,900,0,3600,1080000,0,0,,,0,0.075,900,,,,,,,,,,0,
alice,physics,10800,3600,7200,3600000,1.5,360000,0.7,8589934592,1,0.275,10800,,,,,,,,,,0,3600
bob,,0,0,1800,,,,,,0,,1800,,,,,,,,,,0,
`},
		{CSV, Flags{By: "host", Filter: workload("slurm_job/100"), Since: "2026-11-01 08:45", Until: "2026-11-01 09:30"}, `
host,` + keys + laterKeys + `
a,2700,0,2700,1350000,0.75,0,0.6333,8589934592,0,2700,,,,,,,,,,0,0
b,900,900,0,0,0,90000,,,0,900,,,,,,,,,,0,900
`},
		{JSON, Flags{By: "model,gpu", Filter: workload("shop/web")}, `
[
{"model":"H100","gpu":"GPU-b0","allocated_gpu_seconds":900,"idle_gpu_seconds":0,"gpu_seconds":3600,"energy_joules":720000,"apportioned_joules":0,"held_joules":0,"utilization_mean_ratio":null,"memory_peak_bytes":null,"xids":0,"host":"b","index":"","pci_bus_id":"","billed_gpu_seconds":900,"throttled_gpu_seconds":null,"stalled_gpu_seconds":null,"temperature_peak_celsius":null,"power_peak_watts":null,"memory_total_bytes":null,"capacity_gpu_seconds":null,"unfit_gpu_seconds":null,"busy_gpu_seconds":null,"occupied_gpu_seconds":null,"unmetered_gpu_seconds":0,"oversized_gpu_seconds":null}
]
`},
		{JSON, Flags{Month: "2026-10"}, "\n[]\n"},
		{Text, Flags{Since: "2026-11-01 10:00"}, "\nThere are no records from 2026-11-01 10:00:00 UTC.\n"},
		{Text, Flags{Filter: workload("10")}, "\nthere is no record of the workload \"10\"; usage without --workload lists them\n"},
	} {
		if diff := cmp.Diff(c.want[1:], show(t, c.format, c.flags, site()...)); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", c.flags, diff)
		}
	}
}

func TestDaysOfAMonthInWhichTheClocksChange(t *testing.T) {
	var all []model.Record
	for at := in("UTC", "2026-09-29T00:00:00Z"); at.Month() < 11 || at.Day() < 3; at = at.Add(time.Hour) {
		all = append(all, hourOf(at.Format(time.RFC3339), "a", "0", model.Workload{}, figures{model.GPUSeconds: 3600, model.Xids: 1}))
	}
	// Adelaide's midnight is in the middle of a record.
	for zone, odd := range map[string]struct {
		day   string
		hours float64
	}{"Europe/Berlin": {"2026-10-25", 25}, "Australia/Adelaide": {"2026-10-04", 23}} {
		var days []struct {
			Day     string
			Seconds float64 `json:"gpu_seconds"`
			Xids    float64
		}
		if err := json.Unmarshal([]byte(printed(billOf(t, zone, Flags{Month: "2026-10", By: "day"}, all...), JSON)), &days); err != nil || len(days) != 31 {
			t.Fatalf("%s: %v, %v", zone, days, err)
		}
		for _, d := range days {
			want := 24.0
			if d.Day == odd.day {
				want = odd.hours
			}
			if d.Seconds != want*3600 || d.Xids != want {
				t.Errorf("%s: %+v, want %v hours", zone, d, want)
			}
		}
	}
}

func TestNamesStayText(t *testing.T) {
	for name, cell := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "＝1": "'＝1", `"=1`: `'"=1`,
		"a;=1": "a;'=1", "a,=1": "a,=1", "\t=1": `\t=1`, "\r=1": `\r=1`, "a\n=1": `a\n=1`, "job-1": "job-1",
		"\x1b[2J\u009b\u202e": `\x1b[2J\u009b\u202e`,
	} {
		w := model.Workload{Kind: name, Name: "w", Tenant: model.Tenant{Namespace: name, User: name, Account: name}}
		r := hourOf("2026-11-01T08:00:00Z", name, name, w, figures{model.AllocatedSeconds: 3600, model.IdleSeconds: 3600})
		rows, err := csv.NewReader(strings.NewReader(show(t, CSV, Flags{By: "user"}, r))).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][0] != cell {
			t.Errorf("%q in CSV: %q, %v", name, rows, err)
		}
		var decoded []struct{ User string }
		if err := json.Unmarshal([]byte(show(t, JSON, Flags{By: "user"}, r)), &decoded); err != nil || decoded[0].User != name {
			t.Errorf("%q in JSON: %q, %v", name, decoded, err)
		}
		for _, flags := range []Flags{{}, {By: "user,host,gpu"}, {Filter: workload("w")}} {
			if out := show(t, Text, flags, r) + show(t, JSON, flags, r); strings.ContainsFunc(out, func(c rune) bool { return c != '\n' && !unicode.IsPrint(c) }) {
				t.Errorf("%q with %+v: %q", name, flags, out)
			}
		}
	}
}

func TestNeverUsedIsSaidOnlyWhenItWasSeen(t *testing.T) {
	for _, c := range []struct {
		allocated, idle, seconds, sampled, busy float64
		want                                    string
	}{
		{600, 595, 0, 0, 0, "no process was seen"},
		{600, 595, 590, 590, 0, "never seen working"},
		{6, 6, 0, 0, 0, "too briefly"},
		{600, 590, 10, 10, 1, "idle for 98%"},
		{600, 0, 600, 0, 0, ""}, // under MIG the driver cannot tell
		{0, 0, 600, 600, 0, ""},
	} {
		s := Sums{End: int64(1000 * max(c.allocated, c.seconds)), Amounts: amounts(figures{
			model.AllocatedSeconds: c.allocated, model.IdleSeconds: c.idle, model.GPUSeconds: c.seconds,
			model.SampledSeconds: c.sampled, model.Utilization: c.busy,
		})}
		got := ""
		if kind := wasteOf(&s); kind != wellUsed {
			got = kind.describe(&s)
		}
		if !strings.Contains(got, c.want) || (c.want == "") != (got == "") {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
