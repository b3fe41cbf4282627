package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/textfile"
)

const (
	setDirectory = `set ARGS="--output.directory=DIR" in /etc/default/gpu-textfile-collector`
	setNone      = `set ARGS="--output.none" in /etc/default/gpu-textfile-collector`
)

func (c *checkup) checkOutput(ctx context.Context) {
	c.section("\nOutput")
	if c.Output.None {
		c.ok("no metrics are published: --output.none")
		return
	}
	if !c.Output.Files {
		c.note("these flags write no file")
		return
	}
	dir, err := c.OutputDir(c.state)
	if err != nil {
		c.problem(err.Error(), setDirectory)
		return
	}
	err = unix.Access(dir+"/.", unix.W_OK)
	switch {
	case host.Absent(err):
		c.problem(dir+" is not a directory", "mkdir -p "+dir)
		return
	case err != nil:
		c.problem(fmt.Sprintf("cannot write to %s: %v", dir, err), "run as root, or "+setDirectory)
	default:
		c.ok("the directory is %s", dir)
	}

	path := filepath.Join(dir, textfile.FileName(""))
	written := c.checkFileAge(path)
	c.checkExporters(ctx, path, written)
}

// checkFileAge returns when the file was written, or the zero time if it is not there.
func (c *checkup) checkFileAge(path string) time.Time {
	const seeWhy = "systemctl start gpu-textfile-collector.service; journalctl -u 'gpu-textfile-collector*' -n 20"
	info, err := os.Stat(path)
	if err != nil {
		c.problem(fmt.Sprintf("cannot find %s: %v", path, host.Cause(err)), seeWhy)
		return time.Time{}
	}
	age := time.Since(info.ModTime())
	if age > max(textfile.StaleAfter, 2*c.Interval) {
		c.problem(fmt.Sprintf("%s is stale: %v old", path, age.Round(time.Second)), seeWhy)
	} else {
		c.ok("%s is %v old", info.Name(), age.Round(time.Second))
	}
	return info.ModTime()
}
