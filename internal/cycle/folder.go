package cycle

import (
	"cmp"
	"fmt"
	"path/filepath"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
	"gpu-textfile-collector/internal/write/textfile"
)

// Folder returns the output folder, and notes a detected one in the state.
func (c *Config) Folder(st *state.State) (string, error) {
	if c.Output.Directory != "" || !c.Output.Files {
		return c.Output.Directory, nil
	}
	found, err := textfile.Detect(c.Root, textfile.KnownFolders(), st.Folder, host.Uptime())
	if err == nil {
		st.Folder = found
	}
	return found.Path, err
}

// An outputFolder is where a cycle's files go, or why it has no such place.
type outputFolder struct {
	path string
	err  error
}

// findFolder is Folder that notes this run as the publisher, and removes the files that the
// last one has left elsewhere, so that none stays frozen.
func (r *Runner) findFolder(a *accounts) (folder outputFolder) {
	last, now := a.Publisher, r.asPublisher()
	if now.Prints && (r.Output.Print == nil || !r.Service) {
		return folder // a hook, or a run that leaves no trace
	}
	if last.At == 0 && a.store == &r.main && a.loadErr == nil && r.Service {
		last.Folder = state.RecallFolder(r.DataDir)
	}
	if last.At == 0 {
		last.Folder = cmp.Or(a.Folder.Path, last.Folder)
	}
	if folder.path, folder.err = r.Folder(&a.State); folder.err != nil {
		return folder
	}
	if folder.path != "" {
		now.Folder, _ = filepath.Abs(folder.path) // without a working folder, the write fails too
	}
	now.DataDir, _ = filepath.Abs(r.DataDir)
	now.At, now.MovedAt = host.Uptime(), last.MovedAt
	now.NoUsage, now.ExcludeShared, now.Retention = !a.options.Usage.On, a.options.Ledger.ExcludeShared, a.options.Ledger.Retention
	if now.At-last.MovedAt < textfile.StaleAfter {
		now.Left, now.After = last.Left, last.After
	}

	moved := last.At == 0 || !host.SameFile(last.Folder, now.Folder)
	if moved {
		// To be back so soon means that two runs take turns, and that each wants its files.
		if now.Left == "" || !host.SameFile(now.Left, now.Folder) {
			r.removeFiles(last.Folder, now.Folder, a.store.Dir)
		}
		now.MovedAt, now.Left, now.After = now.At, last.Folder, ""
	}
	if now.Folder != "" {
		folder.err = r.meetOtherWriter(a, &now, moved)
	}
	// A run by hand into a service's folder does not take its place.
	if moved || !last.Outranks(now) || !last.Live(now.At) {
		a.Publisher = now
	}
	return folder
}

func (r *Runner) removeFiles(old, current, stateDir string) {
	if old != "" && !host.SameFile(old, current) && textfile.OtherWriter(old, stateDir) == "" {
		if err := textfile.Remove(old); err != nil {
			r.journal.log.Warn("cannot remove the old metric files", "err", err)
		}
	}
}

// meetOtherWriter refuses this run if it is the second to write to its folder. When it first
// comes it is only warned, since the state folder may simply have moved.
func (r *Runner) meetOtherWriter(a *accounts, now *state.Publisher, justCame bool) error {
	other := textfile.OtherWriter(now.Folder, a.store.Dir)
	if other == "" {
		return nil
	}
	problem := fmt.Errorf("another run writes to %s, with its state in %s; stop one, or give both the same --state.directory", now.Folder, other)
	theirs, _ := state.Peek(other, a.BootID) // what cannot be read has no rank
	if theirs.Publisher.Outranks(*now) || other == now.After && !now.Outranks(theirs.Publisher) {
		now.MovedAt = now.At
		return problem
	}
	if justCame {
		now.After = other
	}
	r.journal.log.Warn(problem.Error())
	return nil
}
