package ledger

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

var processWord = regexp.MustCompile(`^(\d+)([a-z]?)(?:/(\d+))?(?:@(\d+))?(?:,(\w+))?$`)

func number(s string) int { n, _ := strconv.Atoi(s); return n }

func seconds(s string) time.Duration { d, _ := time.ParseDuration(s + "s"); return d }

// input reads one cycle of one GPU with a 500 W limit: "SECONDS JOULES WORD...". A word is a
// condition (see the code), or one of:
//
//	PID[POD][/INSTANCE][@START][,TRAIT]  a listed process that holds PID MiB; the pod is a letter
//	PID:SM                               a sample; PID:eN is one of the encoder
//	iID=SLICES[:ACTIVITY]                a MIG instance of a card with 7 slices
func input(line string) Input {
	words := strings.Fields(line)
	in := Input{Now: seconds(words[0]), Visible: map[int]observed.Identity{}}
	dev := backend.Device{Identity: backend.Identity{UUID: "GPU-a", Minor: "0"}, ReadAt: in.Now, ProcessStatus: backend.OK, SampleStatus: backend.OK}
	dev.Readings.Set(backend.Energy, backend.Value(1000*float64(number(words[1]))))
	dev.Readings.Set(backend.PowerLimit, backend.Value(500_000))
	for _, word := range words[2:] {
		name, percent, sampled := strings.Cut(word, ":")
		switch {
		case word == "nosamples":
			dev.SampleStatus = backend.Unsupported
		case word == "nolist":
			dev.ProcessStatus = backend.Failed
			dev.Processes = nil
		case word == "nocounter":
			dev.Readings[backend.Energy] = backend.Reading{Status: backend.Failed}
		case word == "down":
			dev = backend.Device{Identity: dev.Identity, Fault: backend.Faultf(backend.Lost, "lost")}
		case word == "stepped":
			in.DateStepped = true
		case word == "epilog":
			in.JobNotes = []observed.JobNote{{End: true, Job: "42", At: in.Now}}
		case word[0] == 'i':
			id, slices, _ := strings.Cut(name[1:], "=")
			instance := backend.Instance{ID: number(id), Slices: number(slices)}
			if sampled {
				instance.Readings.Set(backend.SMActivity, backend.Value(float64(number(percent))/100))
			}
			dev.Readings.Set(backend.MIGMode, backend.Value(1))
			dev.Instances = append(dev.Instances, instance)
			dev.Slices = 7
			dev.SampleStatus = backend.Unsupported
		case sampled && percent[0] == 'e':
			dev.Samples = append(dev.Samples, backend.Sample{PID: number(name), Encoder: float64(number(percent[1:]))})
		case sampled:
			dev.Samples = append(dev.Samples, backend.Sample{PID: number(name), SM: float64(number(percent))})
		default:
			listed, id := process(processWord.FindStringSubmatch(word))
			dev.Processes = append(dev.Processes, listed)
			in.Visible[listed.PID] = id
		}
	}
	in.Devices = []backend.Device{dev}
	return in
}

func process(parts []string) (backend.Process, observed.Identity) {
	pid := number(parts[1])
	pod := parts[2]
	instances := parts[3]
	start := parts[4]
	trait := parts[5]
	listed := backend.Process{PID: pid, Memory: backend.Value(float64(pid << 20))}
	for _, id := range instances {
		listed.Placements = append(listed.Placements, backend.Placement{GPUInstance: number(string(id))})
	}
	id := observed.Identity{Visible: true, Start: uint64(seconds(start) / observed.Tick), User: "u"}
	if pod != "" {
		id.Owner = observed.Owner{Kind: model.KindPod, Workload: pod, Pod: pod, Namespace: "ns", PodUID: "uid-" + pod}
	}
	switch trait {
	case "client":
		listed.MPSClient = true
	case "server":
		id.Name = mpsServer
	case "hidden":
		id = observed.Identity{}
	case "nameless":
		id.Missing = observed.PartOwner
		id.Workload = id.PodUID
		id.Pod = ""
		id.Namespace = ""
	case "uid":
		id.Missing = observed.PartUser
		id.User = "1000"
	case "job":
		id.Kind = model.KindSlurmJob
		id.Workload = "42"
	}
	return listed, id
}

var accounting = Options{Account: true, Retention: 5 * time.Minute}

// replay folds cycles that "|" divides, each from the saved form of the last, as the timer does.
// In each it checks that every joule of the rise is charged, unattributed or deferred.
func replay(t *testing.T, history string, opt Options) (l Ledger) {
	t.Helper()
	for line := range strings.SplitSeq(history, "|") {
		var saved Ledger
		if data, err := json.Marshal(l); err != nil || json.Unmarshal(data, &saved) != nil {
			t.Fatalf("cannot save or load %s: %v", data, err)
		}
		l = Fold(saved, input(line), opt)

		var missing int64
		for _, r := range l.Rises {
			missing += int64(r.Energy - r.Unattributed)
		}
		for _, c := range l.Charges {
			missing -= int64(c.Energy)
		}
		if missing != deferred(l)-deferred(saved) {
			t.Errorf("%s: at %q the charges are %d mJ short", history, line, missing)
		}
	}
	return l
}

func deferred(l Ledger) (millijoules int64) {
	for _, p := range l.Processes {
		millijoules += int64(p.Backlog.Energy)
	}
	return millijoules
}

// summary is "PID=JOULES/APPORTIONED ... rest=UNATTRIBUTED".
func summary(l Ledger) (s string) {
	for _, p := range l.Processes {
		s += fmt.Sprintf("%d=%d/%d ", p.PID, p.Energy/1000, p.Apportioned/1000)
	}
	return s + fmt.Sprint("rest=", l.Meters["GPU-a"].Unattributed/1000)
}

// cases maps a name to a history and what show says of its last ledger.
type cases map[string]struct{ history, want string }

func (cs cases) check(t *testing.T, opt Options, show func(Ledger) string) {
	t.Helper()
	for name, c := range cs {
		if got := strings.TrimSpace(show(replay(t, c.history, opt))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
