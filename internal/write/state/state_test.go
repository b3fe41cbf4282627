package state

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/records"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRoot returns a host in the boot that bootID names.
func newRoot(t *testing.T, bootID string) host.Root {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/proc/sys/kernel/random", 0o700))
	must(t, os.WriteFile(dir+"/proc/sys/kernel/random/boot_id", []byte(bootID+"\n"), 0o600))
	return host.Root(dir)
}

// cycle is one run that changes the state, or is killed if change is nil.
func cycle(t *testing.T, s *Store, root host.Root, change func(*State)) (lastUnsaved bool, warning error) {
	t.Helper()
	lastUnsaved, err := s.Lock(t.Context())
	must(t, err)
	defer s.Unlock()
	st, warning, err := s.Load(root)
	must(t, err)
	if change != nil {
		change(&st)
		must(t, s.Save(st))
	}
	return lastUnsaved, warning
}

func tick(st *State) { st.Uptime++ }

func wantUptime(t *testing.T, dir, bootID string, want time.Duration) {
	t.Helper()
	if st, err := Peek(dir, bootID); err != nil || st.Uptime != want {
		t.Errorf("uptime %d, want %d; %v", st.Uptime, want, err)
	}
}

func TestRunsThatTakeTurnsSeeEachOthersChanges(t *testing.T) {
	root := newRoot(t, "a")
	daemon := &Store{Dir: t.TempDir() + "/new"}
	for _, s := range []*Store{daemon, {Dir: daemon.Dir}, daemon} {
		_, warning := cycle(t, s, root, tick)
		must(t, warning)
	}
	wantUptime(t, daemon.Dir, "a", 3)
	wantUptime(t, daemon.Dir, "another boot", 0)
}

func TestTheNextRunKnowsThatOneDidNotSave(t *testing.T) {
	root := newRoot(t, "a")
	dir := t.TempDir()
	var got []bool
	for _, change := range []func(*State){tick, nil, tick, tick} {
		lastUnsaved, _ := cycle(t, &Store{Dir: dir}, root, change)
		got = append(got, lastUnsaved)
	}
	if !slices.Equal(got, []bool{false, false, true, false}) {
		t.Errorf("%v", got)
	}
}

func TestTheLockNamesItsHolder(t *testing.T) {
	first := &Store{Dir: t.TempDir()}
	_, err := first.Lock(t.Context())
	must(t, err)
	defer first.Unlock()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (&Store{Dir: first.Dir}).Lock(ended); err == nil || !strings.Contains(err.Error(), fmt.Sprint("PID ", os.Getpid())) {
		t.Error(err)
	}
}

func TestAFileThatCannotBeUsedIsSetAside(t *testing.T) {
	for text, cause := range map[string]string{
		`{"version":2,"boot_id":"a","upt`: "cut short",
		`{"version":99,"ledger":[]}`:      "a later release",
		`{}`:                              "no format version",
		`{"version":1,"boot_id":"a","usage":{"open":["1,2"]}}`:              "damaged",
		`{"version":1,"boot_id":"a","allocations":{"pods":{"rows":"a,b"}}}`: "damaged",
	} {
		s := &Store{Dir: t.TempDir()}
		must(t, os.WriteFile(s.Dir+"/state.json", []byte(text), 0o600))
		_, warning := cycle(t, s, newRoot(t, "a"), tick)
		kept, _ := os.ReadFile(s.Dir + "/state.json.unreadable")
		if warning == nil || !strings.Contains(warning.Error(), cause) || string(kept) != text {
			t.Errorf("%s: %v; kept %q", text, warning, kept)
		}
		wantUptime(t, s.Dir, "a", 1)
	}
}

func TestFormat1KeepsItsPodsAndRecords(t *testing.T) {
	var st State
	must(t, decode([]byte(`{"version":1,"boot_id":"a","uptime":9007199254740993,
		"ledger":{"workloads":[{"gpu":"GPU-0","kind":"pod","name":"web","namespace":"shop"}]},
		"allocations":{"at":1000,"pods":{"devices":[{"gpu":"GPU-0","instance":"3"}],"rows":"uid,web,shop,\"a,b\",0.25,0,300,0,100\n"}},
		"usage":{"stream":"s","opened":2,"devices":[{"host":"node1","gpu":"GPU-0"}],
			"open":["1,0,11,1,1000,2000,unit,\"a,\\\"b\\\"\",,root,,0,0,2000000000,1000000000,500000000,1,1500,500,0,1024,2"],
			"closed":["2,0,11,,1000,2000,slurm_job,7,,alice,physics,3000000000,1000000000,0,0,0,,0,0,0,0,0"]}}`), &st))

	if st.Version != version || st.Uptime != 9007199254740993 {
		t.Errorf("version %d, uptime %d", st.Version, st.Uptime)
	}
	if w := st.Ledger.Workloads[0]; w.Kind != "pod" || w.Name != "web" || w.Namespace != "shop" {
		t.Errorf("the workload is %+v", w)
	}
	pods, _ := json.Marshal(st.Allocations.Pods)
	for _, want := range []string{`"uid":"uid"`, `"container":"a,b"`, `"instance":"3"`, `"ratio":0.25`, `"since":700`, `"counted":1000`, `"worked":900`} {
		if !strings.Contains(string(pods), want) {
			t.Errorf("%s is not in %s", want, pods)
		}
	}

	var lines []byte
	for r := range st.Usage.Copies(0) {
		lines = records.AppendLine(lines, &r)
	}
	const same = `"open":true,"start":"1970-01-01T00:00:01.000Z","end":"1970-01-01T00:00:02.000Z","host":"node1","gpu":"GPU-0",`
	want := `{"version":1,"id":"s-2",` + same + `"workload_kind":"slurm_job","workload":"7","user":"alice","account":"physics",` +
		`"allocated_gpu_seconds":3,"idle_gpu_seconds":1,"billed_gpu_seconds":3}
{"version":1,"id":"s-1",` + same + `"workload_kind":"unit","workload":"a,\"b\"","user":"root","gpu_seconds":2,"energy_joules":1.5,` +
		`"apportioned_joules":0.5,"sampled_gpu_seconds":1,"utilization_mean_ratio":0.5,"memory_peak_bytes":1024,"xids":2,"billed_gpu_seconds":2}
`
	if diff := cmp.Diff(want, string(lines)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheLastOwnerOutlivesAReboot(t *testing.T) {
	dir := t.TempDir()
	forEver := time.Duration(0)
	RememberOwner(owner.Owner{Run: owner.Run{Service: true, Directory: "/out", Settings: owner.Settings{DataDir: dir, UsageRetention: &forEver}}})
	if last := RecallOwner(dir); last.Directory != "/out" || last.UsageRetention == nil || *last.UsageRetention != 0 {
		t.Errorf("%+v", last)
	}
	if last := RecallOwner(t.TempDir()); last.UsageRetention != nil {
		t.Errorf("an empty directory gives %+v", last)
	}
}
