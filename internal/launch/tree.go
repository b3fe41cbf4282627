package launch

import (
	"os"
	"slices"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/read/host"
)

// The command runs on this machine, whatever the prefix of other host paths is.
const machine host.Root = "/"

// maxDepth ends a walk up the tree that a reused PID has turned into a circle.
const maxDepth = 4096

// A Tree is the descendants of this process, without those that it has for other reasons.
type Tree struct {
	self int
	// inherited has the start times, by PID, of the children that this process had from the
	// shell, such as the tee in `run -- train > >(tee log)`.
	inherited map[int]uint64
}

// A Process is a member of the tree.
type Process struct {
	PID  int
	Name string
}

func newTree() *Tree {
	t := &Tree{self: os.Getpid(), inherited: map[int]uint64{}}
	for pid, stat := range t.children() {
		t.inherited[pid] = stat.Start
	}
	return t
}

func (t *Tree) children() map[int]host.Stat {
	children := map[int]host.Stat{}
	for _, pid := range machine.PIDs() {
		stat, err := machine.Stat(pid)
		if err == nil && stat.Parent == t.self {
			children[pid] = stat
		}
	}
	return children
}

// isBranch reports whether a child of this process is the command, or an orphan of it.
func (t *Tree) isBranch(pid int, stat host.Stat) bool {
	if start, ok := t.inherited[pid]; ok && start == stat.Start {
		return false
	}
	args, _ := machine.Args(pid) // a process that has ended is no worker
	return !slices.Equal(args, []string{os.Args[0], worker.Command})
}

// Has reports whether a process is the command, or descends from it.
func (t *Tree) Has(pid int) bool {
	for range maxDepth {
		stat, err := machine.Stat(pid)
		if err != nil {
			return false
		}
		if stat.Parent == t.self {
			return t.isBranch(pid, stat)
		}
		pid = stat.Parent
	}
	return false
}

// Branches returns the running members whose parent is this process. Every other member descends
// from one of them, so the tree is empty if there are none.
func (t *Tree) Branches() []Process {
	// A process that starts another and ends during one pass over /proc hides both from that pass.
	if branches := t.findBranches(); branches != nil {
		return branches
	}
	return t.findBranches()
}

func (t *Tree) findBranches() (branches []Process) {
	for pid, stat := range t.children() {
		if !stat.Exited() && t.isBranch(pid, stat) {
			branches = append(branches, Process{PID: pid, Name: stat.Comm})
		}
	}
	slices.SortFunc(branches, func(a, b Process) int { return a.PID - b.PID })
	return branches
}
