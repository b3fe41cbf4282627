//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// A controlPlane is a real API server, scheduler and DaemonSet controller on loopback. Its nodes are only
// objects, so its pods never start.
type controlPlane struct {
	t *testing.T
	// dir is where commands run.
	dir string
	env []string
}

func startControlPlane(t *testing.T) *controlPlane {
	servers := prepared(t, "E2E_KUBERNETES")
	tools := prepared(t, "E2E_KUBERNETES_TOOLS")
	dir := t.TempDir()
	path := strings.Join([]string{tools, filepath.Dir(prepared(t, "E2E_HELM")), os.Getenv("PATH")}, ":")
	c := &controlPlane{t: t, dir: dir, env: []string{"HOME=" + dir, "KUBECONFIG=" + dir + "/kubeconfig", "PATH=" + path}}
	rig.Must(os.Symlink(rig.Repo("packaging"), dir+"/packaging"))

	etcd := "http://" + freeAddress()
	startProcess(t, exec.Command(tools+"/etcd", "--data-dir="+dir+"/etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+freeAddress()))

	address := freeAddress()
	_, port, err := net.SplitHostPort(address)
	rig.Must(err)
	token := rand.Text()
	key := x509.MarshalPKCS1PrivateKey(rig.Get(rsa.GenerateKey(rand.Reader, 2048)))
	rig.WriteFile(dir+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: key})))
	rig.WriteFile(dir+"/tokens.csv", token+",admin,1,system:masters\n")
	startProcess(t, exec.Command(servers+"/kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--token-auth-file="+dir+"/tokens.csv", "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer=test", "--service-account-key-file="+dir+"/key.pem", "--service-account-signing-key-file="+dir+"/key.pem"))

	rig.WriteFile(dir+"/kubeconfig", fmt.Sprintf(`
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test`, address, token))
	c.await("kubectl get --raw /readyz", "ok")

	startProcess(t, exec.Command(servers+"/kube-controller-manager", "--kubeconfig="+dir+"/kubeconfig",
		"--controllers=daemonset-controller,serviceaccount-controller", "--secure-port=0", "--leader-elect=false"))
	startProcess(t, exec.Command(servers+"/kube-scheduler", "--kubeconfig="+dir+"/kubeconfig", "--secure-port=0", "--leader-elect=false"))
	return c
}

func (c *controlPlane) try(script string) (string, error) {
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir = c.dir
	cmd.Env = c.env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (c *controlPlane) run(script string) string {
	c.t.Helper()
	out, err := c.try(script)
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

// await returns once a script prints these words, in any order.
func (c *controlPlane) await(script string, want ...string) {
	c.t.Helper()
	deadline := time.Now().Add(3 * patience)
	for {
		out, err := c.try(script)
		if err == nil && slices.Equal(want, slices.Sorted(strings.FieldsSeq(out))) {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("%s: %v\n got %s\nwant %s", script, err, out, want)
		}
		time.Sleep(time.Second)
	}
}

func (c *controlPlane) apply(manifest string) {
	c.t.Helper()
	rig.WriteFile(c.dir+"/manifest.yaml", manifest)
	c.run("kubectl apply --filename manifest.yaml")
}

func (c *controlPlane) addNode(name, labels string) {
	c.apply(fmt.Sprintf(`
apiVersion: v1
kind: Node
metadata: {name: %s, labels: {%s}}
status: {allocatable: {pods: 10, cpu: 1, memory: 1Gi}}`, name, labels))
}

// awaitPodsOn returns once just these nodes have a pod. Like a kubelet, it removes the pods that are told to stop.
func (c *controlPlane) awaitPodsOn(nodes ...string) {
	c.t.Helper()
	c.await(`kubectl -n monitoring get pods -o json >pods.json
jq -r '.items[].metadata | select(.deletionTimestamp).name' pods.json | xargs -r kubectl -n monitoring delete pod --force &>/dev/null
jq -r '.items[].spec.nodeName' pods.json`, nodes...)
}

// addOperatorKind stands in for one of the Prometheus Operator's definitions. It takes any content.
func (c *controlPlane) addOperatorKind(kind string) {
	plural := strings.ToLower(kind) + "s"
	c.apply(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
		kind, plural))
	c.await("kubectl get " + plural + " --output=name")
}
