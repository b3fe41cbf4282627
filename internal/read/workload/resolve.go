package workload

import (
	"strings"
	"sync"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// stuckAfter bounds the reads that may hang for ever: that of a command line, which needs the
// memory lock of a process that may be stuck in the driver, and that of a file in a user's home.
const stuckAfter = time.Second

// A Resolver looks up processes under a root.
type Resolver struct {
	root      host.Root
	directory *directory
	// homesInUse has the uids in whose home a read is still going on.
	homesInUse sync.Map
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
	visible = make(map[int]observed.Identity, len(pids))
	if len(pids) == 0 {
		return visible, nil
	}
	p, proc := r.newPass(), openProc(r.root)
	defer proc.close()
	var nameless []int
	for _, pid := range pids {
		if _, done := visible[pid]; done {
			continue
		}
		id, ok := known[pid]
		if ok = ok && id.Visible && id.Missing == 0 && proc.stillRuns(pid, id.Start); !ok {
			id, ok = p.identify(pid, id)
			if ok && (id.Missing&observed.PartUser != 0 || id.Kind == model.KindUser) {
				nameless = append(nameless, pid)
			}
		}
		if ok {
			visible[pid] = id
		}
	}
	p.nameUsers(nameless, visible, known)
	return visible, p.faults
}

// A pass is one cycle's look-ups. It reads each host file at most once, and only on demand.
type pass struct {
	*Resolver
	faults map[string]error

	bootTime    func() int64
	links       func() links
	podFolders  func() map[string]*podFolder
	dockerRoots func() []string
	podmanNames func() map[string]string
	// containerNames is by id, with the uid before that of a user's container.
	containerNames map[string]string
	jobs           map[string]string
	// usersPodman is by uid and id, and inHomes the time that was spent on such files.
	usersPodman map[string]map[string]string
	inHomes     time.Duration
	// After one read of a kind has hung, no other is started in this cycle.
	cmdlineHung, homeHung bool
}

func (r *Resolver) newPass() *pass {
	p := &pass{
		Resolver: r, faults: map[string]error{}, jobs: map[string]string{}, containerNames: map[string]string{},
		usersPodman: map[string]map[string]string{},
	}
	p.bootTime = sync.OnceValue(func() int64 {
		seconds, err := r.root.ReadBootTime()
		p.check("start times", err)
		return seconds
	})
	p.links, p.podFolders = sync.OnceValue(p.readLinks), sync.OnceValue(p.readPodFolders)
	p.dockerRoots, p.podmanNames = sync.OnceValue(p.readDockerRoots), sync.OnceValue(p.readPodmanNames)
	return p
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

func (p *pass) args(pid int) ([]string, bool) {
	if p.cmdlineHung {
		return nil, false
	}
	var args []string
	var err error
	if p.cmdlineHung = !within(stuckAfter, func() { args, err = p.root.Args(pid) }); p.cmdlineHung {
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
