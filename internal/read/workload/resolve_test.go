package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// A machine is a simulated root with one process, PID 7.
type machine struct {
	host.Root
	t *testing.T
}

func newMachine(t *testing.T, cgroup string) machine {
	m := machine{host.Root(t.TempDir()), t}
	m.write("proc/stat", "btime 1700000000\n")
	m.write("proc/7/status", "Uid:\t1001\n")
	m.write("proc/7/cmdline", "python\x00")
	m.write("proc/7/cgroup", "0::"+cgroup+"\n")
	m.stat("S", 1, 500)
	return m
}

func (m machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) write(path, text string) {
	m.must(os.MkdirAll(filepath.Dir(m.Path(path)), 0o755))
	m.must(os.WriteFile(m.Path(path), []byte(text), 0o644))
}

func (m machine) stat(state string, threads, start int) {
	m.write("proc/7/stat", fmt.Sprintf("7 (a) Z 1) %s 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 %d 0 %d 1000 10\n", state, threads, start))
}

func (m machine) owner() observed.Owner {
	m.t.Helper()
	visible, faults := NewResolver(m.Root).Resolve([]int{7}, nil)
	if len(faults) > 0 {
		m.t.Errorf("faults: %v", faults)
	}
	return visible[7].Owner
}

func TestKnownProcessIsConfirmedByItsStartAndState(t *testing.T) {
	m := newMachine(t, "/system.slice/old.service")
	known, _ := NewResolver(m.Root).Resolve([]int{7}, nil)
	m.write("proc/7/cgroup", "0::/system.slice/new.service\n")
	for _, c := range []struct {
		state          string
		threads, start int
		want           string
	}{
		{"R", 1, 500, "old.service"},
		{"S", 1, 5000, "new.service"},
		{"S", 1, 50, "new.service"},
		{"Z", 2, 500, "old.service"}, // a thread is stuck in the driver
		{"Z", 1, 500, ""},
	} {
		m.stat(c.state, c.threads, c.start)
		if visible, _ := NewResolver(m.Root).Resolve([]int{7}, known); visible[7].Workload != c.want {
			t.Errorf("%+v: got %q", c, visible[7].Workload)
		}
	}
}

func TestPodInsideAContainerHasItsUID(t *testing.T) {
	const uid = "aaaaaaaa-0000-4000-8000-aaaaaaaaaaaa"
	for outer, want := range map[string]string{
		"/docker/" + strings.Repeat("0", 64): uid,
		"/lxc.payload.box":                   uid,
		"/user.slice/user@1001.service":      "",
	} {
		o := newMachine(t, outer+"/kubepods/pod"+uid+"/"+strings.Repeat("1", 64)).owner()
		if o.Kind != model.KindContainer || o.PodUID != want {
			t.Errorf("%s: got %+v", outer, o)
		}
	}
}

func TestContainerNames(t *testing.T) {
	id := strings.Repeat("d", 64)
	uid := strconv.Itoa(os.Getuid())
	config := "/containers/" + id + "/config.v2.json"
	root := "/system.slice/docker-" + id + ".scope"
	rootless := "/user.slice/user@" + uid + ".service/docker-" + id + ".scope"
	const named = `{"Name":"/vllm"}`
	const moved = `{"data-root":"/data"}`
	for name, c := range map[string]struct {
		cgroup string
		files  map[string]string
	}{
		"empty daemon.json": {root, map[string]string{"etc/docker/daemon.json": "\n", "var/lib/docker" + config: named}},
		"snap":              {root, map[string]string{"var/snap/docker/common/var-lib-docker" + config: named}},
		"snap, moved":       {root, map[string]string{"var/snap/docker/current/config/daemon.json": moved, "data" + config: named}},
		"rootless":          {rootless, map[string]string{"home/a/.local/share/docker" + config: named}},
		"rootless, moved":   {rootless, map[string]string{"home/a/.config/docker/daemon.json": moved, "data" + config: named}},
		"rootless Podman": {rootless, map[string]string{
			"home/a/.local/share/containers/storage/overlay-containers/containers.json": `[{"id":"` + id + `","names":["vllm"]}]`}},
	} {
		m := newMachine(t, c.cgroup)
		m.write("etc/passwd", "a:x:"+uid+":1::/home/a:/bin/sh\n")
		for path, text := range c.files {
			m.write(path, text)
		}
		if diff := cmp.Diff(observed.Owner{Kind: "container", Workload: "vllm", Container: "vllm", ContainerID: id}, m.owner()); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func TestOnlyAUsersOwnFileNamesTheirContainer(t *testing.T) {
	id := strings.Repeat("d", 64)
	other := strconv.Itoa(os.Getuid() + 1)
	m := newMachine(t, "/user.slice/user@"+other+".service/docker-"+id+".scope")
	m.write("etc/passwd", "a:x:"+other+":1::/home/a:/bin/sh\n")
	m.write("home/a/.local/share/docker/containers/"+id+"/config.v2.json", `{"Name":"/vllm"}`)
	m.write("var/lib/docker/containers/"+id+"/config.v2.json", `{"Name":"/vllm"}`)
	if got := m.owner().Workload; got != id {
		t.Errorf("got %q", got)
	}
}

func TestAUsersOversizedStoreIsNotDecoded(t *testing.T) {
	id := strings.Repeat("d", 64)
	uid := strconv.Itoa(os.Getuid())
	m := newMachine(t, "/user.slice/user@"+uid+".service/docker-"+id+".scope")
	m.write("etc/passwd", "a:x:"+uid+":1::/home/a:/bin/sh\n")
	m.write("home/a/.local/share/containers/storage/overlay-containers/containers.json", "["+strings.Repeat("{},", homeItemLimit)+`{"id":"`+id+`","names":["vllm"]}]`)
	if got := m.owner().Workload; got != id {
		t.Errorf("got %q", got)
	}
}

func TestUnusableDaemonFileIsNamed(t *testing.T) {
	for cause, damage := range map[string]func(path string) error{
		"not a regular file": func(path string) error { _ = os.Remove(path); return unix.Mkfifo(path, 0o644) },
		"limit of 4 MiB":     func(path string) error { return os.Truncate(path, 1<<30) },
		"cut short":          func(path string) error { return os.Truncate(path, 1) },
	} {
		m := newMachine(t, "/docker/"+strings.Repeat("d", 64))
		m.write("etc/docker/daemon.json", "{}")
		m.must(damage(m.Path("etc/docker/daemon.json")))
		_, faults := NewResolver(m.Root).Resolve([]int{7}, nil)
		if got := fmt.Sprint(faults["container names"]); !strings.Contains(got, "daemon.json") || !strings.Contains(got, cause) {
			t.Errorf("%s: got %s", cause, got)
		}
	}
}

// timerRuns resolves the process with a new Resolver each time, and returns the user's name
// and the time taken in each run.
func timerRuns(t *testing.T, runs int, lookupTakes time.Duration) (users []string, took []time.Duration) {
	m := newMachine(t, "/")
	synctest.Test(t, func(*testing.T) {
		var known map[int]observed.Identity
		for range runs {
			r := &Resolver{root: m.Root, nameService: newNameService()}
			r.nameService.lookup = func(string) (string, error) {
				time.Sleep(lookupTakes)
				return "ada", nil
			}
			begin := time.Now()
			known, _ = r.Resolve([]int{7}, known)
			users = append(users, known[7].Workload)
			took = append(took, time.Since(begin))
		}
		time.Sleep(lookupTakes)
	})
	return users, took
}

func TestSlowNameServiceNamesTheUserUnderTheTimer(t *testing.T) {
	users, _ := timerRuns(t, 3, 300*time.Millisecond)
	if diff := cmp.Diff([]string{"1001", "ada", "ada"}, users); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDeadNameServiceSlowsFewRuns(t *testing.T) {
	_, took := timerRuns(t, 130, time.Hour)
	var slow []int
	for run, d := range took {
		if d > userTimeout {
			slow = append(slow, run)
		}
	}
	if diff := cmp.Diff([]int{1, 4, 16, 63, 127}, slow); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
