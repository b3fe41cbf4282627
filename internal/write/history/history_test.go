package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/fold/health"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func events(ids ...string) (list []health.Event) {
	for _, id := range ids {
		list = append(list, health.Event{ID: id})
	}
	return list
}

func stored(t *testing.T, dir string) (lines []Line, skipped int) {
	t.Helper()
	data, err := readEvents(dir)
	must(t, err)
	for text := range bytes.Lines(data) {
		if line, ok := ParseLine(text); ok {
			lines = append(lines, line)
		} else {
			skipped++
		}
	}
	return lines, skipped
}

func ids(t *testing.T, dir string) (string, int) {
	t.Helper()
	lines, skipped := stored(t, dir)
	var list []string
	for _, line := range lines {
		list = append(list, line.ID)
	}
	return strings.Join(list, " "), skipped
}

func TestAnAppendThatIsCutAnywhereCanBeRepeated(t *testing.T) {
	dir := t.TempDir() + "/data"
	path := dir + "/" + eventsName
	batch := events("a", "a/end", "b")
	must(t, Append(dir, batch))
	whole, err := os.ReadFile(path)
	must(t, err)
	for cut := 0; cut <= len(whole); cut++ {
		if cut%7 != 0 && cut != len(whole) && whole[cut] != '\n' {
			continue // each append syncs
		}
		must(t, os.WriteFile(path, whole[:cut], 0o600))
		must(t, Append(dir, batch))
		data, _ := os.ReadFile(path)
		if got, skipped := ids(t, dir); got != "a a/end b" || skipped > 1 || strings.Count(string(data), "}\n") != 3 {
			t.Errorf("cut at %d: %s, %d skipped, in:\n%s", cut, got, skipped, data)
		}
	}
}

func TestAStormDoesNotPushOutAHardwareEvent(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/"+eventsName, []byte(`{"version":2,"id":"later"}`+"\n"), 0o600))
	must(t, Append(dir, []health.Event{{ID: "grave", Severity: health.Critical}, {ID: "brake", Severity: health.Warning}}))
	for round := range 12 {
		var batch []health.Event
		for n := range 200 {
			batch = append(batch, health.Event{ID: fmt.Sprint(round, "/", n), Class: "application", Line: strings.Repeat("x", 500)})
		}
		must(t, Append(dir, batch))
		if info, _ := os.Stat(dir + "/" + eventsName); info.Size() > trimAt || info.Mode() != eventsMode {
			t.Fatalf("%d bytes, mode %v", info.Size(), info.Mode())
		}
	}
	if got, skipped := ids(t, dir); !strings.HasPrefix(got, "grave brake ") || !strings.HasSuffix(got, " 11/198 11/199") || skipped != 1 {
		t.Errorf("%d skipped, and kept %.40s ... %s", skipped, got, got[len(got)-40:])
	}
}

func TestOnlyADamagedMemoryMayBeReplaced(t *testing.T) {
	for text, damaged := range map[string]bool{`{"version":1,"count":`: true, `{"count":8}`: true, `{"version":2,"count":"new"}`: false} {
		dir := t.TempDir()
		must(t, os.WriteFile(dir+"/"+memoryName, []byte(text), 0o644))
		if m, err := Recall(dir); err == nil || errors.Is(err, ErrDamaged) != damaged || m.Count != 0 {
			t.Errorf("%s: %+v, %v", text, m, err)
		}
	}
}

// The fixture was written by the binary. Every later version must read it, so it never changes.
func TestFormat1(t *testing.T) {
	const fixture = "../../../testdata/history/1"
	memory, err := Recall(fixture)
	must(t, err)
	lines, _ := stored(t, fixture)
	dir := t.TempDir()
	must(t, Store(dir, memory))
	var all []health.Event
	for _, line := range lines {
		all = append(all, line.Event)
	}
	must(t, Append(dir, all))
	for _, name := range []string{memoryName, eventsName} {
		want, err := os.ReadFile(fixture + "/" + name)
		must(t, err)
		got, _ := os.ReadFile(dir + "/" + name)
		if diff := cmp.Diff(jsonValues(t, want), jsonValues(t, got)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func jsonValues(t *testing.T, text []byte) (values []any) {
	t.Helper()
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var value any
		must(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

func FuzzTrim(f *testing.F) {
	f.Add(`{"version":1,"id":"a","severity":"critical"}` + "\n" + `{"version":1,"id":"b","sev` + "\n" + `{"version":1,"id":"c","severity":"x"}` + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		once := trim([]byte(text))
		if twice := trim(once); string(once) != string(twice) || len(once) > 2*keptBytes {
			t.Errorf("%q, and then %q", once, twice)
		}
	})
}
