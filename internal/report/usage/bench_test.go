package usage

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/write/records"
)

// fleet writes the files of 10 hosts, with every key in each record, and 50 users.
func fleet(tb testing.TB, count int) (dir string) {
	dir = tb.TempDir()
	for host := range 10 {
		f, err := os.Create(filepath.Join(dir, fmt.Sprintf("node%d.jsonl", host)))
		if err != nil {
			tb.Fatal(err)
		}
		w, r := bufio.NewWriter(f), site()[1]
		r.Stream, r.Device.Host, r.Device.Model = "5f0c2a9e7b13d846", fmt.Sprint("node", host), "NVIDIA H100 80GB HBM3"
		for c := range model.NumColumns {
			if !r.Known(c) {
				r.Set(c, 12.345)
			}
		}
		for i := range count / 10 {
			r.Number, r.Start, r.End = uint64(i+1), r.Start+120_000, r.End+120_000
			r.Name, r.User, r.Device.GPU = fmt.Sprint(1_000_000+i/4), fmt.Sprint("user", i/4%50), fmt.Sprintf("GPU-%036d", i%8)
			_, _ = w.Write(records.AppendLine(w.AvailableBuffer(), &r))
		}
		if err := w.Flush(); err != nil {
			tb.Fatal(err)
		}
		f.Close()
	}
	return dir
}

// byUser makes the report, and returns the bytes that it still holds at its end.
func byUser(tb testing.TB, dir string, count int) (held int64) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	q, _ := NewQuery(Flags{By: "user"}, time.Now())
	bill := NewBill(q)
	reader := &archive.Reader{Records: bill}
	_, err := reader.Read(archive.Source{Paths: []string{dir}})
	if seconds := Total(bill.Rows()).Get(model.GPUSeconds); err != nil || seconds != 3600*float64(count) {
		tb.Fatalf("%v GPU seconds, %v", seconds, err)
	}
	held = heap() - before
	runtime.KeepAlive(reader)
	return held
}

func TestMemoryFollowsTheRows(t *testing.T) {
	small, large := byUser(t, fleet(t, 4000), 4000), byUser(t, fleet(t, 40_000), 40_000)
	const bytesPerRecord = 8
	if large-small > 36_000*bytesPerRecord {
		t.Errorf("%d bytes for 4,000 records, and %d for 40,000", small, large)
	}
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkRecordsInACycle measures their part of a timer's run: loading, folding, saving and
// writing. One cycle in three syncs, and saves again.
func BenchmarkRecordsInACycle(b *testing.B) {
	for _, count := range []int{8, 1000} {
		b.Run(fmt.Sprint(count, " pods"), func(b *testing.B) {
			in := usage.Input{Date: time.Now(), Host: "node1"}
			for i := range count {
				in.Rows = append(in.Rows, &accounting.Row{
					Workload: model.Workload{Kind: "pod", Name: fmt.Sprint("inference-7d9c5b6f4-", i), Tenant: model.Tenant{Namespace: "research"}},
					Device:   model.DeviceID{GPU: fmt.Sprintf("GPU-%036d", i%8)},
					Entries: []accounting.Entry{{Amounts: amounts(figures{
						model.GPUSeconds: 10.000123456, model.BilledSeconds: 0.08, model.EnergyJoules: 3000.123, model.ApportionedJoules: 3000.123,
						model.SampledSeconds: 10.000123456, model.Utilization: 3.7, model.MemoryPeak: 1 << 33,
					})}},
				})
			}
			data, saved, begin := b.TempDir(), []byte("{}"), cpuTime()
			for b.Loop() {
				in.Now, in.Date = in.Now+10*time.Second, in.Date.Add(10*time.Second)
				for _, row := range in.Rows {
					row.Entries[0].Interval = model.Interval{From: in.Now - 10*time.Second, To: in.Now}
				}
				var st usage.State
				loadErr := json.Unmarshal(saved, &st)
				st = usage.Fold(st, &in)
				saved, _ = json.Marshal(&st)
				changed, err := records.Write(data, &st, in.Now)
				if loadErr != nil || err != nil {
					b.Fatal(loadErr, err)
				} else if changed {
					saved, _ = json.Marshal(&st)
				}
			}
			b.ReportMetric((cpuTime()-begin).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(len(saved))/1024, "KiB-of-state")
		})
	}
}

func BenchmarkUsage(b *testing.B) {
	for _, count := range []int{25_000, 250_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dir := fleet(b, count)
			var held int64
			begin := cpuTime()
			for b.Loop() {
				held = byUser(b, dir, count)
			}
			b.ReportMetric(float64(count*b.N)/(cpuTime()-begin).Seconds(), "records/cpu-s")
			b.ReportMetric(float64(held)/1024, "KiB-held")
		})
	}
}
