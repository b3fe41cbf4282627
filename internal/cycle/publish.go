package cycle

import (
	"context"
	"fmt"
	"path/filepath"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
	"gpu-textfile-collector/internal/write/textfile"
)

// publish writes the metrics files. It returns all metrics as one text, or nil if the only output
// is split files.
func (r *Runner) publish(sections []collector.Section, c *counters) (text []byte, err error) {
	if !r.Output.Split || r.Output.Serve != nil {
		text = collector.Text(sections...)
	}
	if c.outputErr != nil || !r.Output.Files {
		return text, c.outputErr
	}
	files := []atomicfile.File{{Name: textfile.FileName(""), Data: text}}
	if r.Output.Split {
		// A collector without series gets an empty file, which replaces its old readings.
		files = nil
		for _, s := range sections {
			files = append(files, atomicfile.File{Name: textfile.FileName(s.Name), Data: collector.Text(s)})
		}
	}
	if err := textfile.Write(c.outputDir, files, c.store.Dir); err != nil {
		return text, err
	}
	r.Wrote = filepath.Join(c.outputDir, textfile.FileName(""))
	return text, nil
}

// print writes the metrics to standard output. If that blocks, it returns when the context ends.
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
