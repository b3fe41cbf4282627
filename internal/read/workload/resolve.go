package workload

import (
	"strings"
	"sync"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// cmdlineWait bounds the read of a command line. It needs the process's memory lock, which
// a process that is stuck in the driver may hold for ever.
const cmdlineWait = time.Second

// A Resolver looks up processes under a root.
type Resolver struct {
	root      host.Root
	directory *directory
}

// NewResolver returns a Resolver. Under the real root, it asks the system's directory
// service for user names; under any other, that root's etc/passwd.
func NewResolver(root host.Root) *Resolver {
	r := &Resolver{root: root}
	if root == "/" {
		r.directory = newDirectory()
	}
	return r
}

// Resolve returns the identity of each PID that /proc shows. For a process in known it
// only checks the start time, and tries again what was missing. The faults, by topic, are
// files that exist but could not be used.
func (r *Resolver) Resolve(pids []int, known map[int]observed.Identity) (visible map[int]observed.Identity, faults map[string]error) {
	p := &pass{root: r.root, faults: map[string]error{}, jobs: map[string]string{}, dockerNames: map[string]string{}}
	p.bootTime = sync.OnceValue(r.root.BootTime)
	p.links, p.podFolders = sync.OnceValue(p.readLinks), sync.OnceValue(p.readPodFolders)
	p.dockerRoot, p.podmanNames = sync.OnceValue(p.readDockerRoot), sync.OnceValue(p.readPodmanNames)

	visible = make(map[int]observed.Identity, len(pids))
	for _, pid := range pids {
		if _, done := visible[pid]; done {
			continue
		}
		if id, ok := p.identify(pid, known[pid]); ok {
			visible[pid] = id
		}
	}
	r.nameUsers(p, visible, known)
	return visible, p.faults
}

// A pass is one cycle's look-ups. It reads each host file at most once, and only on demand.
type pass struct {
	root   host.Root
	faults map[string]error

	bootTime    func() int64
	links       func() links
	podFolders  func() map[string]*podFolder
	dockerRoot  func() string
	podmanNames func() map[string]string
	dockerNames map[string]string
	jobs        map[string]string
	cmdlineHung bool
}

// check reports whether err is nil, and notes a fault unless the file is simply not there.
func (p *pass) check(topic string, err error) bool {
	if err != nil && !host.Absent(err) && p.faults[topic] == nil {
		p.faults[topic] = err
	}
	return err == nil
}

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

	// The PID may have gone to another process while its files were read.
	return id, p.root.Running(pid, stat.Start)
}

func (p *pass) readCmdline(pid int, id *observed.Identity) {
	if p.cmdlineHung {
		return
	}
	if args, ok := p.args(pid); ok {
		// Only up to a space: programs that set their title put their arguments, and secrets, in argv[0].
		program, _, _ := strings.Cut(args[0], " ")
		id.Cmdline = Clean(program)
	} else if !p.cmdlineHung {
		return
	}
	id.Missing &^= observed.PartCmdline // a read that hung is not repeated
}

// args reads a command line within cmdlineWait. After one read has hung, none is started this cycle.
func (p *pass) args(pid int) ([]string, bool) {
	if p.cmdlineHung {
		return nil, false
	}
	var args []string
	var err error
	if p.cmdlineHung = !within(cmdlineWait, func() { args, err = p.root.Args(pid) }); p.cmdlineHung {
		return nil, false
	}
	return args, p.check("process details", err)
}

// within reports whether f returned in time. If not, f goes on in the background.
func within(limit time.Duration, f func()) bool {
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
