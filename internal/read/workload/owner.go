package workload

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// updateOwner names the owner. A later try may add names, and never takes one away.
func (p *pass) updateOwner(c Cgroup, id *observed.Identity) {
	owner, complete := p.owner(c)
	if id.Kind != "" && !complete && (id.Pod != "" || owner.Pod == "") {
		return
	}
	for _, name := range []*string{&owner.Workload, &owner.Pod, &owner.Namespace, &owner.Container, &owner.PodUID, &owner.ContainerID} {
		*name = Clean(*name)
	}
	if id.Owner = owner; complete {
		id.Missing &^= observed.PartOwner
	}
}

// owner returns the first kind of owner that fits, and whether it has all the names it can get.
func (p *pass) owner(c Cgroup) (o observed.Owner, complete bool) {
	if pod, ok := p.findPod(c.HostPodUID, c.HostContainerID); ok || c.HostPodUID != "" {
		o = observed.Owner{
			Kind: model.KindPod, Workload: cmp.Or(pod.name, c.HostPodUID),
			Pod: pod.name, Namespace: pod.namespace, Container: pod.container,
			PodUID: cmp.Or(pod.uid, c.HostPodUID), ContainerID: c.HostContainerID,
		}
		return o, ok && (o.Container != "" || o.ContainerID == "")
	}

	o.ContainerID, complete = c.ContainerID, true
	// The host has no name for what runs inside a container, so the outermost stands for it.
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
		o.Kind, o.Workload, complete = c.Job.Kind, cmp.Or(job, c.Job.SLUID), complete && job != ""
		if utf8.ValidString(c.Job.Folder) { // else the state could not hold it
			o.Cgroup = strings.Clone(c.Job.Folder)
		}
	case c.LXC != "":
		o.Kind, o.Workload, o.Container = model.KindContainer, c.LXC, c.LXC
	case c.ContainerID != "":
		o.Kind, o.Workload = model.KindContainer, cmp.Or(o.Container, c.HostContainerID, c.ContainerID)
	case c.Apptainer != "":
		o.Kind, o.Workload, o.Container = model.KindContainer, c.Apptainer, c.Apptainer
	case c.Service != "":
		o.Kind, o.Workload = model.KindUnit, c.Service
	default:
		o.Kind = model.KindUser // named with the user
	}
	return o, complete
}
