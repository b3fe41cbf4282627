package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/slurm"
	"gpu-textfile-collector/internal/report/notice"
)

// checkSlurm says nothing on a host that has no sign of a batch scheduler.
func (c *checkup) checkSlurm() {
	if !c.uses(observed.FromJobs) {
		return
	}
	node := slurm.FindNode(c.Root, os.Getenv)
	jobs := slices.DeleteFunc(slices.Clone(c.view.Allocations.Current), func(a allocation.Allocation) bool { return a.Kind == model.KindPod })
	hasNotices := slices.ContainsFunc(c.notices, func(n notice.Notice) bool { return n.Source == observed.FromJobs })
	if node.Conf == "" && len(jobs) == 0 && !hasNotices && !c.view.Allocations.Hooked {
		return
	}
	c.section("\nBatch jobs")
	if node.Conf != "" {
		c.checkGres(node)
	}
	if node.Conf != "" || c.view.Allocations.Hooked {
		c.checkHooks(node)
	}
	c.listJobs(jobs)
	c.reportNotices(observed.FromJobs)
}

func (c *checkup) checkGres(node slurm.Node) {
	gres, err := node.Gres()
	if gres.Broken {
		c.problem(err.Error(), "fix gres.conf or slurm.conf; until then a job's GPUs are known only from its processes")
		return
	}
	if err != nil {
		c.problem(err.Error(), "fix slurm.conf; until then jobs that share a GPU get equal parts of it")
	}
	numbering := allocation.NumberGPUs(gres, &c.view.Snapshot, c.view.Devices)
	if doubt := numbering.Doubt; doubt.Text != "" {
		c.note("Slurm's indexes cannot be matched to GPUs: %s", doubt.Text)
		c.line("", "a job's GPUs are known from UUIDs, which MIG instances have, or else from its processes; to change that, %s", doubt.Advice)
	} else if !numbering.Complete {
		c.note("not all of Slurm's indexes can be matched to GPUs until the driver answers for every GPU")
	}
	var order []string
	for index, gpu := range numbering.GPUs {
		if gpu.Unsure {
			continue
		}
		if gpu.Device == nil {
			c.problem(fmt.Sprintf("GPU %d of node %s in gres.conf is not among those of the driver", index, node.Name), "compare gres.conf with nvidia-smi -L")
			continue
		}
		text := fmt.Sprintf("%d is %s", index, allocation.DeviceFile(gpu.Device.Card, gpu.Device.Instance))
		if gpu.Shards > 0 {
			text += fmt.Sprintf(" (%d shards)", gpu.Shards)
		}
		order = append(order, text)
	}
	if len(order) > 0 {
		c.ok("Slurm's indexes, by %s: %s", orderName(gres), strings.Join(order, ", "))
	}
}

func orderName(gres observed.Gres) string {
	switch {
	case gres.ByMinor:
		return "minor number"
	case gres.Detects():
		return "PCI order"
	default:
		return "gres.conf"
	}
}

func (c *checkup) checkHooks(node slurm.Node) {
	if !c.view.Allocations.Hooked {
		c.note("no prolog has announced a job in this boot; without one, a job has no account and holds only the GPUs that it runs on")
		c.line("", "to turn the hooks on, call the scripts in /usr/share/gpu-textfile-collector/slurm from a Prolog and an Epilog that exist on every node")
		return
	}
	c.ok("the prolog has announced jobs in this boot")
	values, err := node.Settings("prologflags")
	flags := strings.ToLower(strings.Join(values, ","))
	hasContain := strings.Contains(flags, "contain") || strings.Contains(flags, "x11") // X11 implies Contain
	if strings.Contains(flags, "runinjob") {
		c.note("with PrologFlags=RunInJob the hooks take no reading, so a short job's energy is less exact")
	} else if err == nil && !hasContain {
		c.note("slurm.conf lacks PrologFlags=Contain, so an salloc shows only while it runs a step")
	}
}

func (c *checkup) listJobs(jobs []allocation.Allocation) {
	cards := c.view.GPUsByUUID()
	for _, a := range jobs {
		card := cards[a.Device.GPU]
		if card == nil {
			continue
		}
		text := fmt.Sprintf("%s %q of user %q", a.Kind, a.Name, a.User)
		if a.Account != "" {
			text += fmt.Sprintf(", account %q,", a.Account)
		}
		text += fmt.Sprintf(" holds %s, known by its %s", allocation.DeviceFile(card, a.Device.Instance), a.Source)
		if a.IdleKnown && a.Idle >= time.Minute {
			text += fmt.Sprintf("; idle for %v", a.Idle.Truncate(time.Second))
		}
		c.ok("%s", text)
	}
}
