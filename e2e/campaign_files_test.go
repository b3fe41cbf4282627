package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// A billedHost is a metered host under the timer, with the truth of all that happened on it.
type billedHost struct {
	*host
	log *kernelLog
	// drawn is each GPU's joules in this boot, and earlier that of the boots before.
	drawn, earlier, xids, reboots int
	// seconds is the GPU time that the boots before have published.
	seconds float64
}

func newBilledHost(t *testing.T) *billedHost {
	h := meteredHost(t)
	h.underSystemd()
	return &billedHost{host: h, log: &kernelLog{h: h}}
}

// work draws some energy, and logs an Xid that is no problem.
func (b *billedHost) work() {
	b.drawn += 8
	b.xids++
	b.meter(b.drawn)
	b.log.add(4, xidLine(31))
}

// syncIsDue makes the next cycle one of those that sync the usage records.
func (b *billedHost) syncIsDue() {
	path := b.State + "/state.json"
	rig.WriteFile(path, regexp.MustCompile(`"synced_at":\d+`).ReplaceAllString(rig.ReadFile(path), `"synced_at":0`))
}

func (b *billedHost) reboot() {
	b.seconds += b.parse(b.Text()).Sum("nvidia_workload_gpu_seconds_total")
	b.reboots++
	b.earlier += b.drawn
	b.drawn = 0
	b.log = &kernelLog{h: b.host}
	b.Write("proc/sys/kernel/random/boot_id", fmt.Sprint("boot-", b.reboots))
	b.Write("dev/kmsg", "")
	b.meter(0)
}

// audit runs a cycle, and holds the metrics, the records and the events to the truth.
func (b *billedHost) audit() {
	b.t.Helper()
	o := b.run(0).credited(b.drawn).lacks("nvidia_health_problem")
	var rows []map[string]any
	rig.Must(json.Unmarshal([]byte(b.run(0, "usage", "--format=json", "--by=host", b.State+"/data/usage").says().stdout), &rows))
	same(b.t, float64(2*(b.earlier+b.drawn)), rows[0]["energy_joules"].(float64))
	// Each series and each record is cut to the millisecond.
	if want, got := b.seconds+o.Sum("nvidia_workload_gpu_seconds_total"), rows[0]["gpu_seconds"].(float64); math.Abs(want-got) > 0.008*float64(b.reboots+1) {
		b.t.Errorf("the records have %v GPU seconds, and the metrics %v", got, want)
	}
	xids := 0
	for line := range strings.Lines(rig.ReadFile(b.State + "/data/events.jsonl")) {
		var event struct{ Count int }
		rig.Must(json.Unmarshal([]byte(line), &event))
		xids += max(event.Count, 1)
	}
	same(b.t, b.xids, xids)
}

// Each operation on the state, the data directory and the output fails in turn, or is a run's last.
func TestCampaignFileOperations(t *testing.T) {
	failures := []syscall.Errno{kill, syscall.EIO, syscall.ENOSPC, syscall.ENFILE, syscall.EROFS}
	for cycle, prepare := range map[string]func(*billedHost){
		"usual":   func(*billedHost) {},
		"syncing": (*billedHost).syncIsDue,
		"first":   (*billedHost).reboot,
	} {
		t.Run(cycle, func(t *testing.T) {
			t.Parallel()
			b := newBilledHost(t)
			rng := random(t)
			tried := map[string]int{}
			dirs := regexp.QuoteMeta(b.State) + "|" + regexp.QuoteMeta(b.Out)
			try := func(n int, errno syscall.Errno) (reached bool) {
				b.work()
				b.run(0)
				if cycle != "first" {
					b.work()
				}
				prepare(b)
				o, failed := b.runFailing(dirs, n, errno)
				operation, _, _ := strings.Cut(failed, " ")
				tried[operation]++
				o.count("nvidia_device_up", 2).lacks(`nvidia_health_problem`)
				b.audit()
				if t.Failed() {
					t.Fatalf("after errno %d in operation %d, %s:\n%s", int(errno), n, failed, o.stderr)
				}
				return failed != ""
			}
			for n, reached := 1, true; reached; n++ {
				chosen := failures
				if !*soak {
					n += rng.IntN(6)
					chosen = []syscall.Errno{failures[rng.IntN(len(failures))]}
				}
				for _, errno := range chosen {
					reached = try(n, errno)
				}
			}
			t.Log("failed:", tried)
			if len(tried) < 4 {
				t.Error("too few kinds of operation were reached")
			}
		})
	}
}

func TestCampaignEveryCommandAtOnce(t *testing.T) {
	t.Parallel()
	b := newBilledHost(t)
	rounds := 2
	if *soak {
		rounds = 100
	}
	for round := range rounds {
		b.work()
		b.run(0)
		b.drawn += 8
		b.meter(b.drawn)
		timer := startProcess(t, b.Command())
		var others []*background
		for _, command := range []string{"check", "status", "usage", "events"} {
			others = append(others, startProcess(t, b.byHand().Command(command)))
		}
		for job := 2 * round; job < 2*round+2; job++ {
			others = append(others, startProcess(t, b.byHand().hookCommand("start", job, "0")))
			others = append(others, startProcess(t, b.byHand().hookCommand("end", job, "0")))
		}
		for _, other := range others {
			if err := other.wait(); err != nil {
				t.Errorf("%v: %v\n%s", other.Args, err, rig.ReadFile(other.log))
			}
		}
		if timer.wait() != nil {
			contains(t, rig.ReadFile(timer.log), "another run has held the lock")
		}
		b.audit()
	}
	same(t, 0, b.waitingNotes())
}
