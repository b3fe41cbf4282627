package workload

import (
	"strings"
	"testing"
)

func FuzzParseLink(f *testing.F) {
	id := strings.Repeat("ab", 32)
	f.Add("train-0_ml_main-"+id+".log", "/var/log/pods/ml_train-0_uid/main/0.log", uint8(0))
	f.Add("train-0_ml_ma.log", "/data/pods/ml_train-0_uid/main/3.log", uint8(150))
	f.Add("a_b_c-"+id+".log", "/var/lib/docker/containers/"+id+"/"+id+"-json.log", uint8(240))
	f.Add("", "", uint8(255))
	f.Fuzz(func(t *testing.T, name, target string, padding uint8) {
		l, ok := parseLink(name, target)
		if !ok {
			return
		}
		if l.name == "" || l.namespace == "" || l.uid == "" || len(l.id) > 64 || !isHex(l.id) || !strings.Contains(name, l.id) {
			t.Fatalf("malformed %+v", l)
		}
		// Wherever kubelet truncates the link of a pod with a long name, the target still names the pod.
		want := pod{l.namespace, l.name + strings.Repeat("x", int(padding)), l.uid, "main"}
		whole := want.name + "_" + want.namespace + "_main-" + id
		got, ok := parseLink(whole[:min(len(whole), 251)]+".log", "/pods/"+want.namespace+"_"+want.name+"_"+want.uid+"/main/0.log")
		if !ok || got.pod != want || !strings.HasPrefix(id, got.id) || (len(whole) <= 251 && got.id != id) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
