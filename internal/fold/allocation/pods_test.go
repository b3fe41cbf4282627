package allocation

import (
	"fmt"
	"testing"

	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

func grant(name string, n int, ratio float64) pods.Grant {
	return pods.Grant{Namespace: "ml", Pod: name, UID: "uid-" + name, Container: "main", Device: gpu(n), Ratio: ratio}
}

func TestPods(t *testing.T) {
	h := newHost(t, 1)
	h.pods.Grants = []pods.Grant{grant("busy", 0, 0.5), grant("lazy", 0, 0.25)}
	h.run(1, 0, observed.Owner{Kind: model.KindPod, Workload: "busy", Pod: "busy", Namespace: "ml", PodUID: "uid-busy"}, 106, 50)
	h.cycle(110).shows("busy GPU-0 kubelet 0.5 0s", "lazy GPU-0 kubelet 0.25 5s").bills("ml", 3.75, 1.25)
	h.pods.Grants = h.pods.Grants[:1]
	h.cycle(120).shows("busy GPU-0 kubelet 0.5 0s").bills("ml", 10, 2.5)
	if len(h.open) != 1 {
		t.Errorf("spans without an end: %v", h.open)
	}
}

func TestUnreadableKubeletEndsNothing(t *testing.T) {
	h := newHost(t, 2)
	h.pods.Grants = []pods.Grant{grant("a", 0, 1), grant("b", 1, 1)}
	h.cycle(110)
	h.pods = pods.View{}
	h.cycle(120).shows("a GPU-0 kubelet 1 15s", "b GPU-1 kubelet 1 15s").bills("ml", 10, 10)
	h.cycle(600).cycle(1100).shows()

	h.pods = pods.View{Complete: true, Grants: []pods.Grant{grant("a", 0, 1)}}
	h.cycle(1110).shows("a GPU-0 kubelet 1 10s").bills("ml", 1010, 20)
}

func TestPodIsBilledUnderItsName(t *testing.T) {
	h := newHost(t, 1)
	nameless := []pods.Grant{{Pod: "uid-a", UID: "uid-a", Device: gpu(0), Ratio: 1}}
	h.pods.Grants = nameless
	h.cycle(110).shows("uid-a GPU-0 kubelet 1 5s")
	h.pods.Grants = []pods.Grant{grant("a", 0, 1)}
	h.cycle(120)
	h.pods.Grants = nameless
	h.cycle(130).shows("a GPU-0 kubelet 1 25s").bills("ml", 25, 25).bills("", 0, 0)
}

func TestTenantsAreBounded(t *testing.T) {
	h := newHost(t, 1)
	for n := range ledger.MaxTenants + 9 {
		g := grant(fmt.Sprint(n), 0, 1)
		g.Namespace = g.Pod
		h.pods.Grants = append(h.pods.Grants, g)
	}
	h.cycle(102).bills("", 10, 10)
	if len(h.view.Tenants) != ledger.MaxTenants {
		t.Errorf("%d tenants", len(h.view.Tenants))
	}
}

func TestPodWithoutUID(t *testing.T) {
	for want, owner := range map[string]observed.Owner{
		"0s": {Workload: "a", Namespace: "ml"},
		"5s": {Workload: "b", Namespace: "ml"},
		"?":  {Workload: "uid-a"},
	} {
		h := newHost(t, 1)
		h.pods.Grants = []pods.Grant{{Namespace: "ml", Pod: "a", UID: "ml/a", Device: gpu(0), Ratio: 1}}
		owner.Kind = model.KindPod
		owner.PodUID = "uid-a"
		h.run(1, 0, owner, 106, 50)
		h.cycle(110).shows("a GPU-0 kubelet 1 " + want)
	}
}
