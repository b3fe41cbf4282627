package doctor

import (
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

func (c *checkup) checkKubelet() {
	if c.uses(observed.FromCheckpoint) && !c.reportNotices(observed.FromCheckpoint) && c.view.Shares.Stamp != "" {
		c.ok("kubelet's device checkpoint is readable; shared GPUs: %d", len(c.view.Shares.PerGPU))
	}
	for _, dir := range workload.KubeletFolders() {
		if _, err := host.Names(c.Root.Path(dir)); err == nil {
			c.ok("%s is readable", dir)
		} else if !host.Absent(err) {
			c.problem("pods may go unnamed: "+err.Error(), "run as root")
		}
	}
}
