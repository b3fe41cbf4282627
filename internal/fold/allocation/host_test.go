package allocation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// A host feeds the real ledger and Fold. Times are in seconds since boot.
type host struct {
	t        *testing.T
	snapshot backend.Snapshot
	visible  map[int]observed.Identity
	pods     pods.View
	notes    []observed.JobNote
	written  int
	// cgroups holds inodes by job. Those in hidden cannot be looked for.
	cgroups map[string]uint64
	hidden  map[string]bool
	// v2 makes the cgroups populated, and says which are missing.
	v2 bool
	// suspended is the time that the host sleeps before its next cycle.
	suspended time.Duration

	ledger ledger.Ledger
	state  State
	view   View
	// open holds the end of the last span of each allocation that has not ended.
	open map[string]time.Duration
}

func at(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func gpu(n int) model.DeviceID { return model.DeviceID{GPU: fmt.Sprint("GPU-", n)} }

// newHost has had one cycle, at 100 s.
func newHost(t *testing.T, gpus int) *host {
	h := &host{
		t: t, visible: map[int]observed.Identity{}, pods: pods.View{Complete: true},
		cgroups: map[string]uint64{}, hidden: map[string]bool{}, open: map[string]time.Duration{},
	}
	for n := range gpus {
		h.snapshot.Devices = append(h.snapshot.Devices, backend.Device{
			Identity:      backend.Identity{UUID: gpu(n).GPU, Index: n, Minor: strconv.Itoa(n), PCIBusID: fmt.Sprintf("00000000:%02X:00.0", 0x3b+n)},
			ProcessStatus: backend.OK, SampleStatus: backend.OK,
		})
	}
	return h.cycle(100)
}

// partition cuts a GPU of 7 slices into instances, given as id and slices.
func (h *host) partition(n int, instances ...[2]int) {
	card := &h.snapshot.Devices[n]
	card.Readings[backend.MIGMode] = backend.Value(1)
	card.InstanceStatus = backend.OK
	card.SampleStatus = backend.Unsupported
	card.Slices = 7
	for _, i := range instances {
		card.Instances = append(card.Instances, backend.Instance{ID: i[0], Slices: i[1], UUIDs: backend.MIGUUIDs{fmt.Sprintf("MIG-%d-%d", n, i[0])}})
	}
}

func (h *host) note(note observed.JobNote) {
	h.written++
	note.Name = strconv.Itoa(h.written)
	h.notes = append(h.notes, note)
}

func prolog(seconds float64, job string, indexes ...int) observed.JobNote {
	return observed.JobNote{At: at(seconds), Job: job, User: "user1", Account: "a" + job, Indexes: indexes}
}

func (h *host) start(seconds float64, job string, indexes ...int) {
	h.note(prolog(seconds, job, indexes...))
}

func (h *host) end(seconds float64, job string) {
	h.note(observed.JobNote{End: true, At: at(seconds), Job: job})
}

func jobOwner(kind, id string) observed.Owner {
	return observed.Owner{Kind: kind, Workload: id, Cgroup: "jobs/" + id}
}

func slurmJob(id string) observed.Owner { return jobOwner(model.KindSlurmJob, id) }

// run puts a process of user1 on a GPU, or on an instance of it.
func (h *host) run(pid, n int, owner observed.Owner, start, sm float64, instance ...int) {
	if owner.Kind != "" {
		h.visible[pid] = observed.Identity{Visible: true, Start: uint64(at(start) / observed.Tick), UID: "1001", User: "user1", Owner: owner}
	}
	p := backend.Process{PID: pid, Compute: true, Memory: backend.Value(1 << 30)}
	for _, id := range instance {
		p.Placements = append(p.Placements, backend.Placement{GPUInstance: id})
	}
	card := &h.snapshot.Devices[n]
	card.Processes = append(card.Processes, p)
	if sm > 0 {
		card.Samples = append(card.Samples, backend.Sample{PID: pid, SM: sm})
	}
}

func (h *host) exit(pid int) {
	delete(h.visible, pid)
	for i := range h.snapshot.Devices {
		card := &h.snapshot.Devices[i]
		card.Processes = slices.DeleteFunc(card.Processes, func(p backend.Process) bool { return p.PID == pid })
		card.Samples = slices.DeleteFunc(card.Samples, func(s backend.Sample) bool { return s.PID == pid })
	}
}

// cycle folds as the service does, through a saved state, and checks what holds for every cycle.
func (h *host) cycle(seconds float64) *host {
	h.t.Helper()
	for i := range h.snapshot.Devices {
		h.snapshot.Devices[i].ReadAt = at(seconds)
	}
	h.ledger = ledger.Fold(h.ledger, ledger.Input{Now: at(seconds), Suspended: h.suspended, Devices: h.snapshot.Devices, Visible: h.visible}, ledger.Options{Retention: time.Minute, Account: true})
	before, _ := json.Marshal(h.state)
	next, view := Fold(h.state, Input{
		Now: at(seconds), Suspended: h.suspended, Snapshot: &h.snapshot, Devices: roster.Devices(h.snapshot.Devices), Ledger: &h.ledger, Pods: h.pods,
		Slurm: observed.Slurm{Notes: h.notes, Cgroups: h.lookForCgroups()},
	})
	if after, _ := json.Marshal(h.state); string(before) != string(after) {
		h.t.Fatalf("Fold changed the old state from\n%s\nto\n%s", before, after)
	}
	saved, _ := json.Marshal(next)
	h.state = State{}
	h.view = view
	h.notes = nil
	h.suspended = 0
	if err := json.Unmarshal(saved, &h.state); err != nil {
		h.t.Fatal(err)
	}
	for _, s := range view.Spans {
		key := fmt.Sprint(s.Kind, s.PodUID, s.Device, s.Since, s.Account)
		last, wasOpen := h.open[key]
		leavesGap := wasOpen && last != s.From && s.Source != FromProcess
		if leavesGap || s.To < s.From || s.Idle > s.To-s.From {
			h.t.Fatalf("at %v s, span %+v does not follow the one that ended at %v", seconds, s, last)
		}
		h.open[key] = s.To
		if s.Ended {
			delete(h.open, key)
		}
	}
	return h
}

func (h *host) lookForCgroups() (found []observed.JobCgroup) {
	add := func(kind, job string) {
		if !h.hidden[job] {
			found = append(found, observed.JobCgroup{
				Kind: kind, Job: job, Path: "jobs/" + job, Inode: h.cgroups[job],
				Populated: h.v2 && h.cgroups[job] != 0, Missing: h.v2 && h.cgroups[job] == 0,
			})
		}
	}
	for job := range h.state.Watched {
		add(job.Kind, job.Job)
	}
	for _, p := range h.visible {
		add(p.Kind, p.Workload)
	}
	for _, note := range h.notes {
		add(model.KindSlurmJob, note.Job)
	}
	return found
}

// shows checks the current allocations, each as "workload device source ratio idle". An unknown idle time is "?".
func (h *host) shows(want ...string) *host {
	h.t.Helper()
	var got []string
	for _, a := range h.view.Current {
		idle := "?"
		if a.IdleKnown {
			idle = a.Idle.String()
		}
		got = append(got, fmt.Sprintf("%s %s %s %.3g %s", a.Name, strings.TrimSuffix(a.Device.GPU+"/"+a.Device.Instance, "/"), a.Source, a.Ratio, idle))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		h.t.Errorf("current allocations:\n got %q\nwant %q", got, want)
	}
	return h
}

// totals returns the seconds of an account or namespace, or without one, those of the jobs that have neither.
func (h *host) totals(name string) (allocated, idle float64) {
	for _, t := range h.view.Tenants {
		if t.Account+t.Namespace == name {
			allocated += t.Allocated.Seconds()
			idle += t.Idle.Seconds()
		}
	}
	return allocated, idle
}

func (h *host) bills(name string, allocated, idle float64) *host {
	h.t.Helper()
	gotAllocated, gotIdle := h.totals(name)
	if got, want := fmt.Sprintf("%.3f s, %.3f idle", gotAllocated, gotIdle), fmt.Sprintf("%.3f s, %.3f idle", allocated, idle); got != want {
		h.t.Errorf("%q is billed %s, want %s", name, got, want)
	}
	return h
}

// warns checks that there is one problem with the text or, for "", none.
func (h *host) warns(text string) *host {
	h.t.Helper()
	if p := h.view.Problems; len(p) != min(len(text), 1) || (text != "" && !strings.Contains(p[0].Text, text)) {
		h.t.Errorf("problems: %+v, want %q", p, text)
	}
	return h
}
