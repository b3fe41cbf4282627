package worker

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
)

// gathered feeds a gathering one letter per GPU: f finished, u unlisted, n only named, s silent.
func gathered(t *testing.T, gpus string) (*gathering, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer ours.Close()
	defer theirs.Close()
	out := server{reports: gob.NewEncoder(theirs)}
	out.send(report{Driver: &backend.Driver{Count: len(gpus)}})
	for slot, reached := range gpus {
		id := backend.Identity{UUID: fmt.Sprint("GPU-", slot), Index: slot}
		if reached != 's' {
			out.send(report{Slot: slot, Identity: &id})
		}
		if reached == 'f' || reached == 'u' {
			out.send(report{Slot: slot, Device: &backend.Device{Identity: id}, Partial: reached == 'u'})
		}
	}
	g := &gathering{}
	return g, g.run(t.Context(), newReportReader(ours), 0, 200*time.Millisecond)
}

func TestWhatIsLeftAtTheDeadline(t *testing.T) {
	for gpus, want := range map[string]string{
		"fns": "up down down", "uun": "unlisted unlisted down", "fuu": "up unlisted unlisted", "ffu": "up up down", "u": "unlisted",
	} {
		t.Run(gpus, func(t *testing.T) {
			t.Parallel()
			g, err := gathered(t, gpus)
			g.giveUp(&backend.Request{Need: backend.NeedLists}, time.Second)
			var got []string
			for _, dev := range g.Devices {
				switch {
				case !dev.Up():
					got = append(got, "down")
				case dev.ProcessStatus == backend.Failed && dev.SampleStatus == backend.Failed:
					got = append(got, "unlisted")
				default:
					got = append(got, "up")
				}
			}
			if !errors.Is(err, os.ErrDeadlineExceeded) || strings.Join(got, " ") != want {
				t.Errorf("got %v and %v, want %s", got, err, want)
			}
		})
	}
}

func TestOnlyWhatHungBeforeIsCutShort(t *testing.T) {
	second := []HungGPU{{Slot: 1, UUID: "GPU-1"}}
	for name, c := range map[string]struct {
		gpus   string
		before []HungGPU
		want   bool
	}{
		"by its UUID":             {"fn", second, true},
		"by its slot":             {"fs", second, true},
		"another in its slot":     {"fn", []HungGPU{{Slot: 1, UUID: "GPU-9"}}, false},
		"another hangs too":       {"fnn", second, false},
		"nobody else is waiting":  {"nn", append(second, HungGPU{UUID: "GPU-0"}), false},
		"the lists":               {"uu", []HungGPU{{InLists: true}}, true},
		"more than the lists now": {"un", []HungGPU{{Slot: 1, UUID: "GPU-1", InLists: true}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := &gathering{hungBefore: []Record{{Count: len(c.gpus), GPUs: c.before}}}
			for slot, reached := range c.gpus {
				dev := backend.Device{}
				if reached != 's' {
					dev.UUID = fmt.Sprint("GPU-", slot)
				}
				g.Devices, g.stages = append(g.Devices, dev), append(g.stages, map[rune]stage{'f': finished, 'u': partial}[reached])
			}
			if g.onlyHungAreLeft() != c.want {
				t.Errorf("want %v", c.want)
			}
		})
	}
}

func TestGPUThatKeepsHangingIsAwaitedAgainInTime(t *testing.T) {
	records := []Record{{GPUs: []HungGPU{{}}, Awaited: time.Hour}, {GPUs: []HungGPU{{}}}}
	if soon, later := recentlyHung(records, time.Hour+time.Minute), recentlyHung(records, time.Hour+6*time.Minute); len(soon) != 1 || len(later) != 0 {
		t.Errorf("after a minute %v, after six %v", soon, later)
	}
}

func TestGarbledSlotIsRefused(t *testing.T) {
	ours, theirs, _ := os.Pipe()
	defer ours.Close()
	out := server{reports: gob.NewEncoder(theirs)}
	out.send(report{Driver: &backend.Driver{Count: 1}})
	out.send(report{Slot: 1, Device: &backend.Device{}})
	theirs.Close()
	if err := new(gathering).run(t.Context(), newReportReader(ours), 0, time.Minute); !errors.Is(err, errGarbled) {
		t.Errorf("got %v", err)
	}
}
