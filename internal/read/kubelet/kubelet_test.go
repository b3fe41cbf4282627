package kubelet

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// A node is a simulated root, and what the last cycle read there.
type node struct {
	*rig.Host
	t    *testing.T
	ctx  context.Context
	now  time.Duration
	last observed.Kubelet
}

func newNode(t *testing.T) *node {
	root := rig.Get(os.MkdirTemp("/tmp", "")) // t.TempDir is too long for a socket's path
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	return &node{Host: &rig.Host{Root: root}, t: t, ctx: t.Context(), now: time.Hour}
}

func (n *node) read() Result {
	before := slices.Concat(n.last.Checkpoint.Grants, n.last.Claims.Grants)
	r := Read(n.ctx, host.Root(n.Root), Options{}, n.last, true, n.now)
	if !slices.Equal(before, slices.Concat(n.last.Checkpoint.Grants, n.last.Claims.Grants)) {
		n.t.Error("the last reading was changed")
	}
	n.last = r.Kubelet
	return r
}

func live(r Result) (pods []string) {
	for _, g := range slices.Concat(r.Checkpoint.Grants, r.Claims.Grants) {
		if !g.Gone {
			pods = append(pods, g.Namespace+"/"+g.Pod+" "+g.UID)
		}
	}
	return pods
}

// expect reads without a failure, and checks the pods that exist.
func (n *node) expect(want ...string) {
	n.t.Helper()
	r := n.read()
	if errs := [...]error{r.CheckpointErr, r.ClaimsErr, r.CgroupsErr, r.NamesErr}; errs != [4]error{} {
		n.t.Errorf("failures: %v", errs)
	}
	if diff := cmp.Diff(want, live(r)); diff != "" {
		n.t.Errorf("-want +got:\n%s", diff)
	}
}

func (n *node) grant(pods ...rig.Pod) {
	var grants []rig.Grant
	for _, pod := range pods {
		grants = append(grants, rig.Grant{Pod: pod, IDs: []string{gpuUUID}})
	}
	n.Checkpoint(nil, grants...)
}

func TestPodIsFoundInEachCgroupLayout(t *testing.T) {
	pod := rig.NewPod(1, "ml", "train", "main")
	plain := "pod" + pod.UID
	slice := "-pod" + strings.ReplaceAll(pod.UID, "-", "_") + ".slice"
	for cgroup, found := range map[string]bool{
		"kubepods.slice/kubepods" + slice:                                      true,
		"kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort" + slice: true,
		"kubepods/" + plain:                  true,
		"memory/kubepods/burstable/" + plain: true,
		"kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-kubepods-burstable" + slice: true,
		"kubepods/burstable/pod" + rig.NewPod(2, "", "", "").UID + "/" + plain:                                     false,
		"user.slice/user-1.slice/user@1.service/kubepods/" + plain:                                                 false,
	} {
		n := newNode(t)
		n.grant(pod)
		n.Remove("sys")
		n.Write("sys/fs/cgroup/cgroup.procs", "")
		n.Write("sys/fs/cgroup/"+cgroup+"/cgroup.procs", "")
		if r := n.read(); (len(live(r)) == 1) != found || r.CgroupsErr != nil {
			t.Errorf("%s: got %v, %v", cgroup, live(r), r.CgroupsErr)
		}
	}
}

func TestNameComesLateAndThenStays(t *testing.T) {
	n := newNode(t)
	pod := rig.NewPod(1, "ml", "train", "main")
	other := rig.NewPod(2, "ml", "other", "main")
	n.grant(pod)
	n.Remove("var/log")
	n.expect("/ " + pod.UID)
	n.Admit(pod)
	n.expect("ml/train " + pod.UID)
	n.grant(pod, other)
	n.Remove("var/log/pods/ml_train_" + pod.UID)
	n.expect("ml/train "+pod.UID, "ml/other "+other.UID)
}

func TestGrantOutlivesItsCheckpointButNotItsCgroup(t *testing.T) {
	n := newNode(t)
	pod := rig.NewPod(1, "ml", "train", "main")
	n.grant(pod)
	n.expect("ml/train " + pod.UID)
	n.Write(rig.CheckpointPath, "{")
	if r := n.read(); r.CheckpointErr == nil || r.Checkpoint.Stamp != "" || len(live(r)) != 1 {
		t.Errorf("got %+v", r)
	}
	n.Remove("var/lib/kubelet")
	n.expect("ml/train " + pod.UID)
	n.Finish(pod)
	n.expect()
	n.expect()
	if !cmp.Equal(n.last, observed.Kubelet{}) {
		t.Errorf("the state keeps %+v", n.last)
	}
}

func TestNewestCheckpointIsUsed(t *testing.T) {
	n := newNode(t)
	old := rig.NewPod(1, "ml", "old", "main")
	pod := rig.NewPod(2, "ml", "train", "main")
	n.grant(pod)
	n.Write("var/snap/microk8s/common/"+rig.CheckpointPath, rig.ReadFile(n.Root+"/"+rig.CheckpointPath))
	n.grant(old)
	rig.Must(os.Chtimes(n.Root+"/"+rig.CheckpointPath, time.Time{}, time.Unix(1, 0)))
	n.expect("ml/train " + pod.UID)
}

func TestUnreadableCgroupsMeanUnknown(t *testing.T) {
	n := newNode(t)
	n.grant(rig.NewPod(1, "ml", "train", "main"))
	n.Link("sys/fs/cgroup/kubepods.slice", "kubepods.slice")
	if r := n.read(); r.CgroupsErr == nil || r.Cgroups != -1 {
		t.Errorf("got %+v", r)
	}
}
