package kubelet

import (
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/observed"
)

// listAnswer returns a sample answer that was encoded by k8s.io/kubelet 0.34's own types.
func listAnswer() []byte { return rig.Get(os.ReadFile("testdata/list.pb")) }

func TestClaimsInKubeletsOwnEncoding(t *testing.T) {
	got, pods, err := parseClaims(listAnswer())
	want := observed.GrantTable{
		Devices: []observed.PluginDevice{
			{DeviceName: name{Resource: draDriver, Minor: "0"}},
			{DeviceName: name{Resource: draDriver, Minor: "1", ProfileID: "19", Start: "2"}},
		},
		Grants: []observed.Grant{
			{Namespace: "ml", Pod: "train", Container: "main", Device: 0, IDs: 1},
			{Namespace: "ml", Pod: "train", Container: "main", Device: 1, IDs: 1},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" || pods != 2 || err != nil {
		t.Errorf("%d pods, %v; -want +got:\n%s", pods, err, diff)
	}
}

func FuzzClaims(f *testing.F) {
	f.Add(listAnswer())
	f.Add(listAnswer()[:100])
	f.Fuzz(func(t *testing.T, answer []byte) {
		table, _, _ := parseClaims(answer)
		checkTable(t, table, len(answer))
	})
}

// A server is kubelet's PodResources socket.
type server struct {
	*http.Server
	calls  atomic.Int32
	handle atomic.Pointer[http.HandlerFunc]
}

func (n *node) serve(dir string, pods ...string) *server {
	s := &server{}
	s.list(pods...)
	rig.Must(os.MkdirAll(n.Root+dir+"/pod-resources", 0o755))
	s.Server = rig.ServeGRPC(rig.Get(net.Listen("unix", n.Root+dir+"/"+socketFile)), func(w http.ResponseWriter, r *http.Request) {
		s.calls.Add(1)
		(*s.handle.Load())(w, r)
	})
	n.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *server) answer(handle http.HandlerFunc) { s.handle.Store(&handle) }

func (s *server) list(pods ...string) {
	s.answer(func(w http.ResponseWriter, _ *http.Request) { rig.Reply(w, strings.Join(pods, "")) })
}

func (n *node) writeClaimsFile(text string) { n.Write(defaultDir+"/"+claimsFile, text) }

func TestKubeletIsAskedOnlyIfClaimsMayHaveChanged(t *testing.T) {
	n := newNode(t)
	pod := rig.NewPod(1, "ml", "train", "main")
	s := n.serve(defaultDir, rig.Claims(pod, draDriver, "gpu-0"))
	n.Admit(pod)
	step := func(calls int32, live ...string) {
		t.Helper()
		n.expect(live...)
		if s.calls.Load() != calls {
			t.Errorf("%d calls, want %d", s.calls.Load(), calls)
		}
	}
	n.writeClaimsFile("other.example.com")
	step(0)
	n.writeClaimsFile(draDriver)
	step(1, "ml/train "+pod.UID)
	step(1, "ml/train "+pod.UID)
	n.now += askEvery
	s.list() // as after kubelet's restart
	step(2, "ml/train "+pod.UID)
	n.Finish(pod)
	step(2)
}

func TestClaimFindsThePodThatNowHasItsName(t *testing.T) {
	for _, dir := range []string{"/var/lib/k0s/kubelet", "/var/snap/microk8s/common/var/lib/kubelet"} {
		n := newNode(t)
		before := rig.NewPod(1, "ml", "db-0", "main")
		pod := rig.NewPod(2, "ml", "db-0", "main")
		n.serve(dir, rig.Claims(pod, draDriver, "gpu-0"))
		n.expect("ml/db-0 ")
		n.Admit(before)
		n.Finish(before)
		n.Admit(pod)
		n.expect("ml/db-0 " + pod.UID)
	}
}

func TestClaimWaitsForItsPodsUIDAndThenKeepsIt(t *testing.T) {
	n := newNode(t)
	pod := rig.NewPod(1, "ml", "train", "main")
	n.serve(defaultDir, rig.Claims(pod, draDriver, "gpu-0"))
	n.Admit(pod)
	n.Remove("var/log")
	n.expect()
	n.Admit(pod)
	n.expect("ml/train " + pod.UID)
	n.Remove("var/log")
	n.now += askEvery
	n.expect("ml/train " + pod.UID)
}

func TestKubeletThatFailsEndsNoClaim(t *testing.T) {
	for cause, handle := range map[string]http.HandlerFunc{
		`status "8" "rejected by rate limit"`: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Grpc-Status", "8")
			w.Header().Set("Grpc-Message", "rejected by rate limit")
		},
		"not a list of pods": func(w http.ResponseWriter, _ *http.Request) { rig.Reply(w, "\x0a\xff") },
		"limit of 16 MiB":    func(w http.ResponseWriter, _ *http.Request) { rig.Reply(w, strings.Repeat("x", answerLimit)) },
		"not one plain":      func(w http.ResponseWriter, _ *http.Request) { rig.Reply(w, ""); rig.Reply(w, "") },
		"no answer":          nil,
	} {
		n := newNode(t)
		pod := rig.NewPod(1, "ml", "train", "main")
		s := n.serve(defaultDir, rig.Claims(pod, draDriver, "gpu-0"))
		n.Admit(pod)
		n.expect("ml/train " + pod.UID)

		var cancel context.CancelFunc
		n.ctx, cancel = context.WithCancel(t.Context())
		if handle == nil {
			handle = func(_ http.ResponseWriter, r *http.Request) {
				cancel()
				<-r.Context().Done()
			}
		}
		s.answer(handle)
		n.now += askEvery
		for range 2 { // the second cycle does not ask, and still reports the error
			n.now += time.Second
			if r := n.read(); r.ClaimsErr == nil || !strings.Contains(r.ClaimsErr.Error(), cause) || len(live(r)) != 1 || s.calls.Load() != 2 {
				t.Errorf("%s: %d calls, %v, %v", cause, s.calls.Load(), r.ClaimsErr, live(r))
			}
		}
		cancel()
	}
}

func TestDeadSocketIsAFailureOnlyWhereClaimsAreInUse(t *testing.T) {
	n := newNode(t)
	n.Write(defaultDir+"/"+socketFile, "")
	n.expect()
	n.writeClaimsFile(draDriver)
	if err := n.read().ClaimsErr; err == nil || !strings.HasSuffix(err.Error(), "kubelet.sock: connection refused") {
		t.Errorf("got %v", err)
	}
}
