package slurm

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// A Node is this host as Slurm knows it.
type Node struct {
	Root host.Root
	Name string
	// Cluster may be empty.
	Cluster string
	// Conf is the path of slurm.conf, or empty on a host without Slurm. gres.conf is in the same directory.
	Conf string
}

// FindNode uses a hook's environment, and otherwise the host name and the usual directories.
func FindNode(root host.Root, getenv func(string) string) Node {
	shortName, _, _ := strings.Cut(root.Hostname(), ".")
	n := Node{Root: root, Name: cmp.Or(getenv("SLURMD_NODENAME"), shortName), Cluster: getenv("SLURM_CLUSTER_NAME"), Conf: getenv("SLURM_CONF")}
	if n.Conf == "" {
		n.Conf = findConf(root)
	}
	return n
}

func findConf(root host.Root) string {
	for _, dir := range []string{"/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf", "/usr/local/etc"} {
		for _, name := range []string{"slurm.conf", "gres.conf"} {
			if _, err := os.Stat(root.Path(dir, name)); err == nil {
				return dir + "/slurm.conf"
			}
		}
	}
	return ""
}

func (n Node) newReader(keyword string, visit func(confLine) error) *confReader {
	return &confReader{root: n.Root, node: n.Name, cluster: n.Cluster, keyword: keyword, visit: visit}
}

// Settings returns the values of a key in slurm.conf. Pass the key in lower case.
func (n Node) Settings(key string) (values []string, err error) {
	err = n.newReader(key, func(line confLine) error {
		if value, ok := line[key]; ok {
			values = append(values, value)
		}
		return nil
	}).read(n.Conf)
	return values, err
}

// declaredGres returns the node's Gres= in slurm.conf, such as "gpu:a100:4,shard:16". It is empty
// if the file does not have the node, as with a dynamic node.
func (n Node) declaredGres() (list string, err error) {
	defaultList := ""
	err = n.newReader("nodename", func(line confLine) error {
		switch {
		case line.isNodeDefault():
			defaultList = cmp.Or(line["gres"], defaultList)
		case line["nodename"] != "":
			list = cmp.Or(line["gres"], defaultList)
		}
		return nil
	}).read(n.Conf)
	if host.Absent(err) {
		return "", nil
	}
	return list, err
}

// countsOf returns the entries for one resource in a list such as "gpu:a100:2(S:0),gpu:t4,shard:8".
// As in Slurm, a type that comes again is added to its first entry.
func countsOf(resource, list string) (counts []observed.GresCount) {
	position := map[string]int{}
	for item := range strings.SplitSeq(strings.ReplaceAll(list, "(null)", ""), ",") {
		item, _, _ = strings.Cut(item, "(")
		name, fields, _ := strings.Cut(strings.ToLower(item), ":")
		if name != resource {
			continue
		}
		entry := parseCount(strings.Split(fields, ":"))
		if i, seen := position[entry.Type]; seen {
			counts[i].Count += entry.Count
			continue
		}
		position[entry.Type] = len(counts)
		counts = append(counts, entry)
	}
	return counts
}

// parseCount parses the fields [type][:no_consume][:count].
func parseCount(fields []string) observed.GresCount {
	entry := observed.GresCount{Count: 1}
	if count, err := strconv.ParseUint(fields[len(fields)-1], 10, 20); err == nil {
		entry.Count = int(count)
		fields = fields[:len(fields)-1]
	}
	if len(fields) > 0 && fields[0] != "no_consume" {
		entry.Type = fields[0]
	}
	return entry
}

// shardCount adds up the shards in a list such as "gpu:2,shard:a100:8(2/4,6/8)".
func shardCount(list string) (shards int) {
	for _, entry := range countsOf("shard", list) {
		shards += entry.Count
	}
	return shards
}
