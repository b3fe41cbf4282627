package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/kubelet"
)

// A process is one simulated user of a GPU.
type process struct {
	pid, uid, gpu, instance int
	name, cgroup            string
	share, mebibytes        float64
	pod                     *pod
}

type pod struct {
	namespace, name, container string
	// digit is repeated to make its ids.
	digit  string
	shares int
}

func (p *pod) uid() string {
	return strings.ReplaceAll("xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx", "x", p.digit)
}

func (p *pod) containerID() string { return strings.Repeat(p.digit, 64) }

const (
	dockerID     = "d0cced0cced0cced0cced0cced0cced0cced0cced0cced0cced0cced0cced0cc"
	sharedGPU    = 1
	sharesPerGPU = 10
)

var residents = []process{
	{pid: 4101, uid: 1001, gpu: 0, name: "gmx", share: 1, mebibytes: 61440,
		cgroup: "/system.slice/slurmstepd.scope/job_48213/step_0/user/task_0"},
	{pid: 4202, gpu: sharedGPU, name: "python3", share: 0.7, mebibytes: 24576, pod: &pod{"ml", "train-resnet-0", "trainer", "a", 6}},
	{pid: 4203, gpu: sharedGPU, name: "tritonserver", share: 0.3, mebibytes: 8192, pod: &pod{"serving", "embed-7d9c4", "server", "b", 3}},
	{pid: 4304, gpu: 2, name: "ffmpeg", share: 0.5, mebibytes: 600, cgroup: "/system.slice/docker-" + dockerID + ".scope"},
	{pid: 4405, gpu: 3, instance: 1, name: "python3", mebibytes: 40960, pod: &pod{"ml", "finetune-0", "trainer", "c", 0}},
	{pid: 4406, gpu: 3, instance: 2, name: "ollama", mebibytes: 20480, cgroup: "/system.slice/ollama.service"},
}

// A visitor comes once a minute. The first leaves almost at once, so that a short demo sees it end.
const (
	visitEvery = time.Minute
	firstStay  = 1500 * time.Millisecond
	laterStay  = 30 * time.Second
)

func visitor(n int) process {
	return process{pid: 5000 + n%1000, uid: 1002, gpu: 2, name: "blender", share: 0.5, mebibytes: 2048,
		cgroup: "/user.slice/user-1002.slice/session-7.scope"}
}

// Open writes the simulated host, unless an earlier run of this boot has.
func (b *Backend) Open() error {
	var birth struct {
		BootID string
		At     time.Duration
	}
	bootID, err := host.Root("/").BootID()
	if err != nil {
		return err
	}
	if host.ReadJSON(b.root.Path("birth.json"), host.MiB, &birth) == nil && birth.BootID == bootID {
		b.born = birth.At
		return nil
	}
	b.born = host.Uptime()
	birth.BootID, birth.At = bootID, b.born

	errs := []error{
		b.write("proc/stat", fmt.Sprintf("btime %d\n", host.Root("/").BootTime())),
		b.write("etc/passwd", "root:x:0:0::/root:/bin/sh\nhpc-user:x:1001:1001::/:/bin/sh\nrender-user:x:1002:1002::/:/bin/sh\n"),
		b.writeJSON("var/lib/docker/containers/"+dockerID+"/config.v2.json", map[string]string{"Name": "/transcoder"}),
		b.writeJSON(kubelet.DefaultCheckpoint, checkpoint()),
		b.write("dev/kmsg", kernelLog(b.born)),
	}
	for _, p := range residents {
		errs = append(errs, b.start(p, time.Second))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return b.writeJSON("birth.json", birth)
}

// advance brings the running processes up to a time.
func (b *Backend) advance(now time.Duration) error {
	n, stay := int((now-b.born)/visitEvery), laterStay
	if n == 0 {
		stay = firstStay
	}
	b.running = residents
	if arrival := b.born + time.Duration(n)*visitEvery; now-arrival < stay {
		b.running = append(slices.Clone(residents), visitor(n))
		return b.start(visitor(n), arrival)
	}
	return os.RemoveAll(b.root.Path("proc", fmt.Sprint(visitor(n).pid)))
}

// start writes a process's files in /proc and, for a pod, kubelet's link to its log.
func (b *Backend) start(p process, at time.Duration) error {
	var linkErr error
	if k := p.pod; k != nil {
		p.cgroup = fmt.Sprintf("/kubepods/burstable/pod%s/%s", k.uid(), k.containerID())
		link := b.root.Path("var/log/containers", fmt.Sprintf("%s_%s_%s-%s.log", k.name, k.namespace, k.container, k.containerID()))
		linkErr = errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.RemoveAll(link),
			os.Symlink(fmt.Sprintf("/var/log/pods/%s_%s_%s/%s/0.log", k.namespace, k.name, k.uid(), k.container), link))
	}
	dir := fmt.Sprintf("proc/%d/", p.pid)
	return errors.Join(linkErr,
		b.write(dir+"stat", fmt.Sprintf("%d (%s) S%s 1 0 %d\n", p.pid, p.name, strings.Repeat(" 0", 16), at/observed.Tick)),
		b.write(dir+"status", fmt.Sprintf("Uid:\t%d\n", p.uid)),
		b.write(dir+"cmdline", "/usr/bin/"+p.name+"\x00"),
		b.write(dir+"cgroup", "0::"+p.cgroup+"\n"))
}

func checkpoint() any {
	const resource = "cnvrg.io/metagpu"
	var ids []string
	for n := range sharesPerGPU {
		ids = append(ids, fmt.Sprintf("cnvrg-meta-%d-%d-%s", sharedGPU, n, cards[sharedGPU].uuid))
	}
	var entries []any
	free := ids
	for _, p := range residents {
		if k := p.pod; k != nil && k.shares > 0 {
			entries = append(entries, map[string]any{
				"PodUID": k.uid(), "ContainerName": k.container, "ResourceName": resource, "DeviceIDs": map[string]any{"-1": free[:k.shares]},
			})
			free = free[k.shares:]
		}
	}
	return map[string]any{"Data": map[string]any{"PodDeviceEntries": entries, "RegisteredDevices": map[string]any{resource: ids}}}
}

func kernelLog(at time.Duration) string {
	var log strings.Builder
	for sequence, text := range []string{
		"NVRM: Xid (PCI:0000:43:00): 31, pid=4188, name=python3, Ch 00000008, MMU Fault",
		"NVRM: Xid (PCI:0000:1b:00): 63, Row Remapper: New row marked for remapping",
		"nvidia-nvswitch0: SXid (PCI:0000:c4:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error",
	} {
		fmt.Fprintf(&log, "4,%d,%d,-;%s\n", sequence, at.Microseconds(), text)
	}
	return log.String()
}

func (b *Backend) write(name, text string) error {
	path := b.root.Path(name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

func (b *Backend) writeJSON(name string, v any) error {
	data, err := json.Marshal(v)
	return errors.Join(err, b.write(name, string(data)))
}
