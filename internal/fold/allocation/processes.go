package allocation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// A runner is a batch job as its live processes show it.
type runner struct {
	kind, id, user, cgroup string
	// starts holds when its first process on each GPU started, by UUID.
	starts  map[string]time.Duration
	latest  time.Duration
	devices []model.DeviceID
}

func (c *cycle) runningJobs() []*runner {
	var runners []*runner
	byName := map[[2]string]*runner{}
	for i := range c.in.Ledger.Processes {
		p := &c.in.Ledger.Processes[i]
		if !p.Live() || !model.IsJob(p.Kind) {
			continue
		}
		r := byName[[2]string{p.Kind, p.Workload}]
		if r == nil {
			r = &runner{kind: p.Kind, id: p.Workload, user: p.User, cgroup: p.Cgroup, starts: map[string]time.Duration{}}
			byName[[2]string{p.Kind, p.Workload}], runners = r, append(runners, r)
		}
		start := time.Duration(p.Start) * observed.Tick
		r.starts[p.GPU], r.latest = min(cmp.Or(r.starts[p.GPU], start), start), max(r.latest, start)
	}
	if len(runners) == 0 {
		return nil
	}
	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		device := charge.Device
		card := c.card(charge.Device.GPU)
		placed := card != nil && (charge.Device.Instance != "" || !card.MIG())
		if r := byName[[2]string{charge.Kind, charge.Name}]; r != nil && charge.Live && placed && !slices.Contains(r.devices, device) {
			r.devices = append(r.devices, device)
		}
	}
	return runners
}

// runs reports whether the processes are the job's. Those of a job that is known by its SLUID get its id late.
func (r *runner) runs(j *job) bool {
	return j.is(r.kind, r.id) || !j.Hooked && j.Kind == model.KindSlurmJob && r.cgroup != "" && r.cgroup == j.Cgroup
}

func (j *job) runsIn(running []*runner) bool {
	return slices.ContainsFunc(running, func(r *runner) bool { return r.runs(j) })
}

// followProcesses starts the jobs that have no hook, and gives every job the devices that it runs on.
func (c *cycle) followProcesses(running []*runner) {
	for _, r := range running {
		j := c.jobOf(r)
		if j == nil {
			continue
		}
		if !j.Hooked {
			j.ID = r.id
			j.User = r.user
		}
		j.User, j.Cgroup = cmp.Or(j.User, r.user), cmp.Or(j.Cgroup, r.cgroup)
		for _, device := range r.devices {
			if h := j.holding(device); h != nil {
				h.Used = true
			}
		}
		for _, device := range r.devices {
			if j.holding(device) == nil {
				c.believe(j, device, r.starts[device.GPU])
			}
		}
	}
}

// jobOf returns the job of some processes, or nil if they have outlived it.
func (c *cycle) jobOf(r *runner) *job {
	for i := len(c.Jobs) - 1; i >= 0; i-- {
		j := &c.Jobs[i]
		switch {
		case !r.runs(j):
		case j.End == 0:
			return j
		case j.running && r.latest <= j.End:
			return nil
		}
	}
	cgroup, _ := c.cgroupOf(r.kind, r.id)
	c.Jobs = append(c.Jobs, job{Kind: r.kind, ID: r.id, Inode: cgroup.Inode, running: true})
	return &c.Jobs[len(c.Jobs)-1]
}

// believe gives a job a device that it has a process on. It takes the place of one that the
// hook named and the job never used, so that a wrong order of GPUs does not double the bill.
func (c *cycle) believe(j *job, device model.DeviceID, start time.Duration) {
	since := c.At
	if c.last > 0 && c.At-c.last <= longGap {
		since = min(max(start, c.last), c.At)
	}
	next := jobHold{hold: newHold(device, 0, since), Used: true}
	if slices.ContainsFunc(j.Holds, func(h jobHold) bool { return h.Named }) {
		j.Problem = Problem{
			Job: j.ID, Text: fmt.Sprintf("it runs on %s, which its hook did not name", Describe(c.card(device.GPU), device.Instance)),
			Advice: "check the order of the files in gres.conf, and set ConstrainDevices=yes in cgroup.conf",
		}
	}
	for i, h := range slices.Backward(j.Holds) {
		if h.Named && !h.Used {
			next.Since, next.Counted, next.Worked = h.Since, h.Counted, h.Counted
			c.count(j.holder(&h), &h.hold, model.CannotTell, h.Counted, true)
			j.Holds = slices.Delete(j.Holds, i, i+1)
			break
		}
	}
	j.Holds = append(j.Holds, next)
}

// Describe names a device as gres.conf does.
func Describe(card *backend.Device, instance string) string {
	if instance != "" {
		return "instance " + instance + " of /dev/nvidia" + card.Minor
	}
	return "/dev/nvidia" + card.Minor
}
