package records

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/internal/model"

	"golang.org/x/sys/unix"
)

type figures = map[model.Column]float64

func amounts(figures figures) (a model.Amounts) {
	for column, value := range figures {
		a.Set(column, value)
	}
	return a
}

func record(number uint64, start string, joules uint64) model.Record {
	return model.Record{
		Stream: "s", Number: number, Start: ms(start), End: ms(start) + 60_000,
		Device:   model.Device{Host: "a", DeviceID: model.DeviceID{GPU: "GPU-1"}},
		Workload: model.Workload{Kind: "user", Name: "alice"},
		Amounts:  amounts(figures{model.EnergyJoules: float64(joules)}),
	}
}

func lines(records ...model.Record) string {
	var b []byte
	for i := range records {
		b = AppendLine(b, &records[i])
	}
	return string(b)
}

func put(t *testing.T, dir, name, contents string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	w.Close()
	return b.String()
}

func readPath(t *testing.T, path string) (got []model.Record, reader *Reader) {
	t.Helper()
	reader = &Reader{Visit: func(r *model.Record) error { got = append(got, *r); return nil }}
	_, err := reader.Read(path, Period{})
	must(t, err)
	must(t, reader.Finish())
	return got, reader
}

func joules(records []model.Record) (sum uint64) {
	for _, r := range records {
		sum += uint64(r.Get(model.EnergyJoules))
	}
	return sum
}

const nov = "2026-11-01T08:00:00Z"

func TestADamagedLineCostsOnlyItself(t *testing.T) {
	good := lines(record(2, nov, 20))
	with := func(old, changed string) string { return strings.Replace(good, old, changed, 1) }
	for name, line := range map[string]string{
		"torn":            good[:70] + "\n",
		"too long":        strings.Repeat("x", 3*MaxLine) + "\n",
		"nested":          strings.Repeat("[", 50_000) + "\n",
		"no object":       "[1]\n",
		"no version":      with(`"version":1,`, ""),
		"no id":           with(`"s-2"`, `""`),
		"negative":        with(":20", ":-20"),
		"huge":            with(":20", ":1e300"),
		"not a number":    with(":20", ":NaN"),
		"text for number": with(":20", `:"20"`),
		"number for text": with(`"alice"`, "7"),
		"no date":         with("2026-11-01T08:00", "2026-11-41T08:00"),
		"ends too early":  with("08:01", "07:01"),
		"lasts for years": with("2026-11-01T08:01", "2926-11-01T08:01"),
	} {
		got, reader := readPath(t, put(t, t.TempDir(), "x", lines(record(1, nov, 1))+line+lines(record(3, nov, 300))))
		if joules(got) != 301 || reader.Damaged != 1 || !strings.HasPrefix(reader.FirstDamaged, "line 2 of ") {
			t.Errorf("%s: %d J, %d damaged at %q", name, joules(got), reader.Damaged, reader.FirstDamaged)
		}
	}
	for name, text := range map[string]string{
		"BOM and CRLF":      "\uFEFF" + with("\n", "\r\n\r\n"),
		"zeros before it":   "\x00\x00\x00" + good,
		"no last newline":   with("\n", ""),
		"unknown keys":      with("{", `{"site":{"rack":[1]},"user":null,`),
		"gzipped":           zipped(good),
		"gzipped in pieces": zipped(good[:9]) + zipped(good[9:]),
	} {
		if got, reader := readPath(t, put(t, t.TempDir(), "x", text)); joules(got) != 20 || reader.Damaged != 0 {
			t.Errorf("%s: %d J, %d damaged", name, joules(got), reader.Damaged)
		}
	}
	if got, reader := readPath(t, put(t, t.TempDir(), "x", with(":1,", ":2,"))); len(got) != 0 || reader.Later != 1 || reader.Damaged != 0 {
		t.Errorf("a later format: %v, %+v", got, reader)
	}
}

func TestEachRecordCountsOnce(t *testing.T) {
	interim := func(number, joules uint64) model.Record {
		r := record(number, nov, joules)
		r.Open = true
		return r
	}
	otherHost, otherBoot := record(1, nov, 1000), record(1, nov, 10_000)
	otherHost.Device.Host, otherBoot.Stream = "b", "t"
	all := []model.Record{
		record(1, nov, 1), record(1, nov, 1),
		interim(2, 10), record(2, nov, 20),
		interim(3, 100), interim(3, 300), interim(3, 200),
		otherHost, otherBoot,
	}
	for range 20 {
		rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		if got, _ := readPath(t, put(t, t.TempDir(), "x", lines(all...))); joules(got) != 11_321 {
			t.Fatalf("%d J from\n%s", joules(got), lines(all...))
		}
	}
}

func TestNumbersShrinkToOneRun(t *testing.T) {
	var set numbers
	order := rand.Perm(500)
	for _, n := range order {
		if n := uint64(n); set.has(n) || !set.add(n) || !set.has(n) || set.add(n) {
			t.Fatalf("at %d of %v", n, order)
		}
	}
	if len(set) != 1 {
		t.Errorf("%v after %v", set, order)
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "a/usage/2026-11.jsonl", lines(record(1, nov, 1)))
	put(t, dir, "a/usage/2026-10.jsonl.gz", zipped(lines(record(2, "2026-10-31T23:00:00Z", 20))))
	put(t, dir, "a/usage/open.jsonl", lines(record(3, nov, 300))+`{"version":1,"id`)
	put(t, dir, "a/events.jsonl", "{}\n")
	put(t, dir, "notes.txt", "hello\n")
	must(t, os.Symlink(filepath.Dir(put(t, t.TempDir(), "b.jsonl", lines(record(4, nov, 4000)))), filepath.Join(dir, "b")))
	if got, reader := readPath(t, dir); joules(got) != 4321 || reader.Damaged != 0 {
		t.Errorf("%d J, %d damaged", joules(got), reader.Damaged)
	}

	// Local November begins in UTC's October, east of Greenwich.
	for since, want := range map[string]int{"2026-11-01T00:00:00Z": 3, "2026-11-01T00:00:00+01:00": 4} {
		read := 0
		reader := Reader{Visit: func(*model.Record) error { read++; return nil }}
		if found, err := reader.Read(dir, Period{Since: time.UnixMilli(ms(since))}); found != 4 || read != want || err != nil {
			t.Errorf("since %s: %d files, %d records, %v", since, found, read, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	whole := zipped(lines(record(1, nov, 1), record(2, nov, 2)))
	for want, prepare := range map[string]func(dir string){
		"cut short or damaged": func(dir string) { put(t, dir, "x.jsonl.gz", whole[:len(whole)-20]) },
		"not a regular file":   func(dir string) { must(t, unix.Mkfifo(filepath.Join(dir, "x.jsonl"), 0o600)) },
		"loop of links":        func(dir string) { must(t, os.Symlink(".", filepath.Join(dir, "x"))) },
	} {
		dir := t.TempDir()
		prepare(dir)
		if _, err := new(Reader).Read(dir, Period{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
