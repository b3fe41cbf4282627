package allocation

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

const (
	// maxWaiting bounds the jobs that are kept only because more may be learnt of them.
	maxWaiting = 1024
	// problemLasts is how long a job's problem outlives it, so that a short job's is seen too.
	problemLasts = 10 * time.Minute
	// prologTime is the most that `job start` takes.
	prologTime = 3 * time.Second
)

// A job is one run of a batch job.
type job struct {
	Kind      string    `json:"kind"`
	ID        string    `json:"id"`
	SLUID     string    `json:"sluid,omitzero"`
	User      string    `json:"user,omitzero"`
	Account   string    `json:"account,omitzero"`
	Cluster   string    `json:"cluster,omitzero"`
	Partition string    `json:"partition,omitzero"`
	Holds     []jobHold `json:"holds,omitzero"`

	// Hooked is set if a hook announced it, with Slurm's Indexes.
	Hooked  bool  `json:"hooked,omitzero"`
	Indexes []int `json:"indexes,omitzero"`
	// Share is the part of each device that it holds, or 0 if nobody said.
	Share float64 `json:"share,omitzero"`
	// Unplaced is the hook's note, until the driver can say which devices it means.
	Unplaced *observed.JobNote `json:"unplaced,omitzero"`
	Problem  Problem           `json:"problem,omitzero"`

	Cgroup string `json:"cgroup,omitzero"`
	// Inode is 0 until the cgroup has been seen.
	Inode uint64 `json:"inode,omitzero"`
	// Gone is when its cgroup went. A hooked job resumes if that returns, or if its epilog
	// comes after all: without PrologFlags=Contain, a job has no cgroup between its steps.
	Gone time.Duration `json:"gone,omitzero"`
	// End is final. An ended job is kept while it has processes, or they would start it again.
	End time.Duration `json:"end,omitzero"`

	// running is set if it has a process on a GPU in this cycle, and populated if it has any.
	running, populated bool
}

type jobHold struct {
	hold
	// Named is set if the hook named the device, and Used once the job had a process on it.
	Named bool `json:"named,omitzero"`
	Used  bool `json:"used,omitzero"`
}

// A Problem is something that a hook could not find out, or got wrong.
type Problem struct {
	Job    string `json:"job"`
	Text   string `json:"text"`
	Advice string `json:"advice"`
}

func (j *job) is(kind, id string) bool {
	return j.Kind == kind && (j.ID == id || j.SLUID == id && id != "")
}

func (j *job) holder(h *jobHold) Holder {
	w := model.Workload{
		Kind: j.Kind, Name: j.ID, Tenant: model.Tenant{User: j.User, Account: j.Account}, Cluster: j.Cluster, Partition: j.Partition,
	}
	who := Holder{Workload: w, Source: FromProcess, SLUID: j.SLUID}
	if h.Named {
		who.Source = FromHook
	}
	return who
}

// holding returns the job's hold on a device, or on the whole card that it is part of.
func (j *job) holding(device model.DeviceID) *jobHold {
	covers := func(h jobHold) bool { return h.Contains(device) }
	if at := slices.IndexFunc(j.Holds, covers); at >= 0 {
		return &j.Holds[at]
	}
	return nil
}

func cloneJobs(jobs []job) []job {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		jobs[i].Holds = slices.Clone(jobs[i].Holds)
		jobs[i].running = false
	}
	return jobs
}

func (c *cycle) foldJobs() {
	running := c.runningJobs()
	c.readNotes()
	c.followCgroups(running)
	c.placeJobs()
	c.followProcesses(running)
	c.divide()
	for i := range c.Jobs {
		c.countJob(&c.Jobs[i])
	}
	c.forgetJobs()
}

// divide sets each hold's ratio. Jobs whose share nobody knows get equal parts of a device,
// so that they do not add up to more than there is.
func (c *cycle) divide() {
	sharers := map[model.DeviceID]int{}
	for i := range c.Jobs {
		if j := &c.Jobs[i]; j.Share == 0 && j.End == 0 && j.Gone == 0 {
			for _, h := range j.Holds {
				sharers[h.DeviceID]++
			}
		}
	}
	for i := range c.Jobs {
		j := &c.Jobs[i]
		for k := range j.Holds {
			h := &j.Holds[k]
			if d := c.device(h.DeviceID); d != nil && d.Ratio > 0 && (h.Ratio == 0 || j.End == 0 && j.Gone == 0) {
				h.Ratio = d.Ratio * cmp.Or(j.Share, 1/float64(max(sharers[h.DeviceID], 1)))
			}
		}
	}
}

func (c *cycle) countJob(j *job) {
	for i := range j.Holds {
		h := &j.Holds[i]
		switch did := c.jobDid(j, h); {
		case j.End != 0:
			// Its processes are gone by now. They may have worked unseen if there are no samples,
			// or if no cycle but its prolog's fell into the job.
			if card := c.card(h.GPU); card == nil || card.SampleStatus != backend.OK || h.Counted-h.Since < prologTime {
				did = max(did, model.CannotTell)
			}
			c.count(j.holder(h), &h.hold, did, j.End, true)
		case j.Gone == c.At:
			c.count(j.holder(h), &h.hold, did, c.between(h.Counted, h.Counted), true)
		case j.Gone == 0:
			c.keep(j.holder(h), &h.hold, did)
		case did != model.Idle:
			h.Worked = c.At
		}
	}
	if j.End != 0 {
		j.Holds = nil
	}
	if j.Problem.Text != "" && (c.At-cmp.Or(j.End, j.Gone, c.At) < problemLasts) {
		c.view.Problems = append(c.view.Problems, j.Problem)
	}
}

// jobDid counts the work of the job's user too, who may have logged in beside the job.
func (c *cycle) jobDid(j *job, h *jobHold) model.Activity {
	did := max(c.did(h.DeviceID, j.Kind, j.ID), c.did(h.DeviceID, j.Kind, j.SLUID))
	if j.User != "" {
		did = max(did, c.did(h.DeviceID, model.KindUser, j.User))
	}
	return did
}

// forgetJobs drops the jobs that are over, and the oldest of those that wait.
func (c *cycle) forgetJobs() {
	var kept []job
	waiting := 0
	for _, j := range slices.Backward(c.Jobs) {
		waits := j.End == 0 && j.Hooked || j.Unplaced != nil || j.Problem.Text != "" && c.At-j.End < problemLasts
		switch {
		case j.running || j.End == 0 && j.Gone == 0:
			kept = append(kept, j)
		case waits && waiting < maxWaiting:
			kept, waiting = append(kept, j), waiting+1
		}
	}
	slices.Reverse(kept)
	c.Jobs = kept
}

func (c *cycle) device(id model.DeviceID) *roster.Device {
	if at := slices.IndexFunc(c.in.Devices, func(d roster.Device) bool { return d.DeviceID == id }); at >= 0 {
		return &c.in.Devices[at]
	}
	return nil
}
