package workload

import (
	"strings"
	"sync"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// readTimeout bounds the two kinds of read that may hang for ever. A command line needs the memory
// lock of a process, which may be stuck in the driver. A user's home may be on a dead file server.
const readTimeout = time.Second

// A Resolver looks up processes under a root.
type Resolver struct {
	root host.Root
	// nameService is nil if user names come from the root's etc/passwd.
	nameService *nameService
	// homesInUse has the uids in whose home a read is still running.
	homesInUse sync.Map
}

// NewResolver returns a Resolver. Under the real root, it takes user names from the system's name
// service. Under any other root, it takes them from that root's etc/passwd.
func NewResolver(root host.Root) *Resolver {
	r := &Resolver{root: root}
	if root == "/" {
		r.nameService = newNameService()
	}
	return r
}

// Resolve returns the identity of each PID that /proc shows. For a known process it only checks
// the start time, and retries the parts that were missing. The faults, by topic, are files that
// exist but could not be used.
func (r *Resolver) Resolve(pids []int, known map[int]observed.Identity) (visible map[int]observed.Identity, faults map[string]error) {
	visible = make(map[int]observed.Identity, len(pids))
	if len(pids) == 0 {
		return visible, nil
	}
	p := r.newPass()
	for _, pid := range pids {
		if _, done := visible[pid]; done {
			continue
		}
		if id, ok := p.identify(pid, known[pid]); ok {
			visible[pid] = id
		}
	}
	p.nameUsers(visible, known)
	return visible, p.faults
}

// A pass holds the look-ups of one cycle. It reads host files only on demand, and caches those that
// many processes need.
type pass struct {
	*Resolver
	faults map[string]error

	bootTime    func() int64
	links       func() linkIndex
	podDirs     func() map[string]podDir
	dockerRoots func() []string
	podmanNames func() map[string]string
	// containerNames is keyed by id, or by "uid/id" for a rootless container.
	containerNames map[string]string
	// jobIDs is keyed by the job's cgroup.
	jobIDs map[string]string
	// rootlessPodman holds container names by uid and id.
	rootlessPodman map[string]map[string]string
	// timeInHomes is how long this pass has spent reading users' home directories.
	timeInHomes time.Duration
	// After a read has hung, no other read of that kind is started in this cycle.
	cmdlineHung, homeHung bool
}

func (r *Resolver) newPass() *pass {
	p := &pass{
		Resolver: r, faults: map[string]error{}, jobIDs: map[string]string{}, containerNames: map[string]string{},
		rootlessPodman: map[string]map[string]string{},
	}
	p.bootTime = sync.OnceValue(func() int64 {
		seconds, err := r.root.ReadBootTime()
		p.check("start times", err)
		return seconds
	})
	p.links = sync.OnceValue(p.readLinks)
	p.podDirs = sync.OnceValue(p.readPodDirs)
	p.dockerRoots = sync.OnceValue(p.readDockerRoots)
	p.podmanNames = sync.OnceValue(p.readPodmanNames)
	return p
}

// check reports whether err is nil, and records a fault unless the file does not exist.
func (p *pass) check(topic string, err error) bool {
	if err != nil && !host.Absent(err) && p.faults[topic] == nil {
		p.faults[topic] = err
	}
	return err == nil
}

// identify completes what is known about a process. It reports false if the process is not running.
func (p *pass) identify(pid int, id observed.Identity) (observed.Identity, bool) {
	stat, err := p.root.Stat(pid)
	if !p.check("process details", err) || stat.Exited() {
		return id, false
	}
	if !id.Visible || id.Start != stat.Start {
		id = observed.Identity{Visible: true, Start: stat.Start, Name: Clean(stat.Comm), Missing: observed.AllParts}
	}
	if id.Missing == 0 {
		return id, true
	}

	if id.Missing&observed.PartStartTime != 0 && p.bootTime() > 0 {
		const ticksPerSecond = float64(time.Second / observed.Tick)
		id.StartTime = (float64(p.bootTime())*ticksPerSecond + float64(id.Start)) / ticksPerSecond
		id.Missing &^= observed.PartStartTime
	}
	if id.UID == "" {
		if uid, err := p.root.Status(pid, "Uid"); p.check("process details", err) {
			id.UID = Clean(uid)
		}
	}
	if id.Missing&observed.PartCmdline != 0 {
		p.readCmdline(pid, &id)
	}
	if id.Missing&observed.PartOwner != 0 {
		if text, err := p.root.Cgroup(pid); p.check("process details", err) {
			p.updateOwner(ParseCgroup(text), &id)
		}
	}

	// The PID may have been reused while its files were read.
	return id, p.root.Running(pid, stat.Start)
}

func (p *pass) readCmdline(pid int, id *observed.Identity) {
	if p.cmdlineHung {
		return
	}
	args, ok := p.args(pid)
	if ok {
		// Cut at the first space: a program that sets its title may put arguments and secrets in argv[0].
		program, _, _ := strings.Cut(args[0], " ")
		id.Cmdline = Clean(program)
	}
	if ok || p.cmdlineHung { // a read that hung is not retried
		id.Missing &^= observed.PartCmdline
	}
}

func (p *pass) args(pid int) ([]string, bool) {
	if p.cmdlineHung {
		return nil, false
	}
	var args []string
	var err error
	if !finishesWithin(readTimeout, func() { args, err = p.root.Args(pid) }) {
		p.cmdlineHung = true
		return nil, false
	}
	return args, p.check("process details", err)
}

// finishesWithin runs f, and reports whether it returned in time. If not, f keeps running in the background.
func finishesWithin(limit time.Duration, f func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
