package cycle

import (
	"fmt"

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

// findFolder is Folder that takes our files along when node_exporter has moved, so that none stays frozen.
func (r *Runner) findFolder(st *state.State) (string, error) {
	before := st.Folder.Path
	dir, err := r.Folder(st)
	if before != "" && before != st.Folder.Path {
		if err := textfile.Remove(before); err != nil {
			r.journal.log.Warn("cannot remove the old metric files", "err", err)
		}
	}
	return dir, err
}

func (r *Runner) serve(text []byte) {
	if r.Output.Serve != nil {
		r.Output.Serve(text)
	}
}

func (r *Runner) publish(groups []collector.Group, dir string, dirErr error) error {
	var text []byte
	var err error
	if !r.Output.Split || r.Output.Serve != nil {
		text, err = textfile.Encode(collector.Merge(groups))
	}
	if r.serve(text); err != nil {
		return err
	}
	if r.Output.Print != nil {
		if _, err := r.Output.Print.Write(text); err != nil {
			return fmt.Errorf("cannot print the metrics: %w", host.Cause(err))
		}
	}
	if !r.Output.Files || dirErr != nil {
		return dirErr
	}
	if !r.Output.Split {
		return textfile.Write(dir, []atomicfile.File{{Name: textfile.FileName(""), Data: text}})
	}
	// A collector with nothing to say gets an empty file, which replaces its old readings.
	files := make([]atomicfile.File, len(groups))
	for i, g := range groups {
		files[i].Name = textfile.FileName(g.Name)
		if files[i].Data, err = textfile.Encode(g.Families); err != nil {
			return err
		}
	}
	return textfile.Write(dir, files)
}
