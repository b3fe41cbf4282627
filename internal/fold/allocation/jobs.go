package allocation

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

const (
	// maxWaiting limits the jobs that are kept only because more may become known about them.
	maxWaiting = 1024
	// problemRetention is how long a problem is reported after its job, so that a short job's is seen too.
	problemRetention = 10 * time.Minute
	// prologTime is the longest that the reading of `job start` takes.
	prologTime = 3 * time.Second
)

// A job is one run of a batch job.
type job struct {
	Kind      string      `json:"kind"`
	ID        string      `json:"id"`
	SLUID     string      `json:"sluid,omitzero"`
	User      string      `json:"user,omitzero"`
	Account   string      `json:"account,omitzero"`
	Cluster   string      `json:"cluster,omitzero"`
	Partition string      `json:"partition,omitzero"`
	Devices   []jobDevice `json:"holds,omitzero"`

	// Hooked is set if a prolog announced the job. Indexes are Slurm's numbers for its GPUs.
	Hooked  bool  `json:"hooked,omitzero"`
	Indexes []int `json:"indexes,omitzero"`
	// Share is the part of each device that the job holds, or 0 if that is unknown.
	Share float64 `json:"share,omitzero"`
	// Unresolved keeps the prolog's note until its indexes can be matched to the driver's devices.
	Unresolved *observed.JobNote `json:"unplaced,omitzero"`
	Problem    Problem           `json:"problem,omitzero"`

	Cgroup string `json:"cgroup,omitzero"`
	// Inode is 0 until the cgroup has been seen.
	Inode uint64 `json:"inode,omitzero"`
	// MissingSince is set while the job has no cgroup and no process. A hooked job continues if one
	// returns or its epilog runs: without PrologFlags=Contain, a job has no cgroup between its steps.
	MissingSince time.Duration `json:"gone,omitzero"`
	// End is final. An ended job is kept while it has processes, or they would start it again.
	End time.Duration `json:"end,omitzero"`

	// These two describe the current cycle.
	hasGPUProcess, hasAnyProcess bool
}

// A jobDevice is a device that a job holds.
type jobDevice struct {
	assignment
	// FromHook is set if the prolog named the device, and Used once the job has had a process on it.
	FromHook bool `json:"named,omitzero"`
	Used     bool `json:"used,omitzero"`
}

// A Problem is something that a hook could not find out, or got wrong.
type Problem struct {
	Job    string `json:"job"`
	Text   string `json:"text"`
	Advice string `json:"advice"`
}

// hasID accepts a job id or a SLUID.
func (j *job) hasID(kind, id string) bool {
	isSLUID := id != "" && id == j.SLUID
	return j.Kind == kind && (id == j.ID || isSLUID)
}

func (j *job) ended() bool { return j.End != 0 }

func (j *job) active() bool { return !j.ended() && j.MissingSince == 0 }

func (j *job) holder(d *jobDevice) Holder {
	workload := model.Workload{
		Kind: j.Kind, Name: j.ID, Tenant: model.Tenant{User: j.User, Account: j.Account}, Cluster: j.Cluster, Partition: j.Partition,
	}
	holder := Holder{Workload: workload, Source: FromProcess, SLUID: j.SLUID}
	if d.FromHook {
		holder.Source = FromHook
	}
	return holder
}

// findDevice returns the job's entry for a device or for the whole card that contains it, or nil.
func (j *job) findDevice(id model.DeviceID) *jobDevice {
	for i := range j.Devices {
		if j.Devices[i].Contains(id) {
			return &j.Devices[i]
		}
	}
	return nil
}

// cloneJobs returns a copy that can be changed.
func cloneJobs(jobs []job) []job {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		j := &jobs[i]
		j.Devices = slices.Clone(j.Devices)
		j.hasGPUProcess = false
		if j.Unresolved != nil {
			j.Unresolved = new(*j.Unresolved)
		}
	}
	return jobs
}

func (c *cycle) foldJobs() {
	processes := c.groupProcessesByJob()
	c.applyNotes()
	c.checkJobsAlive(processes)
	c.resolveDevices()
	c.applyProcesses(processes)
	c.setRatios()
	for i := range c.Jobs {
		c.countJob(&c.Jobs[i])
	}
	c.pruneJobs()
}

// setRatios gives jobs with an unknown share equal parts of a device, so that they add up to one device.
func (c *cycle) setRatios() {
	unknownShares := map[model.DeviceID]int{}
	for i := range c.Jobs {
		if j := &c.Jobs[i]; j.Share == 0 && j.active() {
			for _, d := range j.Devices {
				unknownShares[d.DeviceID]++
			}
		}
	}
	for i := range c.Jobs {
		j := &c.Jobs[i]
		for k := range j.Devices {
			d := &j.Devices[k]
			device := c.device(d.DeviceID)
			keepsLastRatio := d.Ratio != 0 && !j.active()
			if device == nil || device.Ratio == 0 || keepsLastRatio {
				continue
			}
			equalPart := 1 / float64(max(unknownShares[d.DeviceID], 1))
			d.Ratio = device.Ratio * cmp.Or(j.Share, equalPart)
		}
	}
}

// countJob adds a job's spans, allocations and problem to the view.
func (c *cycle) countJob(j *job) {
	for i := range j.Devices {
		d := &j.Devices[i]
		holder := j.holder(d)
		activity := c.jobActivity(j, d.DeviceID)
		switch {
		case j.ended():
			if c.mayHaveWorkedUnseen(d) {
				activity = max(activity, model.CannotTell)
			}
			c.countUntilEnd(holder, &d.assignment, activity, j.End)
		case j.MissingSince == c.At:
			c.countUntilEnd(holder, &d.assignment, activity, c.estimateEnd(d.CountedUntil))
		case j.MissingSince == 0:
			c.countUntilNow(holder, &d.assignment, activity)
			c.listAsCurrent(holder, &d.assignment, activity)
		case activity != model.Idle:
			d.LastActive = c.At
		}
	}
	if j.ended() {
		j.Devices = nil
	}
	if j.Problem.Text != "" && c.At-cmp.Or(j.End, j.MissingSince, c.At) < problemRetention {
		c.view.Problems = append(c.view.Problems, j.Problem)
	}
}

// mayHaveWorkedUnseen is for a job that has ended, and whose processes are therefore gone.
func (c *cycle) mayHaveWorkedUnseen(d *jobDevice) bool {
	card := c.card(d.GPU)
	hasSamples := card != nil && card.SampleStatus == backend.OK
	seenOnlyByProlog := d.CountedUntil-d.Since < prologTime
	return !hasSamples || seenOnlyByProlog
}

// jobActivity includes the job's user, who may have logged in to the node to use the job's GPU.
func (c *cycle) jobActivity(j *job, device model.DeviceID) model.Activity {
	activity := max(c.activityOf(device, j.Kind, j.ID), c.activityOf(device, j.Kind, j.SLUID))
	if j.User != "" {
		activity = max(activity, c.activityOf(device, model.KindUser, j.User))
	}
	return activity
}

// pruneJobs drops the jobs that are over, and the oldest of those that wait for more information.
func (c *cycle) pruneJobs() {
	var kept []job
	waiting := 0
	for _, j := range slices.Backward(c.Jobs) {
		awaitsEpilog := j.Hooked && !j.ended()
		hasRecentProblem := j.Problem.Text != "" && c.At-j.End < problemRetention
		waits := awaitsEpilog || j.Unresolved != nil || hasRecentProblem
		switch {
		case j.hasGPUProcess || j.active():
			kept = append(kept, j)
		case waits && waiting < maxWaiting:
			kept = append(kept, j)
			waiting++
		}
	}
	slices.Reverse(kept)
	c.Jobs = kept
}
