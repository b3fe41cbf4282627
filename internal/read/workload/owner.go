package workload

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// updateOwner sets the process's owner. A retry may add names, and never removes one.
func (p *pass) updateOwner(c Cgroup, id *observed.Identity) {
	owner, complete := p.owner(c)
	isRetry := id.Kind != ""
	gainsPodName := id.Pod == "" && owner.Pod != ""
	if isRetry && !complete && !gainsPodName {
		return
	}
	for _, name := range []*string{&owner.Workload, &owner.Pod, &owner.Namespace, &owner.Container, &owner.PodUID, &owner.ContainerID} {
		*name = Clean(*name)
	}
	id.Owner = owner
	if complete {
		id.Missing &^= observed.PartOwner
	}
}

// owner returns the first kind of owner that matches, and whether all its names were found.
func (p *pass) owner(c Cgroup) (o observed.Owner, complete bool) {
	if pod, ok := p.findPod(c.HostPodUID, c.HostContainerID); ok || c.HostPodUID != "" {
		o = observed.Owner{
			Kind: model.KindPod, Workload: cmp.Or(pod.name, c.HostPodUID),
			Pod: pod.name, Namespace: pod.namespace, Container: pod.container,
			PodUID: cmp.Or(pod.uid, c.HostPodUID), ContainerID: c.HostContainerID,
		}
		return o, ok && (o.Container != "" || o.ContainerID == "")
	}

	o.ContainerID = c.ContainerID
	complete = true
	// The host has no name for what runs inside a container, so the outermost container is used.
	outermost := cmp.Or(c.HostContainerID, c.UserContainerID)
	if c.HostContainerID != "" {
		o.Container = p.containerName(outermost)
		complete = o.Container != ""
	} else if outermost != "" {
		o.Container, complete = p.rootlessName(c.Manager, outermost)
	}
	if o.Container != "" {
		o.ContainerID = outermost
	}
	if c.HostContainerID != "" || c.LXC != "" {
		o.PodUID = c.PodUID
	}
	switch {
	case c.Job.found() && !c.Job.Nested:
		job := p.jobID(c.Job)
		o.Kind = c.Job.Kind
		o.Workload = cmp.Or(job, c.Job.SLUID)
		complete = complete && job != ""
		if utf8.ValidString(c.Job.Cgroup) { // the state is JSON, which cannot hold other bytes
			o.Cgroup = strings.Clone(c.Job.Cgroup)
		}
	case c.LXC != "":
		o.Kind = model.KindContainer
		o.Workload = c.LXC
		o.Container = c.LXC
	case c.ContainerID != "":
		o.Kind = model.KindContainer
		o.Workload = cmp.Or(o.Container, c.HostContainerID, c.ContainerID)
	case c.Apptainer != "":
		o.Kind = model.KindContainer
		o.Workload = c.Apptainer
		o.Container = c.Apptainer
	case c.Service != "":
		o.Kind = model.KindUnit
		o.Workload = c.Service
	default:
		o.Kind = model.KindUser // nameUsers sets the workload's name
	}
	return o, complete
}
