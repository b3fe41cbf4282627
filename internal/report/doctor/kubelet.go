package doctor

import (
	"slices"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

func (c *checkup) checkKubelet() {
	k := &c.view.Observed.Kubelet
	if !c.reportNotices(observed.FromCheckpoint) && k.Checkpoint.Stamp != "" {
		c.ok("kubelet's device checkpoint is readable; shared GPUs: %d", len(c.view.Shares.PerGPU))
	}
	c.reportNotices(observed.FromPods)
	if c.view.Pods.Complete {
		c.checkGrants(k)
	}
	for _, dir := range workload.KubeletLogDirs() {
		if _, err := host.Names(c.Root.Path(dir)); err == nil {
			c.ok("%s is readable", dir)
		} else if !host.Absent(err) {
			c.problem("pods may go unnamed: "+err.Error(), "run as root")
		}
	}
}

func (c *checkup) checkGrants(k *observed.Kubelet) {
	if k.Listed > 0 {
		c.ok("kubelet answers for DRA claims; pods that it lists: %d", k.Listed)
	}
	holders := map[string]bool{}
	for _, g := range c.view.Pods.Grants {
		holders[g.UID] = true
	}
	if k.Checkpoint.Stamp != "" || len(holders) > 0 {
		c.ok("pods that hold a GPU: %d", len(holders))
	}
	for _, r := range c.view.Pods.Refusals {
		c.note("resource %q gives no allocation: %s", r.Resource, r.Reason)
	}

	if k.Cgroups == 0 && c.endedPodHasProcess(k) {
		c.problem("pods are running, but their cgroups are not in "+c.Root.Path("sys/fs/cgroup")+", so they have no allocations",
			"mount the host's /sys/fs/cgroup under --path.rootfs, and leave kubelet's cgroupsPerQOS on")
	}
}

// endedPodHasProcess reports whether a pod counts as ended, because its cgroup was not found,
// although it has a process on a GPU.
func (c *checkup) endedPodHasProcess(k *observed.Kubelet) bool {
	ended := map[string]bool{}
	for _, g := range slices.Concat(k.Checkpoint.Grants, k.Claims.Grants) {
		if g.Gone {
			ended[g.UID] = true
		}
	}
	for _, id := range c.view.Observed.Processes {
		if id.Kind == model.KindPod && ended[id.PodUID] {
			return true
		}
	}
	return false
}
