// Package recordstest builds usage records for the tests of the packages that write and read them.
package recordstest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/write/records"
)

// Figures holds the values of some columns.
type Figures map[model.Column]float64

// Amounts returns amounts in which only those columns are known.
func Amounts(figures Figures) (a model.Amounts) {
	for column, value := range figures {
		a.Set(column, value)
	}
	return a
}

// Millis converts a date in RFC 3339 to milliseconds since 1970. It panics on a bad one.
func Millis(date string) int64 {
	t, err := time.Parse(time.RFC3339, date)
	if err != nil {
		panic(err)
	}
	return t.UnixMilli()
}

// Record returns one minute of one user on one GPU.
func Record(number uint64, start string, joules uint64) model.Record {
	return model.Record{
		Stream: "s", Number: number, Start: Millis(start), End: Millis(start) + 60_000,
		Device:   model.Device{Host: "a", DeviceID: model.DeviceID{GPU: "GPU-1"}},
		Workload: model.Workload{Kind: "user", Name: "alice"},
		Amounts:  Amounts(Figures{model.EnergyJoules: float64(joules)}),
	}
}

// Lines returns the records as they stand in a file.
func Lines(all ...model.Record) string {
	var b []byte
	for i := range all {
		b = records.AppendLine(b, &all[i])
	}
	return string(b)
}

// Put writes a file below dir, with any missing directories, and returns its path.
func Put(t *testing.T, dir, name, contents string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
