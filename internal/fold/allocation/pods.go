package allocation

import (
	"cmp"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/model"
)

// nameWait is how long the billing of a pod waits for its name, so that all its time has one tenant.
const nameWait = time.Minute

// A pod is one device that one pod holds.
type pod struct {
	// UID is NAMESPACE/NAME for a pod that kubelet gave none, as with a DRA claim.
	UID       string `json:"uid"`
	Name      string `json:"name,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	Container string `json:"container,omitzero"`
	assignment
}

func (p *pod) holder() Holder {
	w := model.Workload{Kind: model.KindPod, Name: p.Name, Tenant: model.Tenant{Namespace: p.Namespace}}
	if p.hasUID() {
		w.PodUID = p.UID
	}
	return Holder{Workload: w, Source: FromKubelet, Container: p.Container}
}

func (p *pod) hasUID() bool { return !strings.Contains(p.UID, "/") }

// foldPods applies kubelet's grants.
func (c *cycle) foldPods() {
	type key struct {
		uid    string
		device model.DeviceID
	}
	previous := c.Pods
	notGranted := make(map[key]*pod, len(previous))
	for i, p := range previous {
		notGranted[key{p.UID, p.DeviceID}] = &previous[i]
	}
	c.Pods = nil

	for _, grant := range c.in.Pods.Grants {
		k := key{grant.UID, grant.Device}
		c.addGrantedPod(grant, notGranted[k])
		delete(notGranted, k)
	}
	for _, p := range previous {
		switch {
		case notGranted[key{p.UID, p.DeviceID}] == nil:
		case c.in.Pods.Complete:
			c.countUntilEnd(p.holder(), &p.assignment, c.podActivity(&p), c.estimateEnd(p.CountedUntil))
		default:
			c.keepUnconfirmedPod(p)
		}
	}
	if c.in.Pods.Complete {
		c.KubeletAt = c.At
	}
}

// addGrantedPod takes the pod of the previous cycle, or nil if the grant is new.
func (c *cycle) addGrantedPod(grant pods.Grant, previous *pod) {
	p := pod{UID: grant.UID, Name: grant.Pod, Namespace: grant.Namespace, Container: grant.Container}
	if previous == nil {
		p.assignment = newAssignment(grant.Device, grant.Ratio, c.estimateStart(c.KubeletAt))
	} else {
		p.assignment = previous.assignment
		p.Ratio = cmp.Or(grant.Ratio, previous.Ratio)
		if p.Namespace == "" { // kubelet removes the directory with the names before the cgroup
			p.Name = previous.Name
			p.Namespace = previous.Namespace
		}
	}
	activity := c.podActivity(&p)
	if p.Namespace != "" || c.At-p.Since > nameWait {
		c.countUntilNow(p.holder(), &p.assignment, activity)
	}
	c.listAsCurrent(p.holder(), &p.assignment, activity)
	c.Pods = append(c.Pods, p)
}

// keepUnconfirmedPod is for a cycle that could not read all grants. The pod's time is counted once
// kubelet confirms it. Until then it is listed for at most longGap.
func (c *cycle) keepUnconfirmedPod(p pod) {
	if c.At-p.CountedUntil <= longGap {
		c.listAsCurrent(p.holder(), &p.assignment, c.podActivity(&p))
	} else {
		p.LastActive = c.At
	}
	c.Pods = append(c.Pods, p)
}

// podActivity matches processes by name if kubelet gave the pod no UID, as with a DRA claim.
func (c *cycle) podActivity(p *pod) model.Activity {
	activity := c.activityOf(p.DeviceID, model.KindPod, p.UID)
	if p.hasUID() {
		return activity
	}
	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		if charge.Kind != model.KindPod || charge.Device.GPU != p.GPU {
			continue
		}
		ofCharge := c.activityOf(p.DeviceID, model.KindPod, charge.PodUID)
		switch {
		case charge.Namespace == p.Namespace && charge.Name == p.Name:
			activity = max(activity, ofCharge)
		case charge.Namespace == "": // a pod without a name may be this one
			activity = max(activity, min(ofCharge, model.CannotTell))
		}
	}
	return activity
}
