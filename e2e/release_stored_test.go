package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

var pin = flag.String("pin", "", "a release's binary, from which TestPinRelease writes testdata/release/NAME, by its file name")

// storedReleases have a state, a data directory and JSON outputs in testdata/release.
var storedReleases = []string{"b9dfac2"}

// pinnedHost has two pods on shares of GPU 0, a hooked job on GPUs 1 and 2 that uses only the
// first, a container on a MIG instance, and a GPU with a fault.
func pinnedHost(t *testing.T) *host {
	h := newHost(t)
	h.underSystemd()
	h.Env = append(h.Env, "TZ=UTC")
	h.Write("proc/sys/kernel/hostname", "node1\n")
	var ids []string
	for n := range 4 {
		h.plugGPU(n, "nvidia")
		ids = append(ids, fmt.Sprintf("%s::%d", rig.UUID(0), n))
	}
	train := mlPod(1, "train-0")
	serve := mlPod(2, "serve-0")
	h.Checkpoint(ids, rig.Grant{Pod: train, IDs: ids[:2]}, rig.Grant{Pod: serve, IDs: ids[2:3]})
	h.startIn(1, h.Add(train))
	h.startIn(2, h.Add(serve))
	h.startInJob(slurmCgroup(7), "/step_0/user/task_0")
	h.startIn(4, "/lxc.payload.box")
	(&kernelLog{h: h}).add(4, xidLine(48))
	return h
}

func (h *host) pinnedScenario(counter int) {
	driver := ""
	if *pin != "" {
		driver = "allow_overlap 1"
	}
	h.Scenario(driver,
		rig.Card("h100", 0), joules(counter), onGPU(1, 2), "sample 1 60 5", "sample 2 20 5",
		rig.Card("h100", 1), joules(counter), onGPU(50), "sample 50 90 30",
		rig.Card("h100", 2), joules(counter), "remap_pending 1",
		rig.Card("h200-mig", 3), joules(counter), "process compute 4 2048 3 0")
}

// pinnedCommands are those whose output is stored, by the name of its file.
var pinnedCommands = map[string]string{
	"check.json":         "check --format=json",
	"status.json":        "status --format=json",
	"events.json":        "events --format=json",
	"usage.json":         "usage --format=json --by=workload,user,account,host,gpu,model --price.kwh=1000 --price.gpu-hour=1000",
	"usage.csv":          "usage --format=csv --by=workload,account,day",
	"usage-summary.json": "usage --format=json --workload=7",
}

// TestPinRelease is a tool more than a test. Run the binary with a boot clock of a few seconds, so
// that its state lies in the past on any machine; CONTRIBUTING.md has the command.
func TestPinRelease(t *testing.T) {
	if *pin == "" {
		for _, release := range storedReleases {
			for name := range pinnedCommands {
				contains(t, strings.Join(names(rig.Repo("testdata/release", release)), " "), name)
			}
		}
		return
	}
	dir := rig.Repo("testdata/release", filepath.Base(*pin))
	h := pinnedHost(t)
	h.Binary = *pin
	h.Write("proc/sys/kernel/random/boot_id", "earlier-boot\n")
	for step := range 5 {
		h.pinnedScenario(80 * step)
		if step == 2 {
			h.rebootAs("first-boot")
			(&kernelLog{h: h}).add(4, xidLine(48))
			h.hook("start", 7, "1,2")
		}
		h.run(0)
	}
	rig.WriteFile(dir+"/last.prom", strings.ReplaceAll(h.Text(), h.Dir, "/HOST"))
	for name, command := range pinnedCommands {
		rig.WriteFile(dir+"/"+name, h.finish(h.Command(strings.Fields(command)...)).stdout)
	}
	rig.WriteFile(dir+"/flags.md", h.run(0, "--help-markdown").stdout)
	rig.WriteFile(dir+"/metrics.md", h.run(0, "metrics").stdout)
	rig.WriteFile(dir+"/recording.jsonl", h.run(0, "record", "--cycles=2", "--interval=100ms").stdout)
	rig.WriteFile(dir+"/replay.prom", h.run(0, "replay", dir+"/recording.jsonl").stdout)
	for _, name := range []string{"state.json", "data/health.json", "data/events.jsonl", "data/usage/open.jsonl"} {
		rig.WriteFile(dir+"/state/"+name, strings.ReplaceAll(rig.ReadFile(h.State+"/"+name), h.Dir, "/HOST"))
	}
	for _, month := range rig.Get(filepath.Glob(h.recordsDir() + "/2*.jsonl")) {
		rig.WriteFile(dir+"/state/data/usage/"+filepath.Base(month), rig.ReadFile(month))
	}
}

// upgradedHost is the pinned host with what a release has left on it.
func upgradedHost(t *testing.T, release string) (h *host, stored func(name string) string) {
	dir := rig.Repo("testdata/release", release)
	h = pinnedHost(t)
	h.pinnedScenario(320)
	rig.Must(os.CopyFS(h.State, os.DirFS(dir+"/state")))
	rig.WriteFile(h.State+"/state.json", strings.ReplaceAll(rig.ReadFile(h.State+"/state.json"), "/HOST", h.Dir))
	return h, func(name string) string { return rig.ReadFile(dir + "/" + name) }
}

// keeps checks that a decoded JSON value has every key of a released one, and the same values
// except under the keys that move.
func keeps(t *testing.T, path string, released, now any, moving ...string) {
	t.Helper()
	switch released := released.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range released {
			if _, has := object[key]; !has {
				t.Errorf("%s.%s is gone", path, key)
			} else if !slices.Contains(moving, key) {
				keeps(t, path+"."+key, value, object[key], moving...)
			}
		}
	case []any:
		list, _ := now.([]any)
		if len(list) != len(released) {
			t.Fatalf("%s has %d items, and had %d: %v", path, len(list), len(released), now)
		}
		for i := range released {
			keeps(t, fmt.Sprint(path, "[", i, "]"), released[i], list[i], moving...)
		}
	default:
		if released != now {
			t.Errorf("%s is %v, and was %v", path, now, released)
		}
	}
}

func decodeAll(text string) (values []any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for decoder.More() {
		var value any
		rig.Must(decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

func TestWhatAReleaseStoredGivesItsOutputs(t *testing.T) {
	for _, release := range storedReleases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			h, stored := upgradedHost(t, release)
			output := func(name string) string { return h.finish(h.Command(strings.Fields(pinnedCommands[name])...)).stdout }
			compare := func(name string, moving ...string) {
				keeps(t, name, decodeAll(stored(name)), decodeAll(output(name)), moving...)
			}
			compare("events.json")
			compare("usage.json")
			compare("usage-summary.json")
			rows := strings.Split(output("usage.csv"), "\n")
			for i, row := range strings.Split(stored("usage.csv"), "\n") {
				same(t, true, strings.HasPrefix(rows[i], row))
			}

			const replayed = "recording.jsonl"
			replay := h.parse(h.run(0, "replay", rig.Repo("testdata/release", release, replayed)).stdout).ByID()
			for id, value := range h.parse(stored("replay.prom")).ByID(varying...) {
				if got, ok := replay[id]; !ok || got != value {
					t.Errorf("the replay's %s is %v, and was %v", id, got, value)
				}
			}

			h.run(0)
			words := []string{"summary", "detail", "advice"}
			compare("check.json", words...)
			compare("status.json", append(words, "time", "idle_seconds")...)
		})
	}
}

func TestCountersCarryOnFromAReleasesState(t *testing.T) {
	for _, release := range storedReleases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			h, stored := upgradedHost(t, release)
			h.run(0).says() // to this cycle the date seems to have been set, so it uses no samples
			now := h.run(0).says().ByID()
			for id, before := range h.parse(stored("last.prom")).ByID(varying...) {
				after, ok := now[id]
				timed := strings.Contains(id, "_idle_seconds") || (strings.Contains(id, "_seconds") && after > before)
				if !ok || (after != before && !timed) {
					t.Errorf("%s is %v (present: %v), and was %v", id, after, ok, before)
				}
			}
			// No energy was drawn since, so every record must be there once, and no event is new.
			bills := func(text string) []any { // the GPUs' own rows have gained their capacity
				return slices.DeleteFunc(decodeAll(text)[0].([]any), func(row any) bool { return row.(map[string]any)["workload_kind"] == "none" })
			}
			keeps(t, "usage", bills(stored("usage.json")), bills(h.run(0, strings.Fields(pinnedCommands["usage.json"])...).stdout),
				"allocated_gpu_seconds", "idle_gpu_seconds", "gpu_seconds", "cost", "utilization_mean_ratio")
			keeps(t, "events", decodeAll(stored("events.json")), decodeAll(h.run(0, "events", "--format=json").stdout))
		})
	}
}

func TestEveryFlagOfAStoredReleaseIsStillDocumented(t *testing.T) {
	t.Parallel()
	// flags returns "command --flag=default" for each row of the reference.
	flags := func(page string) (list []string) {
		for section := range strings.SplitSeq(page, "\n## ") {
			command, _, _ := strings.Cut(section, "\n")
			list = append(list, command)
			for _, flag := range matches("(?m)^\\| `(--[^=`]+(?:=[^A-Z`]+)?)", section) {
				list = append(list, command+" "+flag)
			}
		}
		return list
	}
	now := flags(newHost(t).run(0, "--help-markdown").stdout)
	for _, release := range storedReleases {
		released := flags(rig.ReadFile(rig.Repo("testdata/release", release, "flags.md")))
		same(t, true, len(released) > 60)
		same(t, []string{}, slices.DeleteFunc(released, func(flag string) bool { return slices.Contains(now, flag) }))
	}
}
