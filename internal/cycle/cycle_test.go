package cycle

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/read"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/records"
)

// oneGPU is a back end with a card that says nothing but its name.
type oneGPU struct{}

func (oneGPU) Open() error                                     { return nil }
func (oneGPU) Close()                                          {}
func (oneGPU) Survey(*backend.Request) (backend.Driver, error) { return backend.Driver{Count: 1}, nil }
func (oneGPU) Identify(int) (backend.Identity, error) {
	return backend.Identity{UUID: "GPU-0", Minor: "0"}, nil
}
func (oneGPU) Read(int, *backend.Request, *backend.Device) error { return nil }

func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{worker.Command}) {
		if worker.Serve(func(worker.Target) backend.Backend { return oneGPU{} }) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func boot(t *testing.T, c Config, id string) {
	put(t, string(c.Root)+"/proc/sys/kernel/random/boot_id", id)
}

// newService returns the timer's configuration on a new host.
func newService(t *testing.T) Config {
	c := Config{
		Config:         read.Config{Root: host.Root(t.TempDir()), StateDir: t.TempDir(), DataDir: t.TempDir(), Timeout: time.Minute},
		Collectors:     slices.DeleteFunc(collector.All(), func(c collector.Collector) bool { return c.Name != "workload" }),
		Fold:           fold.Options{Usage: true},
		Output:         Output{Files: true, Directory: t.TempDir()},
		Service:        true,
		UsageRetention: 400 * 24 * time.Hour,
	}
	boot(t, c, "first")
	return c
}

func run(t *testing.T, c Config) (outcome Outcome, log string) {
	var lines strings.Builder
	r := New(c, slog.New(slog.NewTextHandler(&lines, nil)))
	outcome = r.Run(t.Context())
	r.Close()
	return outcome, lines.String()
}

func runHealthy(t *testing.T, c Config) {
	t.Helper()
	if outcome, log := run(t, c); outcome != Healthy {
		t.Fatalf("outcome %d: %s", outcome, log)
	}
}

func TestOnlyTheOwnerDeletesRecords(t *testing.T) {
	service := newService(t)
	hook := service
	hook.Output = Output{}
	byHand := service
	byHand.Service = false
	keepsAll := service
	keepsAll.UsageRetention = 0
	keepsAll.NamesUsageRetention = true

	old := records.Dir(service.DataDir) + "/2020-01.jsonl"
	put(t, old, "")
	written := time.Date(2020, 2, 1, 0, 0, 0, 0, time.UTC)
	must(t, os.Chtimes(old, written, written))

	runHealthy(t, keepsAll)
	for _, id := range []string{"first", "second"} {
		boot(t, service, id)
		for name, c := range map[string]Config{"a hook": hook, "a run by hand": byHand} {
			runHealthy(t, c)
			if !isThere(old) {
				t.Fatalf("%s in the %s boot has deleted the old month", name, id)
			}
		}
	}
	runHealthy(t, service)
	if isThere(old) {
		t.Error("the service with the default retention has kept it")
	}
}

func TestARunByHandLeavesTheServicesStateAndFiles(t *testing.T) {
	service := newService(t)
	runHealthy(t, service)
	before, err := os.ReadFile(service.StateDir + "/state.json")
	must(t, err)

	byHand := service
	byHand.Service = false
	byHand.Output.Directory = t.TempDir()
	runHealthy(t, byHand)
	after, _ := os.ReadFile(service.StateDir + "/state.json")
	if !bytes.Equal(before, after) || !isThere(service.Output.Directory+"/gpu_textfile.prom") || !isThere(byHand.Output.Directory+"/gpu_textfile.prom") {
		t.Errorf("the state was\n%s\nand is\n%s", before, after)
	}
}

func TestNoFileStaysFrozenWhereTheServiceWrote(t *testing.T) {
	for name, output := range map[string]Output{"another directory": {Files: true, Directory: t.TempDir()}, "no output": {None: true}} {
		service := newService(t)
		runHealthy(t, service)
		old := service.Output.Directory + "/gpu_textfile.prom"
		service.Output = output
		runHealthy(t, service)
		if isThere(old) {
			t.Errorf("the old file stays after a move to %s", name)
		}
	}
}

func TestAServiceLogsAFaultWhenItStartsAndEnds(t *testing.T) {
	service := newService(t)
	must(t, os.Remove(service.Output.Directory))
	for i, want := range []int{1, 0} {
		if outcome, log := run(t, service); outcome != Unpublished || strings.Count(log, "level=ERROR") != want {
			t.Errorf("run %d: outcome %d, log %q", i, outcome, log)
		}
	}
	must(t, os.Mkdir(service.Output.Directory, 0o700))
	if outcome, log := run(t, service); outcome != Healthy || !strings.Contains(log, "fault ended") {
		t.Errorf("outcome %d, log %q", outcome, log)
	}
}
