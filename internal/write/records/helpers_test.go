package records_test

import (
	"strings"
	"testing"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
)

const nov = "2026-11-01T08:00:00Z"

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
