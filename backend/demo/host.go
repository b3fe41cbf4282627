package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/kubelet"
)

// Open writes the simulated host, unless an earlier run of this boot has.
func (b *Backend) Open() error {
	if _, ok := b.readClock(); ok {
		return nil
	}
	bootID, err := b.root.BootID()
	errs := []error{
		err,
		b.write("proc/stat", fmt.Sprintf("btime %d\n", time.Now().Add(-age).Unix())),
		b.write("proc/sys/kernel/hostname", hostname+"\n"),
		b.write("etc/passwd", "root:x:0:0::/root:/bin/sh\nhpc-user:x:1001:1001::/:/bin/sh\nrender-user:x:1002:1002::/:/bin/sh\n"),
		b.writeJSON("var/lib/docker/containers/"+dockerID+"/config.v2.json", map[string]string{"Name": "/transcoder"}),
		b.writeJSON(kubelet.DefaultCheckpoint, checkpoint()),
		b.write("dev/kmsg", ""),
	}
	for _, c := range cards() {
		dir := "sys/bus/pci/devices/" + strings.ToLower(c.bus[4:])
		errs = append(errs, b.write(dir+"/vendor", "0x10de\n"), b.write(dir+"/class", "0x030200\n"), b.link(dir+"/driver", "../../drivers/nvidia"))
	}
	// The second InfiniBand port has no cable.
	for n, state := range []string{"4: ACTIVE", "1: DOWN"} {
		dir := fmt.Sprint("sys/class/infiniband/mlx5_", n)
		errs = append(errs, b.link(dir+"/device", fmt.Sprintf("../../../bus/pci/devices/0000:1c:00.%d", n)), b.write(dir+"/ports/1/state", state+"\n"),
			b.write(dir+"/ports/1/link_layer", "InfiniBand\n"), b.write(dir+"/ports/1/rate", "400 Gb/sec (4X NDR)\n"))
	}
	for _, p := range pods() {
		logs := fmt.Sprintf("/var/log/pods/%s_%s_%s/%s/0.log", p.namespace, p.name, p.uid(), p.container)
		errs = append(errs, b.write(logs, ""), b.populate(p.cgroup()),
			b.link(fmt.Sprintf("var/log/containers/%s_%s_%s-%s.log", p.name, p.namespace, p.container, p.containerID()), logs))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return b.writeJSON(clockFile, clock{BootID: bootID, Offset: age - host.Uptime()})
}

// advance brings /proc, the jobs' cgroups and the kernel log up to the back end's time.
func (b *Backend) advance() error {
	var errs []error
	for _, p := range b.processes {
		errs = append(errs, b.keep("proc/"+strconv.Itoa(p.pid), p.has(b.now), func() error { return b.start(p) }))
	}
	for _, j := range jobs() {
		errs = append(errs, b.keep("sys/fs/cgroup"+j.cgroup(), j.has(b.now), func() error { return b.populate(j.cgroup()) }))
	}
	var log strings.Builder
	for sequence, line := range kernelLog() {
		if line.at <= b.now {
			fmt.Fprintf(&log, "4,%d,%d,-;%s\n", sequence, line.at.Microseconds(), line.text)
		}
	}
	if info, err := os.Stat(b.root.Path("dev/kmsg")); err != nil || info.Size() != int64(log.Len()) {
		errs = append(errs, b.write("dev/kmsg", log.String()))
	}
	return errors.Join(errs...)
}

// keep creates a directory if it is wanted, and removes it otherwise.
func (b *Backend) keep(dir string, wanted bool, create func() error) error {
	_, err := os.Stat(b.root.Path(dir))
	switch {
	case wanted && err != nil:
		return create()
	case !wanted && err == nil:
		return os.RemoveAll(b.root.Path(dir))
	default:
		return nil
	}
}

func (b *Backend) start(p process) error {
	dir := fmt.Sprintf("proc/%d/", p.pid)
	return errors.Join(
		b.write(dir+"stat", fmt.Sprintf("%d (%s) S%s 1 0 %d%s\n", p.pid, p.name, strings.Repeat(" 0", 16), p.from/observed.Tick, strings.Repeat(" 0", 30))),
		b.write(dir+"status", fmt.Sprintf("Uid:\t%d\n", p.uid)),
		b.write(dir+"cmdline", "/usr/bin/"+p.name+"\x00"),
		b.write(dir+"cgroup", "0::"+p.cgroup+"\n"))
}

func (b *Backend) populate(cgroup string) error {
	return b.write("sys/fs/cgroup"+cgroup+"/cgroup.events", "populated 1\n")
}

// checkpoint is kubelet's record of the devices that it gave to the pods.
func checkpoint() any {
	const sharesResource = "cnvrg.io/metagpu"
	registered := map[string][]string{}
	for n := range sharesPerGPU {
		registered[sharesResource] = append(registered[sharesResource], fmt.Sprintf("cnvrg-meta-%d-%d-%s", sharedGPU, n, cards()[sharedGPU].uuid))
	}
	var entries []any
	free := registered[sharesResource]
	for _, p := range pods() {
		resource := sharesResource
		ids := free[:p.shares]
		free = free[p.shares:]
		if p.instance != 0 {
			instance := cards()[migGPU].instances[p.instance-1]
			resource = "nvidia.com/mig-" + instance.Profile
			ids = instance.UUIDs.List()
			registered[resource] = append(registered[resource], ids...)
		}
		entries = append(entries, map[string]any{
			"PodUID": p.uid(), "ContainerName": p.container, "ResourceName": resource, "DeviceIDs": map[string]any{"-1": ids},
		})
	}
	return map[string]any{"Data": map[string]any{"PodDeviceEntries": entries, "RegisteredDevices": registered}}
}

func (b *Backend) write(name, text string) error {
	path := b.root.Path(name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

func (b *Backend) writeJSON(name string, v any) error {
	data, err := json.Marshal(v)
	return errors.Join(err, b.write(name, string(data)))
}

func (b *Backend) link(name, target string) error {
	path := b.root.Path(name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path), os.Symlink(target, path))
}
