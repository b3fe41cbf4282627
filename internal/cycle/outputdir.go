package cycle

import (
	"fmt"

	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
	"gpu-textfile-collector/internal/write/textfile"
)

// OutputDir returns the directory of the metric files, or "" if there are none. It caches a
// detected directory in the state.
func (c *Config) OutputDir(st *state.State) (string, error) {
	if c.Output.Directory != "" || !c.Output.Files {
		return c.Output.Directory, nil
	}
	found, err := textfile.Detect(c.Root, textfile.UsualDirs(), st.DetectedDir, host.Uptime())
	if err == nil {
		st.DetectedDir = found
	}
	return found.Path, err
}

// takeOwnership records this run as the owner. It removes the files that the last owner has left
// elsewhere, so that none stays frozen.
func (r *Runner) takeOwnership(c *counters) {
	last := r.lastOwner(&c.State)
	now := owner.Owner{At: host.Uptime(), Run: r.asRun(c.outputDir), MovedAt: last.MovedAt}
	now.Settings = c.Settings
	if now.At-last.MovedAt < owner.StaleAfter {
		now.PreviousDir = last.PreviousDir
		now.OtherWriterStateDir = last.OtherWriterStateDir
	}
	byHandOnly := last.At == 0 && !r.Service
	if byHandOnly {
		last.Directory = "" // only the service removes the files of an earlier boot
	}
	if c.outputErr != nil {
		now.Directory = last.Directory // its files stay until there is a new place
		c.Owner = now
		return
	}

	moved := last.At == 0 || !host.SameFile(last.Directory, now.Directory)
	if moved {
		// If the output moves back so soon, two runs alternate, and the files of both must stay.
		takesTurns := now.PreviousDir != "" && host.SameFile(now.PreviousDir, now.Directory)
		if !takesTurns {
			r.removeFiles(last.Directory, now.Directory)
		}
		now.MovedAt = now.At
		now.PreviousDir = last.Directory
		now.OtherWriterStateDir = ""
	}
	c.Owner = now
	c.outputErr = r.checkOtherWriter(c, moved)
}

func (r *Runner) removeFiles(old, current string) {
	if old == "" || host.SameFile(old, current) || textfile.OtherWriter(old, r.StateDir) != "" {
		return
	}
	if err := textfile.Remove(old); err != nil {
		r.journal.log.Warn("cannot remove the old metric files", "err", err)
	}
}

// checkOtherWriter refuses this run if it is the second to write to its directory. In its first
// cycle there it is only warned, since the state directory may simply have moved.
func (r *Runner) checkOtherWriter(c *counters, justArrived bool) error {
	if c.outputDir == "" {
		return nil
	}
	otherStateDir := textfile.OtherWriter(c.outputDir, c.store.Dir)
	if otherStateDir == "" {
		return nil
	}
	problem := fmt.Errorf("another run writes to %s, with its state in %s; stop one, or give both the same --state.directory",
		absolute(c.outputDir), otherStateDir)
	theirs, _ := state.Peek(otherStateDir, c.BootID) // a state that cannot be read outranks nobody
	self := r.asRun(c.outputDir)
	otherWasFirst := otherStateDir == c.Owner.OtherWriterStateDir && !self.Outranks(theirs.Owner.Run)
	if theirs.Owner.Outranks(self) || otherWasFirst {
		c.Owner.MovedAt = c.Owner.At // so that the refusal lasts
		return problem
	}
	if justArrived {
		c.Owner.OtherWriterStateDir = otherStateDir
	}
	r.journal.log.Warn(problem.Error())
	return nil
}
