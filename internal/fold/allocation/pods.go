package allocation

import (
	"cmp"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
)

// nameWait is how long the time of a pod is put off for its name, so that it has one tenant.
const nameWait = time.Minute

// A pod is one pod's hold on one device.
type pod struct {
	// UID is NAMESPACE/NAME for a pod that kubelet gave none, as with a DRA claim.
	UID       string `json:"uid"`
	Name      string `json:"name,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	Container string `json:"container,omitzero"`
	hold
}

func (p *pod) holder() Holder {
	w := model.Workload{Kind: model.KindPod, Name: p.Name, Tenant: model.Tenant{Namespace: p.Namespace}}
	if p.hasUID() {
		w.PodUID = p.UID
	}
	return Holder{Workload: w, Source: FromKubelet, Container: p.Container}
}

func (p *pod) hasUID() bool { return !strings.Contains(p.UID, "/") }

// foldPods follows kubelet's grants.
func (c *cycle) foldPods() {
	type key struct {
		uid    string
		device model.DeviceID
	}
	grants := c.in.Pods.Grants
	before := c.Pods
	absent := make(map[key]*pod, len(before))
	for i := range before {
		absent[key{before[i].UID, before[i].DeviceID}] = &before[i]
	}
	var next []pod

	for _, g := range grants {
		p := pod{UID: g.UID, Name: g.Pod, Namespace: g.Namespace, Container: g.Container}
		p.hold = newHold(g.Device, g.Ratio, c.between(c.KubeletAt, c.At))
		if old := absent[key{g.UID, g.Device}]; old != nil {
			delete(absent, key{g.UID, g.Device})
			p.hold, p.Ratio = old.hold, cmp.Or(g.Ratio, old.Ratio)
			if p.Namespace == "" {
				p.Name, p.Namespace = old.Name, old.Namespace // its folder goes before its cgroup
			}
		}
		did := c.podDid(&p)
		if p.Namespace != "" || c.At-p.Since > nameWait {
			c.count(p.holder(), &p.hold, did, c.At, false)
		}
		c.show(p.holder(), &p.hold, did)
		next = append(next, p)
	}

	for _, p := range before {
		if len(absent) == 0 || absent[key{p.UID, p.DeviceID}] == nil {
			continue
		}
		did := c.podDid(&p)
		if c.in.Pods.Complete {
			c.count(p.holder(), &p.hold, did, c.between(p.Counted, p.Counted), true)
			continue
		}
		// Unknown is not ended. Its time is counted once kubelet confirms it, and an old claim is not shown.
		if c.At-p.Counted <= longGap {
			c.show(p.holder(), &p.hold, did)
		} else {
			p.Worked = c.At
		}
		next = append(next, p)
	}
	c.Pods = next
	if c.in.Pods.Complete {
		c.KubeletAt = c.At
	}
}

// podDid goes by name for a pod that kubelet gave no UID, as with a DRA claim.
func (c *cycle) podDid(p *pod) model.Activity {
	did := c.did(p.DeviceID, model.KindPod, p.UID)
	if p.hasUID() {
		return did
	}
	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		if charge.Kind != model.KindPod || charge.Device.GPU != p.GPU {
			continue
		}
		if charge.Namespace == p.Namespace && charge.Name == p.Name {
			did = max(did, c.did(p.DeviceID, model.KindPod, charge.PodUID))
		} else if charge.Namespace == "" {
			did = max(did, min(c.did(p.DeviceID, model.KindPod, charge.PodUID), model.CannotTell))
		}
	}
	return did
}
