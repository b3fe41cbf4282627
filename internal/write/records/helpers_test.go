package records_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/write/records"
)

const nov = "2026-11-01T08:00:00Z"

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

func lines(all ...model.Record) string {
	var b []byte
	for i := range all {
		b = records.AppendLine(b, &all[i])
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

type recordList []model.Record

func (l *recordList) Add(r *model.Record) error {
	*l = append(*l, *r)
	return nil
}

func (l *recordList) Reset() { *l = nil }

// readPath reads as usage does, and returns what it skipped as one text.
func readPath(t *testing.T, path string) (got []model.Record, skipped string) {
	t.Helper()
	reader := archive.Reader{Records: (*recordList)(&got)}
	result, err := reader.Read(archive.Source{Paths: []string{path}})
	must(t, err)
	return got, strings.Join(result.Skipped, "\n")
}

func joules(all []model.Record) (sum uint64) {
	for _, r := range all {
		sum += uint64(r.Get(model.EnergyJoules))
	}
	return sum
}
