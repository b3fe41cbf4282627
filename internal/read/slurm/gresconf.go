package slurm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// maxDevices is more than any node has of GPUs and MIG instances.
	maxDevices = 1024
	// maxLinks limits a chain of symbolic links, which may be a loop.
	maxLinks = 8
)

// A gresConf collects the lines of gres.conf that apply to one node.
type gresConf struct {
	reader *confReader

	gpus       []gpuEntry
	shards     int
	shardFiles []observed.GresFile
	// autoDetect is in lower case. A line for this node overrides the global one, and sets autoDetectIsOwn.
	autoDetect      string
	autoDetectIsOwn bool

	// instanceByCapability caches the driver's table of MIG minor numbers.
	instanceByCapability map[string]string
}

// A gpuEntry is one device of a line in gres.conf.
type gpuEntry struct {
	observed.GresFile
	// gpuType is in lower case.
	gpuType string
	isLink  bool
}

func newGresConf(node Node) *gresConf {
	g := &gresConf{}
	g.reader = node.newReader("", g.addLine)
	return g
}

func (g *gresConf) addLine(line confLine) error {
	isOwn := line["nodename"] != ""
	if method, ok := line["autodetect"]; ok && (isOwn || !g.autoDetectIsOwn) {
		g.autoDetect = strings.ToLower(method)
		g.autoDetectIsOwn = isOwn
	}
	switch strings.ToLower(line["name"]) {
	case "gpu":
		devices, err := g.devices(line, maxDevices-len(g.gpus))
		g.gpus = append(g.gpus, devices...)
		return err
	case "shard":
		return g.addShards(line)
	default:
		return nil
	}
}

func (g *gresConf) addShards(line confLine) error {
	devices, err := g.devices(line, maxDevices-len(g.shardFiles))
	if err != nil {
		return err
	}
	count, err := strconv.ParseUint(cmp.Or(line["count"], "0"), 10, 20)
	if err != nil {
		return fmt.Errorf("Count=%.20q is not a number of shards", line["count"])
	}
	if len(devices) == 0 {
		g.shards += int(count)
	}
	for _, device := range devices {
		device.Shards = int(count) / len(devices)
		g.shardFiles = append(g.shardFiles, device.GresFile)
	}
	return nil
}

// devices returns one device for each path in File=, or one for all of MultipleFiles=.
func (g *gresConf) devices(line confLine, limit int) (devices []gpuEntry, err error) {
	paths, err := g.reader.hostlists.expand(cmp.Or(line["multiplefiles"], line["file"], line["files"]))
	if err != nil {
		return nil, err
	}
	pathsPerDevice := 1
	if line["multiplefiles"] != "" {
		pathsPerDevice = max(len(paths), 1)
	}
	if len(paths) > maxDevices || len(paths)/pathsPerDevice > limit {
		return nil, fmt.Errorf("too many devices; the limit is %d", maxDevices)
	}
	for group := range slices.Chunk(paths, pathsPerDevice) {
		device, err := g.device(group)
		if err != nil {
			return nil, err
		}
		device.gpuType = strings.ToLower(line["type"])
		devices = append(devices, device)
	}
	return devices, nil
}

// device identifies a GPU by its file, or a MIG instance by the files of its GPU and its capabilities.
func (g *gresConf) device(paths []string) (device gpuEntry, err error) {
	capability := ""
	for _, path := range paths {
		target := g.followLinks(path)
		device.isLink = device.isLink || target != path
		device.Minor = cmp.Or(device.Minor, numberAfter("/dev/nvidia", target))
		capability = cmp.Or(capability, numberAfter("/dev/nvidia-caps/nvidia-cap", target))
	}
	if capability != "" {
		device.Instance, err = g.instanceOf(capability)
	}
	return device, err
}

// followLinks resolves symbolic links below the host's root, for as long as they stay in /dev.
func (g *gresConf) followLinks(path string) string {
	for range maxLinks {
		target, err := os.Readlink(g.reader.root.Path(path))
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		if !strings.HasPrefix(target, "/dev/") {
			break // such as /dev/nvidia0, as a link into a driver container
		}
		path = target
	}
	return path
}

// instanceOf looks up a capability's minor number in lines such as "gpu0/gi2/ci0/access 22".
func (g *gresConf) instanceOf(capability string) (string, error) {
	const path = "/proc/driver/nvidia-caps/mig-minors"
	if g.instanceByCapability == nil {
		data, err := host.ReadFile(g.reader.root.Path(path), host.MiB)
		if err != nil {
			return "", err
		}
		g.instanceByCapability = map[string]string{}
		for line := range strings.Lines(string(data)) {
			name, minor, _ := strings.Cut(strings.TrimSpace(line), " ")
			if parts := strings.Split(name, "/"); len(parts) > 2 {
				g.instanceByCapability[minor] = numberAfter("gi", parts[1])
			}
		}
	}
	instance := g.instanceByCapability[capability]
	if instance == "" {
		return "", fmt.Errorf("nvidia-cap%s is not a MIG instance in %s", capability, path)
	}
	return instance, nil
}

// numberAfter returns the number that follows the prefix, or "" if the rest of s is not a number.
func numberAfter(prefix, s string) string {
	digits, ok := strings.CutPrefix(s, prefix)
	n, err := strconv.ParseUint(digits, 10, 32)
	if !ok || err != nil {
		return ""
	}
	return strconv.FormatUint(n, 10)
}
