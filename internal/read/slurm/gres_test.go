package slurm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// rootWith makes a host of paths and their contents.
func rootWith(t testing.TB, files map[string]string) host.Root {
	root := host.Root(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(root.Path(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root.Path(path), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func describe(g observed.Gres) string {
	var words []string
	for _, f := range g.Files {
		words = append(words, strings.TrimSuffix(f.Minor+"/"+f.Instance, "/"))
	}
	for _, f := range g.ShardFiles {
		words = append(words, fmt.Sprintf("%s:%d", f.Minor, f.Shards))
	}
	if g.AutoDetect {
		words = append(words, "auto")
	}
	if g.ByMinor {
		words = append(words, "by-minor")
	}
	for _, c := range g.Counts {
		words = append(words, fmt.Sprintf("+%s*%d", c.Type, c.Count))
	}
	if g.Shards > 0 {
		words = append(words, fmt.Sprint("shards=", g.Shards))
	}
	return strings.Join(words, " ")
}

var gresCases = []struct{ text, want, problem string }{
	{"", "", ""},
	{"Name=gpu File=/dev/nvidia[2-3]\nName=gpu File=/dev/nvidia[1,0] Cores=0-7", "2 3 1 0", ""},
	{"\uFEFF# GPUs\r\nname = GPU \\\r\n  file=\"/dev/nvidia1,/dev/nvidia0\" # swapped\r\nName=nic File=/dev/mlx0\r\n", "1 0", ""},
	{"NodeName=gpu[01-09] Name=gpu File=/dev/nvidia1\nNodeName=gpu7,r[1-2]n[1-2] Name=gpu File=/dev/nvidia2", "1", ""},
	{"AutoDetect=nvml", "auto", ""},
	{"AutoDetect=NVIDIA", "auto by-minor", ""},
	{"Name=gpu File=/dev/gpu[0-1],/dev/nvidia7,/dev/loop", "3 2 7 ", ""},
	{"NodeName=gpu07 AutoDetect=off Name=gpu File=/dev/nvidia0\nAutoDetect=nvml", "0", ""},
	{"AutoDetect=off\nNodeName=gpu08 AutoDetect=nvml", "", ""},
	{"Name=gpu File=/dev/nvidia0\nInclude more.conf\nName=gpu File=/dev/dri/card0", "0 5 ", ""},
	{"Name=gpu File=/dev/nvidia[0-1]\nName=shard Count=8", "0 1 shards=8", ""},
	{"AutoDetect=nvml\nName=shard Count=8 File=/dev/nvidia[0-1]", "0:4 1:4 auto", ""},
	{"Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[21-22]", "0/2", ""},

	{"Name=gpu File=/dev/nvidia0\nName=gpu /dev/nvidia1", "", `gres.conf line 2: expected Key=value, found "/dev/nvidia1"`},
	{"Name=gpu File=/dev/nvidia[0-3", "", "line 1: a [ is not closed"},
	{"Name=gpu File=/dev/nvidia[3-0]", "", `"3-0" is not a number or a range`},
	{"Name=gpu File=\"/dev/nvidia0", "", "a quote is not closed"},
	{"Name=gpu File=/dev/nvidia[0-999999999]", "", "too many"},
	{"Name=gpu File=/dev/nvidia[0-1024]", "", "the limit is 1024"},
	{"Name=gpu File=/dev/nvidia[0-1023]\nName=gpu File=/dev/nvidia1024", "", "line 2: too many devices"},
	{"Name=shard Count=2000 File=/dev/nvidia[0-1024]", "", "the limit is 1024"},
	{"AutoDetect=rsmi", "", "AutoDetect=rsmi"},
	{"AutoDetect=nvml\nName=gpu File=/dev/gpu0", "", "both AutoDetect and links"},
	{"NodeName=[0-9999][0-9999] Name=gpu", "", "too many"},
	{"Name=shard Count=many", "", "not a number of shards"},
	{"Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap9", "", "nvidia-cap9 is not a MIG instance"},
	{"Include absent.conf", "", "absent.conf: no such file"},
	{"Include gres.conf", "", "more than 64 files"},
	{"N\x00a\x00m\x00e\x00=\x00", "", "expected Key=value"},
}

func TestGres(t *testing.T) {
	for _, c := range gresCases {
		root := rootWith(t, map[string]string{
			"etc/slurm/gres.conf": c.text, "etc/slurm/more.conf": "Name=gpu File=/dev/nvidia5",
			"proc/driver/nvidia-caps/mig-minors": "config 1\ngpu0/gi2/access 21\ngpu0/gi2/ci0/access 22\n",
		})
		for link, target := range map[string]string{
			"gpu0": "/dev/nvidia3", "gpu1": "second", "second": "nvidia2", "nvidia7": "/run/nvidia/driver/dev/nvidia7", "loop": "loop",
		} {
			if err := errors.Join(os.MkdirAll(root.Path("dev"), 0o755), os.Symlink(target, root.Path("dev", link))); err != nil {
				t.Fatal(err)
			}
		}
		checkGres(t, c.text, root, c.want, c.problem)
	}
}

func checkGres(t *testing.T, name string, root host.Root, want, problem string) {
	t.Helper()
	gres, err := FindNode(root, environment("SLURMD_NODENAME=gpu07")).Gres()
	got := describe(gres)
	wantsError := problem != ""
	if got != want || gres.Broken != wantsError || (err != nil) != wantsError || !strings.Contains(fmt.Sprint(err), problem) {
		t.Errorf("%q: got %q, %.300v; want %q, %q", name, got, err, want, problem)
	}
}

func TestGresFollowsSlurmConf(t *testing.T) {
	const typed = "Name=gpu Type=P100 File=/dev/nvidia0\nName=gpu Type=a5000 File=/dev/nvidia[1-2]\nName=gpu Type=p100 File=/dev/nvidia3"
	for _, c := range []struct{ slurmConf, gresConf, want, problem string }{
		{"NodeName=gpu07 Gres=gpu:a5000:2,gpu:p100:2", typed, "1 2 0 3", ""},
		{"NodeName=gpu07 Gres=gpu:p100:2(S:0,1),nic:1,gpu:A5000:2", typed, "0 3 1 2", ""},
		{"NodeName=gpu07 Gres=gpu:p100,gpu:a5000:no_consume:1,gpu:p100:1", typed, "0 3 1", ""},
		{"NodeName=gpu07 Gres=gpu:3", typed, "0 1 2", ""},
		{"NodeName=DEFAULT Gres=gpu:a5000:1\nNodeName=gpu[01-09] CPUs=2\nNodeName=DEFAULT Gres=gpu:p100:1", typed, "1", ""},
		{"NodeName=gpu07 Gres=gpu:a100:2,gpu:t4:1", "AutoDetect=nvml", "auto +a100*2 +t4*1", ""},
		{"NodeName=gpu07 Gres=gpu:3", "AutoDetect=nvml\nName=gpu File=/dev/nvidia2", "2 auto +*2", ""},
		{"NodeName=gpu07 Gres=gpu:3", "", "", ""},

		{"NodeName=gpu07 Gres=gpu:p100:3", typed, "", "fewer GPUs than Gres="},
		{"NodeName=gpu08 Gres=gpu:4", typed, "", "no Gres= for this node"},
		{"include absent.conf", typed, "", "absent.conf"},
	} {
		root := rootWith(t, map[string]string{"etc/slurm/slurm.conf": c.slurmConf, "etc/slurm/gres.conf": c.gresConf})
		checkGres(t, c.slurmConf, root, c.want, c.problem)
	}
}

func TestShardsInSlurmConf(t *testing.T) {
	root := rootWith(t, map[string]string{
		"opt/slurm.conf":     "Odd line\nClusterName=Big\nGresTypes=gpu,shard\ninclude %c-nodes.conf\n",
		"opt/big-nodes.conf": "NodeName=DEFAULT Gres=shard:4\nNodeName=n[1-2] Gres=gpu:a100:2,shard:a100:16\nNodeName=n3 Gres=shard:32\nNodeName=n9\n",
	})
	for node, want := range map[string]string{"n2": "shards=16", "n9": "shards=4"} {
		gres, err := FindNode(root, environment("SLURM_CONF=/opt/slurm.conf", "SLURMD_NODENAME="+node)).Gres()
		if describe(gres) != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", node, describe(gres), err, want)
		}
	}
}

func TestUnreadableSlurmConfIsNamed(t *testing.T) {
	root := rootWith(t, map[string]string{"etc/slurm/slurm.conf": "include absent.conf", "etc/slurm/gres.conf": "Name=gpu File=/dev/nvidia1"})
	note := AddGres(t.Context(), observed.JobNote{Job: "7"}, root, environment())
	if describe(note.Gres) != "1" || note.Gres.Broken || !note.MayShare || !strings.Contains(note.Problem, "absent.conf") {
		t.Errorf("got %+v", note)
	}
}

func FuzzGres(f *testing.F) {
	for _, c := range gresCases {
		f.Add(c.text)
	}
	root := rootWith(f, nil)
	f.Fuzz(func(t *testing.T, text string) {
		g := newGresConf(Node{Root: root, Name: "gpu07"})
		g.reader.filesRead = maxFiles
		g.reader.hostlists.made = maxNames - 20_000
		if g.reader.parse("gres.conf", text) != nil {
			return
		}
		if gres, _ := g.merge(countsOf("gpu", text)); len(gres.Files) > maxDevices || len(gres.ShardFiles) > maxDevices {
			t.Errorf("%d files, and %d for shards", len(gres.Files), len(gres.ShardFiles))
		}
	})
}
