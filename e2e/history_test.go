package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// storedEvents reads the file itself, since events hides a repeat.
func storedEvents(dir string) (list []string) {
	for line := range strings.Lines(rig.ReadFile(dir + "/events.jsonl")) {
		var e struct {
			Event, Problem string
			Xid, Count     int
		}
		if json.Unmarshal([]byte(line), &e) != nil {
			continue
		}
		if e.Problem == "" {
			e.Problem = fmt.Sprint(e.Xid, " x", e.Count)
		}
		list = append(list, e.Event+" "+e.Problem)
	}
	return list
}

func TestEventsWaitForTheDataDirectory(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	h.underSystemd()
	data := h.Dir + "/blocked/data"
	flag := "--data.directory=" + data
	rig.WriteFile(h.Dir+"/blocked", "")
	(&kernelLog{h: h}).add(4, xidLine(48)+"\x1b[2J")
	args := []string{flag, "--no-usage"}
	h.run(0, args...).says("cannot write to "+data, "--data.directory").has("nvidia_health_status 2", `gpu_textfile_collector_success{collector="health"} 0`)
	h.run(0, args...).says()
	contains(t, h.run(0, "events", flag).stdout, "Xid 48", `\x1b[2J`, "xid started")
	contains(t, h.run(1, "doctor", flag).stdout, "the fault history cannot be kept in "+data)

	rig.Must(os.Remove(h.Dir + "/blocked"))
	h.run(0, args...).says("ended").has(`gpu_textfile_collector_success{collector="health"} 1`)
	same(t, []string{"xid 48 x1", "start xid"}, storedEvents(data))
	_, touched := h.runFailing("^"+data, 1, syscall.EIO, args...)
	same(t, "", touched)
}

func TestNoFailureOfTheDataDirectoryLosesOrDoublesAnEvent(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, kill} {
		t.Run(fmt.Sprint(int(errno)), func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1))
			h.Binary = plain
			data := h.State + "/data"
			args := []string{"--collector.disable-defaults", "--collector.xid", "--collector.health"}
			var want []string
			for n := 1; ; n++ {
				h.rebootAs(fmt.Sprint("boot-", n))
				(&kernelLog{h: h}).add(4, xidLine(48))
				o, failed := h.runFailing("^"+data, n, errno, args...)
				if errno != kill {
					same(t, 0, o.code)
					o.has("nvidia_health_status 2")
				}
				h.run(0, args...)
				if n > 1 {
					want = append(want, "end xid")
				}
				want = append(want, "xid 48 x1", "start xid")
				got := storedEvents(data)
				for _, e := range want[len(want)-min(3, len(want)):] {
					if count := func(list []string) int { return strings.Count(strings.Join(list, ","), e) }; count(got) != count(want) {
						t.Fatalf("after %s failed, the events are %q", failed, got)
					}
				}
				if failed == "" {
					same(t, true, n > 5)
					break
				}
			}
			same(t, []string{"events.jsonl", "health.json", "usage-retention"}, names(data))
		})
	}
}

func TestAStormOfXidsLeavesASmallHistory(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	lines := make([]string, 100_000)
	for i := range lines {
		lines[i] = fmt.Sprintf("NVRM: Xid (PCI:0000:3b:00): 13, pid=%d, name=a, Graphics Exception", i+1)
	}
	(&kernelLog{h: h}).add(4, lines...)
	h.run(0).has(xids(13, "application", 100_000), "nvidia_health_status 0")
	stored := storedEvents(h.State + "/data")
	same(t, []string{"xid 13 x1", "xid 13 x99984"}, stored[15:])
}
