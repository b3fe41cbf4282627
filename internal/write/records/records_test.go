package records_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/write/records"
	"gpu-textfile-collector/internal/write/records/recordstest"
)

// running returns a state with an open record of some joules, and a closed one of 1,000.
func running(stream string, joules uint64) usage.State {
	draft := func(number, joules uint64) []usage.Draft {
		r := recordstest.Record(number, nov, joules)
		return []usage.Draft{{Number: number, Workload: r.Workload, Start: r.Start, End: r.End, Amounts: r.Amounts}}
	}
	return usage.State{Stream: stream, Opened: 2, Devices: []model.Device{recordstest.Record(1, nov, 0).Device}, Closed: draft(1, 1000), Open: draft(2, joules)}
}

func grow(st *usage.State, uptime time.Duration) {
	st.Open[0].Amounts.Add(new(recordstest.Amounts(recordstest.Figures{model.EnergyJoules: 1})))
	st.Open[0].ChangedAt = uptime
}

func wantJoules(t *testing.T, path string, want uint64) {
	t.Helper()
	if got, _ := readPath(t, path); joules(got) != want {
		t.Errorf("%d J in %s, want %d", joules(got), filepath.Base(path), want)
	}
}

func TestEveryCycleIsWrittenAndFewAreSynced(t *testing.T) {
	data := t.TempDir()
	st := running("s", 0)
	var synced []int
	for cycle := 1; cycle <= 8; cycle++ {
		uptime := time.Duration(cycle) * 10 * time.Second
		grow(&st, uptime)
		changed, err := records.Write(data, &st, uptime)
		must(t, err)
		if changed {
			synced = append(synced, cycle)
		}
		wantJoules(t, data, 1000+uint64(cycle))
	}
	if !slices.Equal(synced, []int{1, 4, 7}) {
		t.Errorf("synced in cycles %v", synced)
	}
	wantJoules(t, filepath.Join(records.Dir(data), "2026-11.jsonl"), 1000)

	next := running("t", 20_000)
	_, err := records.Write(data, &next, time.Second)
	must(t, err)
	wantJoules(t, filepath.Join(records.Dir(data), "2026-11.jsonl"), 2008)
	wantJoules(t, filepath.Join(records.Dir(data), records.OpenName), 20_000)
}

func TestAKillBeforeTheSecondSaveDoublesNothing(t *testing.T) {
	data := t.TempDir()
	for _, stream := range []string{"s", "s", "t", "t"} {
		st := running(stream, 5)
		_, err := records.Write(data, &st, time.Second)
		must(t, err)
	}
	wantJoules(t, data, 2010)
}

func TestATornLineDoesNotTakeTheNext(t *testing.T) {
	data := t.TempDir()
	st := running("s", 5)
	recordstest.Put(t, records.Dir(data), "2026-11.jsonl", `{"version":1,"id":"s-1","st`)
	_, err := records.Write(data, &st, time.Second)
	must(t, err)
	if got, skipped := readPath(t, data); joules(got) != 1005 || !strings.Contains(skipped, "1 damaged line") {
		t.Errorf("%d J, and %s", joules(got), skipped)
	}
}

func TestAMonthThatCannotBeWrittenIsCaughtUpOn(t *testing.T) {
	data := t.TempDir()
	earlier := running("s", 5)
	earlier.Closed = nil
	_, err := records.Write(data, &earlier, time.Second)
	must(t, err)

	obstacle := recordstest.Put(t, records.Dir(data), "2026-11.jsonl/x", "")
	st := running("t", 20)
	for range 2 {
		if _, err := records.Write(data, &st, time.Second); err == nil || !strings.Contains(err.Error(), records.Dir(data)+": is a directory") {
			t.Error(err)
		}
	}
	must(t, os.RemoveAll(filepath.Dir(obstacle)))
	_, err = records.Write(data, &st, time.Minute)
	must(t, err)
	wantJoules(t, filepath.Join(records.Dir(data), "2026-11.jsonl"), 1005)
	wantJoules(t, data, 1025)
}

func TestADowngradeKeepsTheLaterRecords(t *testing.T) {
	data := t.TempDir()
	st := running("s", 5)
	recordstest.Put(t, records.Dir(data), records.OpenName, `{"version":2}`+"\n")
	_, err := records.Write(data, &st, time.Second)
	must(t, err)
	if got, skipped := readPath(t, data); joules(got) != 1005 || !strings.Contains(skipped, "1 of the lines, since a later release") {
		t.Errorf("%d J, and %s", joules(got), skipped)
	}
}

func TestModes(t *testing.T) {
	defer unix.Umask(unix.Umask(0o077))
	data := t.TempDir()
	st := running("s", 5)
	_, err := records.Write(data, &st, time.Second)
	must(t, err)
	for name, want := range map[string]os.FileMode{".": 0o700, records.OpenName: 0o640, "2026-11.jsonl": 0o640} {
		info, err := os.Stat(filepath.Join(records.Dir(data), name))
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestRetention(t *testing.T) {
	data := t.TempDir()
	today := time.UnixMilli(recordstest.Millis("2026-11-15T00:00:00Z"))
	for name, written := range map[string]string{
		"2025-08.jsonl.gz": "2025-09-01", "2025-09.jsonl": "2025-10-01", "2025-10.jsonl": "2025-10-02", "2026-11.jsonl": "2026-11-15",
		"1970-01.jsonl": "2026-11-14", // from a boot without a clock
		"mine.jsonl":    "2020-01-01",
	} {
		date := time.UnixMilli(recordstest.Millis(written + "T00:00:00Z"))
		must(t, os.Chtimes(recordstest.Put(t, records.Dir(data), name, ""), date, date))
	}
	prune := func(date time.Time, want string) {
		t.Helper()
		must(t, records.Prune(data, date, 400*24*time.Hour))
		left, _ := filepath.Glob(filepath.Join(records.Dir(data), "*.jsonl*"))
		if got := strings.ReplaceAll(strings.Join(left, " "), records.Dir(data)+"/", ""); got != want {
			t.Errorf("on %v: %s", date, got)
		}
	}
	const kept = "1970-01.jsonl 2025-10.jsonl 2026-11.jsonl mine.jsonl"
	prune(today, kept)
	prune(today.AddDate(70, 0, 0), kept)
	prune(today.AddDate(70, 0, 1), kept)
	prune(today.AddDate(-50, 0, 0), kept)
	for hour := range 22 * 24 {
		must(t, records.Prune(data, today.Add(time.Duration(hour)*time.Hour), 400*24*time.Hour))
	}
	prune(today.AddDate(0, 0, 22), "1970-01.jsonl 2026-11.jsonl mine.jsonl")
}
