package usage

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"gpu-textfile-collector/internal/fold/usage"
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
		r.Idle, r.Held = 12345*time.Millisecond, 1234567
		for i := range count / 10 {
			r.Number, r.Start, r.End, r.Energy = uint64(i+1), r.Start+120_000, r.End+120_000, r.Energy+1
			r.Workload, r.User, r.Device.GPU = fmt.Sprint(1_000_000+i/4), fmt.Sprint("user", i/4%50), fmt.Sprintf("GPU-%036d", i%8)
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
	before, read := heap(), 0
	q, _ := NewQuery(Flags{By: "user"}, time.Now())
	table := NewTable(q)
	reader := &records.Reader{Visit: func(r *usage.Record) error { read++; return table.Add(r) }}
	if _, err := reader.Read(dir, q.Period); err != nil || table.Print(io.Discard) != nil || read != count {
		tb.Fatalf("%d records, %v", read, err)
	}
	held = heap() - before
	runtime.KeepAlive(reader)
	return held
}

func TestMemoryFollowsTheRows(t *testing.T) {
	small, large := byUser(t, fleet(t, 4000), 4000), byUser(t, fleet(t, 40_000), 40_000)
	if large-small > 64<<10 {
		t.Errorf("%d bytes for 4,000 records, and %d for 40,000", small, large)
	}
}

func BenchmarkUsage(b *testing.B) {
	for _, count := range []int{25_000, 250_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dir := fleet(b, count)
			var held int64
			for b.Loop() {
				held = byUser(b, dir, count)
			}
			b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "records/s")
			b.ReportMetric(float64(held)/1024, "KiB-held")
		})
	}
}
