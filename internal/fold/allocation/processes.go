package allocation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// jobProcesses summarizes the live GPU processes that have one job id.
type jobProcesses struct {
	kind, id, user, cgroup string
	// firstStart and lastStart are the start times of the oldest and the newest process.
	firstStart, lastStart time.Duration
	// firstStartByGPU is keyed by UUID.
	firstStartByGPU map[string]time.Duration
	devices         []model.DeviceID
}

func (c *cycle) groupProcessesByJob() []*jobProcesses {
	type key struct{ kind, id string }
	var groups []*jobProcesses
	byJob := map[key]*jobProcesses{}
	for i := range c.in.Ledger.Processes {
		p := &c.in.Ledger.Processes[i]
		if !p.Live() || !model.IsJob(p.Kind) {
			continue
		}
		start := time.Duration(p.Start) * observed.Tick
		group := byJob[key{p.Kind, p.Workload}]
		if group == nil {
			group = &jobProcesses{
				kind: p.Kind, id: p.Workload, user: p.User, cgroup: p.Cgroup,
				firstStart: start, firstStartByGPU: map[string]time.Duration{},
			}
			byJob[key{p.Kind, p.Workload}] = group
			groups = append(groups, group)
		}
		group.firstStart = min(group.firstStart, start)
		group.lastStart = max(group.lastStart, start)
		group.firstStartByGPU[p.GPU] = min(cmp.Or(group.firstStartByGPU[p.GPU], start), start)
	}

	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		group := byJob[key{charge.Kind, charge.Name}]
		if group == nil || !charge.Live || slices.Contains(group.devices, charge.Device) {
			continue
		}
		if c.card(charge.Device.GPU) != nil && !c.isUnknownInstance(charge.Device) {
			group.devices = append(group.devices, charge.Device)
		}
	}
	return groups
}

// belongTo reports whether the processes are the job's. A job that is first known by its SLUID
// gets its id later, so the cgroup counts too.
func (p *jobProcesses) belongTo(j *job) bool {
	sameCgroup := !j.Hooked && j.Kind == model.KindSlurmJob && p.cgroup != "" && p.cgroup == j.Cgroup
	return j.hasID(p.kind, p.id) || sameCgroup
}

// processesOf returns nil if the job has no process on a GPU.
func processesOf(j *job, groups []*jobProcesses) *jobProcesses {
	for _, processes := range groups {
		if processes.belongTo(j) {
			return processes
		}
	}
	return nil
}

// applyProcesses starts the jobs that have no hook, and gives every job the devices that it runs on.
func (c *cycle) applyProcesses(groups []*jobProcesses) {
	for _, processes := range groups {
		j := c.findOrStartJob(processes)
		if j == nil {
			continue
		}
		if !j.Hooked {
			j.ID = processes.id
			j.User = processes.user
		}
		j.User = cmp.Or(j.User, processes.user)
		j.Cgroup = cmp.Or(j.Cgroup, processes.cgroup)

		// All used devices are marked first, so that none of them is replaced below.
		for _, device := range processes.devices {
			if d := j.findDevice(device); d != nil {
				d.Used = true
			}
		}
		for _, device := range processes.devices {
			if j.findDevice(device) == nil {
				c.assignObservedDevice(j, device, processes.firstStartByGPU[device.GPU])
			}
		}
	}
}

// findOrStartJob returns nil for processes that are left over from a job that has ended.
func (c *cycle) findOrStartJob(processes *jobProcesses) *job {
	for i := range slices.Backward(c.Jobs) {
		j := &c.Jobs[i]
		switch {
		case !processes.belongTo(j):
		case !j.ended():
			return j
		case j.hasGPUProcess && processes.lastStart <= j.End:
			return nil
		}
	}
	cgroup, _ := c.cgroupOf(processes.kind, processes.id)
	c.Jobs = append(c.Jobs, job{Kind: processes.kind, ID: processes.id, Inode: cgroup.Inode, hasGPUProcess: true})
	return &c.Jobs[len(c.Jobs)-1]
}

// assignObservedDevice gives a job a device that it has a process on. That replaces a device
// which the hook named and the job never used, so that a wrong order of GPUs does not double the bill.
func (c *cycle) assignObservedDevice(j *job, device model.DeviceID, processStart time.Duration) {
	since := c.At
	if c.isRecent(c.previous) {
		since = min(max(processStart, c.previous), c.At)
	}
	added := jobDevice{assignment: newAssignment(device, 0, since), Used: true}
	if slices.ContainsFunc(j.Devices, func(d jobDevice) bool { return d.FromHook }) {
		j.Problem = Problem{
			Job: j.ID, Text: fmt.Sprintf("it runs on %s, which its hook did not name", DeviceFile(c.card(device.GPU), device.Instance)),
			Advice: "check the order of the files in gres.conf, and set ConstrainDevices=yes in cgroup.conf",
		}
	}
	for i, d := range slices.Backward(j.Devices) {
		if d.FromHook && !d.Used {
			added.Since = d.Since
			added.CountedUntil = d.CountedUntil
			added.LastActive = d.CountedUntil
			c.countUntilEnd(j.holder(&d), &d.assignment, model.CannotTell, d.CountedUntil)
			j.Devices = slices.Delete(j.Devices, i, i+1)
			break
		}
	}
	j.Devices = append(j.Devices, added)
}
