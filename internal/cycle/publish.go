package cycle

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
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
	if !r.Output.lasting() {
		return folder
	}
	last := a.Publisher
	if last.At == 0 {
		last.Folder = a.Folder.Path
	}
	if folder.path, folder.err = r.Folder(&a.State); folder.err != nil {
		return folder
	}
	now := state.Publisher{
		At: host.Uptime(), Service: r.Service,
		NoUsage: !a.options.Usage.On, ExcludeShared: a.options.Ledger.ExcludeShared, Retention: a.options.Ledger.Retention,
	}
	if folder.path != "" {
		now.Folder, _ = filepath.Abs(folder.path) // without a working folder, the write fails too
	}
	moved := !sameFolder(last.Folder, now.Folder)
	if moved && last.Folder != "" && textfile.OtherWriter(last.Folder, a.store.Dir) == "" {
		if err := textfile.Remove(last.Folder); err != nil {
			r.journal.log.Warn("cannot remove the old metric files", "err", err)
		}
	}
	other := ""
	if folder.path != "" {
		other = textfile.OtherWriter(folder.path, a.store.Dir)
	}
	// The first time, the state folder may simply have moved. If the other writes again, it was here first.
	if now.After = last.After; moved {
		now.After = other
	}
	if other != "" {
		problem := fmt.Errorf("another run writes to %s, with its state in %s; stop one, or give both the same --state.directory", folder.path, other)
		if !moved && other == last.After {
			folder.err = problem
		} else {
			r.journal.log.Warn(problem.Error())
		}
	}
	// A run by hand into a service's folder does not take its place.
	if moved || r.Service || !last.Service {
		a.Publisher = now
	}
	return folder
}

func sameFolder(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// publish writes the files, and returns the metrics as one text unless only split files need them.
func (r *Runner) publish(sections []collector.Section, folder outputFolder, stateDir string) (text []byte, err error) {
	if !r.Output.Split || r.Output.Serve != nil {
		text = collector.Text(sections...)
	}
	if folder.err != nil || !r.Output.Files {
		return text, folder.err
	}
	files := []atomicfile.File{{Name: textfile.FileName(""), Data: text}}
	if r.Output.Split {
		// A collector with nothing to say gets an empty file, which replaces its old readings.
		files = nil
		for _, s := range sections {
			files = append(files, atomicfile.File{Name: textfile.FileName(s.Name), Data: collector.Text(s)})
		}
	}
	if err = textfile.Write(folder.path, files, stateDir); err == nil {
		r.Wrote = filepath.Join(folder.path, textfile.FileName(""))
	}
	return text, err
}

// print gives up on a reader that does not read when the context ends.
func (r *Runner) print(ctx context.Context, text []byte) error {
	done := make(chan error, 1)
	go func() {
		_, err := r.Output.Print.Write(text)
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot print the metrics: %w", host.Cause(err))
	}
	return nil
}
