package allocation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

// nameWait is how long the time of a pod is put off for its name, so that it has one tenant.
const nameWait = time.Minute

// A pod is one pod's hold on one device.
type pod struct {
	UID, Name, Namespace, Container string
	hold
}

func (p *pod) holder() Holder {
	return Holder{Kind: observed.KindPod, Workload: p.Name, Namespace: p.Namespace, Source: FromKubelet, PodUID: p.UID, Container: p.Container}
}

// foldPods follows kubelet's grants.
func (c *cycle) foldPods() {
	type key struct {
		uid    string
		device roster.DeviceID
	}
	grants, before := c.in.Pods.Grants, c.Pods.unpack(c.last)
	absent := make(map[key]*pod, len(before))
	for i := range before {
		absent[key{before[i].UID, before[i].DeviceID}] = &before[i]
	}
	next := make([]pod, 0, len(grants))
	c.view.Current, c.view.Spans = slices.Grow(c.view.Current, len(grants)), slices.Grow(c.view.Spans, len(grants))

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
	if c.Pods = packPods(next, c.At); c.in.Pods.Complete {
		c.KubeletAt = c.At
	}
}

// podDid goes by name for a pod that kubelet gave no UID, as with a DRA claim.
func (c *cycle) podDid(p *pod) activity {
	did := c.did(p.DeviceID, observed.KindPod, p.UID)
	if !strings.Contains(p.UID, "/") {
		return did
	}
	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		if charge.Kind != observed.KindPod || charge.GPU != p.GPU {
			continue
		}
		if charge.Namespace == p.Namespace && charge.Name == p.Name {
			did = max(did, c.did(p.DeviceID, observed.KindPod, charge.PodUID))
		} else if charge.Namespace == "" {
			did = max(did, min(c.did(p.DeviceID, observed.KindPod, charge.PodUID), cannotTell))
		}
	}
	return did
}
