package observed

import "time"

// FromJobs is the source for the GPUs of batch jobs: the hooks' notes and the jobs' cgroups.
const FromJobs Source = "jobs"

// Slurm holds the notes of Slurm's hooks, and the cgroups of any scheduler's jobs.
type Slurm struct {
	// Notes are those in the state directory, oldest first. One may come again in the next cycle.
	Notes []JobNote `json:"notes,omitzero"`
	// NotesUnread is set if there may be more.
	NotesUnread bool `json:"notes_unread,omitzero"`
	// Cgroups has an entry for each job whose cgroup could be looked up.
	Cgroups []JobCgroup `json:"cgroups,omitzero"`
}

// A JobNote is what `job start` or `job end` was told.
type JobNote struct {
	// Name is that of its file, and unique in a boot.
	Name string `json:"name,omitzero" anonymize:"no"`
	End  bool   `json:"end,omitzero"`
	// At is on the boot clock.
	At time.Duration `json:"at_ns"`
	// Job is empty in a note that is damaged, or from another boot.
	Job string `json:"job"`
	// SLUID names the job's cgroup from Slurm 26.05 on.
	SLUID   string `json:"sluid,omitzero"`
	User    string `json:"user,omitzero"`
	Account string `json:"account,omitzero"`

	Cluster   string `json:"cluster,omitzero"`
	Partition string `json:"partition,omitzero"`

	// Indexes are Slurm's numbers for the job's devices on this node, which Gres explains.
	Indexes []int `json:"indexes,omitzero"`
	Gres    Gres  `json:"gres,omitzero"`
	// UUIDs name the same devices, where Slurm gave them.
	UUIDs []string `json:"uuids,omitzero"`
	// Shards or MPSPercent is what the job got of its devices, if not all.
	Shards     int `json:"shards,omitzero"`
	MPSPercent int `json:"mps_percent,omitzero"`
	// MayShare is set if the node has shards, and Slurm did not say whether the job got any.
	MayShare bool `json:"may_share,omitzero"`
	// Problem says what the hook could not find out.
	Problem string `json:"problem,omitzero"`
}

// Gres is what Slurm's configuration says of this node's GPUs.
type Gres struct {
	// Files are the devices in gres.conf that slurm.conf also has. Without AutoDetect, they are in
	// the order of Slurm's indexes.
	Files []GresFile `json:"files,omitzero"`
	// AutoDetect is set if slurmd detects the GPUs. It numbers them in PCI order, or with ByMinor
	// (AutoDetect=nvidia) by their minor numbers.
	AutoDetect bool `json:"auto_detect,omitzero"`
	ByMinor    bool `json:"by_minor,omitzero"`
	// Counts are the detected GPUs that slurm.conf asks for, in addition to Files. If both are
	// empty, all are used.
	Counts []GresCount `json:"counts,omitzero"`
	// Shards are spread evenly over the devices, unless ShardFiles says how many each has.
	Shards     int        `json:"shards,omitzero"`
	ShardFiles []GresFile `json:"shard_files,omitzero"`
	// Broken is set if the configuration could not be read or gives no order, so an index means nothing.
	Broken bool `json:"broken,omitzero"`
}

// Detects reports whether the GPUs and their order come from the driver, and not from Files.
func (g Gres) Detects() bool { return g.AutoDetect || len(g.Files) == 0 }

// A GresCount is one entry of Gres= in slurm.conf, such as gpu:a100:4.
type GresCount struct {
	// Type is in lower case, and empty for any GPU.
	Type  string `json:"type,omitzero" anonymize:"no"`
	Count int    `json:"count"`
}

// A GresFile is one device in gres.conf.
type GresFile struct {
	// Minor is empty for a device that is not NVIDIA's.
	Minor string `json:"minor,omitzero" anonymize:"no"`
	// Instance is the id of a MIG GPU instance.
	Instance string `json:"instance,omitzero" anonymize:"no"`
	Shards   int    `json:"shards,omitzero"`
}

// A JobCgroup is the cgroup of a batch job.
type JobCgroup struct {
	Kind string `json:"kind" anonymize:"no"`
	Job  string `json:"job"`
	// Path is below /sys/fs/cgroup.
	Path string `json:"path,omitzero"`
	// Inode tells a requeued job from its last run. It is 0 if the cgroup is not there, or is empty.
	Inode uint64 `json:"inode,omitzero"`
	// Populated is set if it is known to have a process, which only cgroup v2 tells.
	Populated bool `json:"populated,omitzero"`
	// Missing is set if Slurm's cgroups are there, and this job's is not among them.
	Missing bool `json:"missing,omitzero"`
}
