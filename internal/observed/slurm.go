package observed

import "time"

// FromJobs is what says which batch jobs hold GPUs: the hooks' notes and the jobs' cgroups.
const FromJobs Source = "jobs"

// Slurm is what the hooks said, and what became of the batch jobs of any scheduler.
type Slurm struct {
	// Notes are those in the state folder, oldest first. One may come again in the next cycle.
	Notes []JobNote `json:"notes,omitzero"`
	// NotesUnread is set if there may be more.
	NotesUnread bool `json:"notes_unread,omitzero"`
	// Cgroups has an entry for each job whose cgroup could be looked for.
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
	// Cluster and Partition are Slurm's.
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
	// Files are in the order of Slurm's indexes. Without any, or with AutoDetect, that is the PCI order.
	Files      []GresFile `json:"files,omitzero"`
	AutoDetect bool       `json:"auto_detect,omitzero"`
	// Shards are spread evenly over the devices, unless ShardFiles says how many each has.
	Shards     int        `json:"shards,omitzero"`
	ShardFiles []GresFile `json:"shard_files,omitzero"`
	// Broken is set if it could not be read, so that an index means nothing.
	Broken bool `json:"broken,omitzero"`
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
