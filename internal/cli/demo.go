package cli

import (
	"fmt"
	"os"
	"path/filepath"
)

// useDemoHost points the state, the data and the host paths at a folder of the demo's own.
func (o *options) useDemoHost() (cleanup func(), err error) {
	cleanup = func() {}
	dir := filepath.Join(o.StateDir, "demo")
	if !o.given["state.directory"] || o.command.name != collectName {
		if dir, err = os.MkdirTemp("", program+"-demo"); err != nil {
			return nil, fmt.Errorf("cannot make a folder for the demo host: %w", err)
		}
		cleanup = func() { _ = os.RemoveAll(dir) }
	}
	o.StateDir, o.DataDir = dir, filepath.Join(dir, "data")
	o.setRoot(filepath.Join(dir, "rootfs"))
	return cleanup, nil
}
