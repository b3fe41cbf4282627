package workload

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/model"
)

type ids struct {
	PodUID      string `json:"pod_uid"`
	ContainerID string `json:"container_id"`
	Job         string `json:"slurm_job"`
	SLUID       string `json:"slurm_sluid"`
}

type layout struct {
	Name, Cgroup string
	Want         ids
}

func layouts(t testing.TB) (all []layout) {
	data, err := os.ReadFile("../../../testdata/cgroups.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var l layout
		if err := json.Unmarshal([]byte(line), &l); err != nil {
			t.Fatal(err)
		}
		all = append(all, l)
	}
	if len(all) == 0 {
		t.Fatal("no layouts")
	}
	return all
}

func idsOf(text string) ids {
	c := ParseCgroup(text)
	return ids{c.PodUID, c.ContainerID, c.Job.ID, c.Job.SLUID}
}

func TestRealLayouts(t *testing.T) {
	for _, l := range layouts(t) {
		if diff := cmp.Diff(l.Want, idsOf(l.Cgroup)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", l.Name, diff)
		}
	}
}

func TestIDsAreFoundAtAnyDepth(t *testing.T) {
	for _, l := range layouts(t) {
		moved := strings.ReplaceAll(l.Cgroup, ":/", ":/../site.slice/site-gpu.slice/")
		moved = strings.ReplaceAll(strings.ReplaceAll(moved, " (deleted)", ""), "\n", "/child/grandchild (deleted)\n")
		if diff := cmp.Diff(l.Want, idsOf(moved)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", l.Name, diff)
		}
	}
}

func TestOnlyTheOutermostIDsAreTheHosts(t *testing.T) {
	const uid = "aaaaaaaa-0000-4000-8000-aaaaaaaaaaaa"
	outer := strings.Repeat("0", 64)
	inner := strings.Repeat("1", 64)
	pod := "/kubepods/pod" + uid + "/" + inner
	for path, want := range map[string]Cgroup{
		pod: {PodUID: uid, ContainerID: inner, HostPodUID: uid, HostContainerID: inner},
		"/system.slice/docker-" + outer + ".scope" + pod:          {PodUID: uid, ContainerID: inner, HostContainerID: outer},
		"/user.slice/user-1001.slice/user@1001.service" + pod:     {PodUID: uid, ContainerID: inner, Manager: "1001", UserContainerID: inner},
		"/lxc.payload.box" + pod:                                  {PodUID: uid, ContainerID: inner, LXC: "box"},
		"/lxc/box/system.slice/inner.service":                     {LXC: "box"},
		"/system.slice/system-vllm.slice/vllm@7b.service/workers": {Service: "vllm@7b.service"},
		"/user.slice/user-1001.slice/user@1001.service/a.service": {Manager: "1001"},
	} {
		if diff := cmp.Diff(want, ParseCgroup("0::"+path+"\n")); diff != "" {
			t.Errorf("%s: -want +got:\n%s", path, diff)
		}
	}
}

func FuzzParseCgroup(f *testing.F) {
	for _, l := range layouts(f) {
		f.Add(l.Cgroup)
	}
	for _, c := range jobLayouts() {
		f.Add(c.cgroup)
	}
	podUID := regexp.MustCompile(`^([0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})?$`)
	containerID := regexp.MustCompile(`^([0-9a-f]{64})?$`)
	job := regexp.MustCompile(`^([0-9]*|s[0-9A-Z]{13})$`)
	f.Fuzz(func(t *testing.T, text string) {
		c := ParseCgroup(text)
		validPod := podUID.MatchString(c.PodUID) && podUID.MatchString(c.HostPodUID)
		validContainer := containerID.MatchString(c.ContainerID) && containerID.MatchString(c.HostContainerID)
		validJob := c.Job.Kind != model.KindSlurmJob || job.MatchString(c.Job.ID+c.Job.SLUID)
		if !validPod || !validContainer || !validJob {
			t.Errorf("malformed id in %+v", c)
		}
		jobIsInInput := !c.Job.found() || strings.Contains(text, path.Base(c.Job.Cgroup))
		if !strings.Contains(text, c.ContainerID) || !jobIsInInput {
			t.Errorf("%+v is not from the input", c)
		}
		// Users can name the cgroups below their own manager freely, so none may count as the host's.
		own := ParseCgroup("0::/user.slice/user@1001.service/" + strings.ReplaceAll(text, "\n", "/"))
		if own.HostPodUID != "" || own.HostContainerID != "" || own.Job.found() || own.Service != "" || own.LXC != "" {
			t.Errorf("a user could fake %+v", own)
		}
	})
}
