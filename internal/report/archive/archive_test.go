package archive

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/selection"
	"gpu-textfile-collector/internal/write/records"
	"gpu-textfile-collector/internal/write/records/recordstest"

	"golang.org/x/sys/unix"
)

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

// meter is a Sink that adds up joules.
type meter struct{ joules, resets int }

func (m *meter) Add(r *model.Record) error {
	m.joules += int(r.Get(model.EnergyJoules))
	return nil
}

func (m *meter) Reset() { *m = meter{resets: m.resets + 1} }

func everyEvent(*health.Event) bool { return true }

// readPath returns the joules, and what was skipped as one text.
func readPath(t *testing.T, path string) (joules int, skipped string) {
	t.Helper()
	var m meter
	result, err := (&Reader{Records: &m}).Read(Source{Paths: []string{path}})
	must(t, err)
	return m.joules, strings.Join(result.Skipped, "\n")
}

const nov = "2026-11-01T08:00:00Z"

func TestADamagedLineCostsOnlyItself(t *testing.T) {
	good := recordstest.Lines(recordstest.Record(2, nov, 20))
	with := func(old, changed string) string { return strings.Replace(good, old, changed, 1) }
	for name, line := range map[string]string{
		"torn":            good[:70] + "\n",
		"too long":        strings.Repeat("x", 3*records.MaxLine) + "\n",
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
		got, skipped := readPath(t, recordstest.Put(t, t.TempDir(), "x", recordstest.Lines(recordstest.Record(1, nov, 1))+line+recordstest.Lines(recordstest.Record(3, nov, 300))))
		if got != 301 || !strings.HasPrefix(skipped, "skipped 1 damaged line: line 2 of ") {
			t.Errorf("%s: %d J, and %s", name, got, skipped)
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
		if got, skipped := readPath(t, recordstest.Put(t, t.TempDir(), "x", text)); got != 20 || skipped != "" {
			t.Errorf("%s: %d J, and %s", name, got, skipped)
		}
	}
	if got, skipped := readPath(t, recordstest.Put(t, t.TempDir(), "x", with(":1,", ":2,"))); got != 0 || !strings.HasPrefix(skipped, "skipped 1 of the lines, since a later release") {
		t.Errorf("a later format: %d J, and %s", got, skipped)
	}
}

func TestEachRecordCountsOnce(t *testing.T) {
	interim := func(number, joules uint64) model.Record {
		r := recordstest.Record(number, nov, joules)
		r.Open = true
		return r
	}
	otherHost, otherBoot := recordstest.Record(1, nov, 1000), recordstest.Record(1, nov, 10_000)
	otherHost.Device.Host = "b"
	otherBoot.Stream = "t"
	all := []model.Record{
		recordstest.Record(1, nov, 1), recordstest.Record(1, nov, 1),
		interim(2, 10), recordstest.Record(2, nov, 20),
		interim(3, 100), interim(3, 300), interim(3, 200),
		otherHost, otherBoot,
	}
	for range 20 {
		rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		if got, _ := readPath(t, recordstest.Put(t, t.TempDir(), "x", recordstest.Lines(all...))); got != 11_321 {
			t.Fatalf("%d J from\n%s", got, recordstest.Lines(all...))
		}
	}
}

// A clone of a running host finishes the records that were open, while the original adds to them.
func TestTheLatestEndWinsInAnyOrder(t *testing.T) {
	copyOf := func(number, joules uint64, minutes int64, open bool) model.Record {
		r := recordstest.Record(number, nov, joules)
		r.End = r.Start + 60_000*minutes
		r.Open = open
		return r
	}
	all := []model.Record{
		copyOf(1, 100, 1, false), copyOf(1, 6000, 60, false), copyOf(1, 3000, 30, true),
		copyOf(2, 1, 1, false), copyOf(2, 20, 20, true),
		copyOf(1<<40, 400, 5, false),
	}
	for range 50 {
		rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		var m meter
		source := Source{Paths: []string{recordstest.Put(t, t.TempDir(), "x", recordstest.Lines(all[:2]...)), StdinPath}, Stdin: strings.NewReader(zipped(recordstest.Lines(all[2:]...)))}
		_, err := (&Reader{Records: &m}).Read(source)
		if err != nil || m.joules != 6420 || m.resets > 1 {
			t.Fatalf("%+v, %v from\n%s", m, err, recordstest.Lines(all...))
		}
	}
}

func TestOnlyCopiesThatDifferNeedASecondPass(t *testing.T) {
	t.Setenv("TMPDIR", "/nowhere")
	first, later := recordstest.Record(1, nov, 1), recordstest.Record(1, nov, 2)
	later.End += 125
	read := func(all ...model.Record) error {
		_, err := (&Reader{Records: new(meter)}).Read(Source{Paths: []string{StdinPath}, Stdin: strings.NewReader(recordstest.Lines(all...))})
		return err
	}
	must(t, read(first, first))
	must(t, read(later, first))
	if err := read(first, later); err == nil || !strings.Contains(err.Error(), "save it to a file") {
		t.Error(err)
	}
}

func TestDirectories(t *testing.T) {
	dir := t.TempDir()
	recordstest.Put(t, dir, "a/usage/2026-11.jsonl", recordstest.Lines(recordstest.Record(1, nov, 1)))
	recordstest.Put(t, dir, "a/usage/2026-10.jsonl.gz", zipped(recordstest.Lines(recordstest.Record(2, "2026-10-31T23:00:00Z", 20))))
	recordstest.Put(t, dir, "a/usage/open.jsonl", recordstest.Lines(recordstest.Record(3, nov, 300))+`{"version":1,"id`)
	recordstest.Put(t, dir, "a/events.jsonl", "{}\n")
	recordstest.Put(t, dir, "a/health.json", `{"version":1,"boot_id":"b"}`)
	recordstest.Put(t, dir, "notes.txt", "hello\n")
	// An export may have any name.
	must(t, os.Symlink(filepath.Dir(recordstest.Put(t, t.TempDir(), "2020-01.jsonl", recordstest.Lines(recordstest.Record(4, nov, 4000)))), filepath.Join(dir, "b")))
	if got, skipped := readPath(t, dir); got != 4321 || skipped != "" {
		t.Errorf("%d J, and %s", got, skipped)
	}

	// Local November begins in UTC's October, east of Greenwich.
	for since, want := range map[string]int{"2026-11-01T00:00:00Z": 4301, "2026-11-01T00:00:00+01:00": 4321} {
		var m meter
		reader := Reader{Records: &m, Period: selection.Period{Since: time.UnixMilli(recordstest.Millis(since))}}
		if _, err := reader.Read(Source{Paths: []string{dir}}); m.joules != want || err != nil {
			t.Errorf("since %s: %d J, %v", since, m.joules, err)
		}
	}
}

func TestWhatIsNotReadIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ contents, want string }{
		"2026-11.jsonl.xz": {"\xfd7zXZ\x00", "did not read DIR/2026-11.jsonl.xz"},
		"node2.tar":        {"usage/\x00\x00", "did not read DIR/node2.tar"},
		"node2.txt":        {recordstest.Lines(recordstest.Record(2, nov, 2)), "did not read DIR/node2.txt"},
		"node2.jsonl":      {"", "DIR/node2.jsonl has no records"},
		"node2/.retention": {"", "DIR/node2 has no records"},
	} {
		dir := t.TempDir()
		recordstest.Put(t, dir, "node1.jsonl", recordstest.Lines(recordstest.Record(1, nov, 1)))
		recordstest.Put(t, dir, name, c.contents)
		if got, skipped := readPath(t, dir); got != 1 || !strings.HasPrefix(strings.ReplaceAll(skipped, dir, "DIR"), c.want) {
			t.Errorf("%s: %d J, and %q", name, got, skipped)
		}
	}
}

func event(host, id, date string) string {
	return `{"version":1,"id":"` + id + `","time":"` + date + `","event":"start","host":"` + host + `"}` + "\n"
}

func TestEachKindOfLineIsSkippedByTheOther(t *testing.T) {
	tricky := recordstest.Record(1, nov, 1)
	tricky.Name = `"event":`
	export := recordstest.Lines(tricky) + event("a", "2", "2026-11-02T00:00:00Z") + event("b", "2", nov) + event("a", "3", "2026-11-03T00:00:00Z")
	path := recordstest.Put(t, t.TempDir(), "x", export+export)
	if got, skipped := readPath(t, path); got != 1 || skipped != "" {
		t.Errorf("%d J, and %s", got, skipped)
	}

	result, err := (&Reader{KeepEvent: everyEvent}).Read(Source{Paths: []string{path}})
	must(t, err)
	var ids []string
	for _, e := range result.Events {
		ids = append(ids, e.Host+e.ID)
	}
	if got := strings.Join(ids, " "); got != "b2 a2 a3" || result.Skipped != nil {
		t.Errorf("%s, and %s", got, result.Skipped)
	}
}

func TestEventsThatCannotBeReadDoNotStopTheRecords(t *testing.T) {
	dir := t.TempDir()
	recordstest.Put(t, dir, "usage/2026-11.jsonl", recordstest.Lines(recordstest.Record(1, nov, 1)))
	must(t, os.Mkdir(dir+"/events.jsonl", 0o700))
	for _, source := range []Source{{DataDir: dir}, {Paths: []string{dir}}} {
		var m meter
		result, err := (&Reader{Records: &m, KeepEvent: everyEvent}).Read(source)
		if err != nil || m.joules != 1 || result.EventsErr == nil {
			t.Errorf("%+v: %d J, %+v, %v", source, m.joules, result, err)
		}
		if _, err := (&Reader{KeepEvent: everyEvent}).Read(source); err == nil {
			t.Errorf("%+v: no error for the events alone", source)
		}
	}
}

func TestRefusals(t *testing.T) {
	whole := zipped(recordstest.Lines(recordstest.Record(1, nov, 1), recordstest.Record(2, nov, 2)))
	for want, prepare := range map[string]func(dir string){
		"cut short or damaged":           func(dir string) { recordstest.Put(t, dir, "x.jsonl.gz", whole[:len(whole)-20]) },
		"not a regular file":             func(dir string) { must(t, unix.Mkfifo(filepath.Join(dir, "x.jsonl"), 0o600)) },
		"loop of links":                  func(dir string) { must(t, os.Symlink(".", filepath.Join(dir, "x"))) },
		"unpack or rename files such as": func(dir string) { recordstest.Put(t, dir, "x.jsonl.xz", "") },
	} {
		dir := t.TempDir()
		prepare(dir)
		if _, err := (&Reader{Records: new(meter)}).Read(Source{Paths: []string{dir}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// endless repeats what a function gives for 0, 1, 2 and so on.
type endless struct {
	next  func(n int) string
	count int
	rest  string
}

func (e *endless) Read(into []byte) (int, error) {
	if e.rest == "" {
		e.rest = e.next(e.count)
		e.count++
	}
	n := copy(into, e.rest)
	e.rest = e.rest[n:]
	return n, nil
}

func TestEndlessInputMeetsALimit(t *testing.T) {
	t.Setenv("TMPDIR", "/nowhere") // no copy of the pipe
	long := strings.Repeat("x", 100_000)
	withID := func(id string) string {
		return strings.Replace(recordstest.Lines(recordstest.Record(1, nov, 1)), `"s-1"`, id, 1)
	}
	for name, c := range map[string]struct {
		next func(n int) string
		want string
	}{
		"empty lines":    {func(int) string { return "\n" }, "limit of 100000 lines or 64 MiB"},
		"one line":       {func(int) string { return long }, "limit of 100000 lines or 64 MiB"},
		"streams":        {func(n int) string { return withID(fmt.Sprintf(`"%d%s-1"`, n, long)) }, "limit of 256 MiB"},
		"interim copies": {func(n int) string { return withID(fmt.Sprintf(`"s-%d","open":true,"account":"%s"`, n, long)) }, "limit of 256 MiB"},
		"events": {func(n int) string {
			return event("a", fmt.Sprint(n), nov+`","users":[`+strings.Repeat("{},", 1000)+`{}],"line":"`)
		}, "limit of 128 MiB"},
	} {
		reader := Reader{Records: new(meter)}
		if name == "events" {
			reader = Reader{KeepEvent: everyEvent}
		}
		_, err := reader.Read(Source{Paths: []string{StdinPath}, Stdin: &endless{next: c.next}})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
