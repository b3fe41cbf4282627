package slurm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// maxDevices is more than a node has of GPUs and MIG instances.
const maxDevices = 1024

// A Node is this host as Slurm knows it.
type Node struct {
	Root host.Root
	Name string
	// Cluster may be empty.
	Cluster string
	// Conf is the path of slurm.conf, beside which gres.conf lies. It is empty on a host without Slurm.
	Conf string
}

// FindNode takes what Slurm tells a hook, and else the usual places.
func FindNode(root host.Root, getenv func(string) string) Node {
	short, _, _ := strings.Cut(root.Hostname(), ".")
	n := Node{Root: root, Name: cmp.Or(getenv("SLURMD_NODENAME"), short), Cluster: getenv("SLURM_CLUSTER_NAME"), Conf: getenv("SLURM_CONF")}
	for _, dir := range []string{"/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf", "/usr/local/etc"} {
		for _, name := range []string{"slurm.conf", "gres.conf"} {
			if n.Conf != "" {
				return n
			}
			if _, err := os.Stat(root.Path(dir, name)); err == nil {
				n.Conf = dir + "/slurm.conf"
			}
		}
	}
	return n
}

// Gres reads what the configuration says of the node's GPUs. A node without gres.conf has
// them in PCI order. After an error, the order still holds unless the result is Broken.
func (n Node) Gres() (observed.Gres, error) {
	if n.Conf == "" {
		return observed.Gres{}, nil
	}
	g := gresReader{conf: conf{root: n.Root, node: n.Name, cluster: n.Cluster}}
	if err := g.read(filepath.Join(filepath.Dir(n.Conf), "gres.conf"), g.add); err != nil && !host.Absent(err) {
		return observed.Gres{Broken: true}, err
	}
	if g.Shards > 0 || len(g.ShardFiles) > 0 {
		return g.Gres, nil
	}
	// Slurm is content with "NodeName=... Gres=gpu:2,shard:16" in slurm.conf.
	c := conf{root: n.Root, node: n.Name, cluster: n.Cluster, about: []string{"shard:"}}
	err := c.read(n.Conf, func(s setting) error {
		g.Shards = cmp.Or(shardCount(s["gres"]), g.Shards)
		return nil
	})
	if err != nil && !host.Absent(err) {
		return g.Gres, fmt.Errorf("cannot tell whether the node has shards: %w", err)
	}
	return g.Gres, nil
}

// Settings returns the values in slurm.conf of a key in lower case.
func (n Node) Settings(key string) (values []string, err error) {
	c := conf{root: n.Root, node: n.Name, cluster: n.Cluster, about: []string{key}}
	err = c.read(n.Conf, func(s setting) error {
		if value, ok := s[key]; ok {
			values = append(values, value)
		}
		return nil
	})
	return values, err
}

type gresReader struct {
	conf
	observed.Gres
	// nodeDetects is set once a line for this node has overruled the global AutoDetect.
	nodeDetects bool
	migMinors   map[string]string
}

func (g *gresReader) add(s setting) error {
	if how, ok := s["autodetect"]; ok && (s["nodename"] != "" || !g.nodeDetects) {
		g.AutoDetect, g.nodeDetects = !strings.EqualFold(how, "off"), s["nodename"] != ""
	}
	name := strings.ToLower(s["name"])
	if name != "gpu" && name != "shard" {
		return nil
	}
	files, err := g.devices(s)
	if err != nil {
		return err
	}
	if len(g.Files)+len(g.ShardFiles)+len(files) > 2*maxDevices {
		return errTooMany
	}
	if name == "gpu" {
		g.Files = append(g.Files, files...)
		return nil
	}
	count, err := strconv.ParseUint(cmp.Or(s["count"], "0"), 10, 20)
	if err != nil {
		return fmt.Errorf("Count=%.20q is not a number of shards", s["count"])
	}
	for _, f := range files {
		f.Shards = int(count) / len(files)
		g.ShardFiles = append(g.ShardFiles, f)
	}
	if len(files) == 0 {
		g.Shards += int(count)
	}
	return nil
}

// devices returns one device for each name in File, or one for all of MultipleFiles.
func (g *gresReader) devices(s setting) (files []observed.GresFile, err error) {
	paths, err := expand(cmp.Or(s["multiplefiles"], s["file"], s["files"]), &g.budget)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	if s["multiplefiles"] == "" {
		for _, path := range paths {
			files = append(files, observed.GresFile{Minor: numberAfter("/dev/nvidia", path)})
		}
		return files, nil
	}
	var f observed.GresFile
	capability := ""
	for _, path := range paths {
		f.Minor = cmp.Or(f.Minor, numberAfter("/dev/nvidia", path))
		capability = cmp.Or(capability, numberAfter("/dev/nvidia-caps/nvidia-cap", path))
	}
	if capability != "" {
		f.Instance, err = g.instanceOf(capability)
	}
	return []observed.GresFile{f}, err
}

// instanceOf looks a capability's minor number up in lines such as "gpu0/gi2/ci0/access 22".
func (g *gresReader) instanceOf(capability string) (string, error) {
	const path = "/proc/driver/nvidia-caps/mig-minors"
	if g.migMinors == nil {
		data, err := host.ReadFile(g.root.Path(path), host.MiB)
		if err != nil {
			return "", err
		}
		g.migMinors = map[string]string{}
		for line := range strings.Lines(string(data)) {
			name, minor, _ := strings.Cut(strings.TrimSpace(line), " ")
			if parts := strings.Split(name, "/"); len(parts) > 2 {
				g.migMinors[minor] = numberAfter("gi", parts[1])
			}
		}
	}
	if g.migMinors[capability] == "" {
		return "", fmt.Errorf("nvidia-cap%s is no MIG instance in %s", capability, path)
	}
	return g.migMinors[capability], nil
}

// numberAfter returns the number that follows the prefix, if nothing else does.
func numberAfter(prefix, s string) string {
	digits, ok := strings.CutPrefix(s, prefix)
	if n, err := strconv.ParseUint(digits, 10, 32); ok && err == nil {
		return strconv.FormatUint(n, 10)
	}
	return ""
}
