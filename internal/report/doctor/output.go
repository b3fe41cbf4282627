package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/textfile"
)

const (
	scrapeWait  = 5 * time.Second
	scrapeLimit = 128 * host.MiB
	setFolder   = `set ARGS="--output.directory=FOLDER" in /etc/default/gpu-textfile-collector`
	setNone     = `set ARGS="--output.none" in /etc/default/gpu-textfile-collector`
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
		c.problem(err.Error(), setFolder)
		return
	}
	switch err := unix.Access(dir+"/.", unix.W_OK); {
	case host.Absent(err):
		c.problem(dir+" is not a folder", "mkdir -p "+dir)
		return
	case err != nil:
		c.problem(fmt.Sprintf("cannot write to %s: %v", dir, err), "run as root, or "+setFolder)
	default:
		c.ok("the folder is %s", dir)
	}

	path := filepath.Join(dir, textfile.FileName(""))
	const seeWhy = "systemctl start gpu-textfile-collector.service; journalctl -u 'gpu-textfile-collector*' -n 20"
	var written time.Time
	if info, err := os.Stat(path); err != nil {
		c.problem(fmt.Sprintf("cannot find %s: %v", path, host.Cause(err)), seeWhy)
	} else if written = info.ModTime(); time.Since(written) > max(textfile.StaleAfter, 2*c.Interval) {
		c.problem(fmt.Sprintf("%s is stale: %v old", path, time.Since(written).Round(time.Second)), seeWhy)
	} else {
		c.ok("%s is %v old", info.Name(), time.Since(written).Round(time.Second))
	}
	c.checkExporters(ctx, path, written)
}

// checkExporters asks each node_exporter for the file, and goes by its flags where it cannot be asked.
func (c *checkup) checkExporters(ctx context.Context, path string, written time.Time) {
	dir := filepath.Dir(path)
	flag := "--collector.textfile.directory=" + dir
	what, fix := "no node_exporter is running", "start it with "+flag+", or do without metrics: "+setNone
	exporters := textfile.Exporters(c.Root)
	if len(exporters) > 0 {
		what, fix = "no running node_exporter reads "+dir, "restart it with "+flag+", or "+setFolder
	}
	for _, x := range exporters {
		name := fmt.Sprintf("node_exporter (PID %d)", x.PID)
		served, askErr := serves(ctx, &x, written)
		blocked := blockedPath(&x, path)
		switch {
		case served:
			c.ok("%s serves the file", name)
			return
		case !slices.ContainsFunc(x.Directories, func(f string) bool { return host.SameFile(f, dir) }):
		case blocked != "":
			what, fix = name+" has no permission for "+blocked, "chmod o+rX "+blocked
		case askErr == nil && !written.IsZero():
			what, fix = name+" is set to read the folder, but does not serve the file", "turn on its textfile collector, and look for errors in its log"
		default:
			c.ok("%s is set to read the folder, and has the permission", name)
			return
		}
	}
	c.problem(what, fix)
}

// serves scrapes the exporter, on loopback only, and looks for a file of our name and age.
// Its path may differ, as in a container.
func serves(ctx context.Context, x *textfile.Exporter, written time.Time) (bool, error) {
	name, port, err := net.SplitHostPort(append(x.Flag("web.listen-address"), ":9100")[0])
	ip := net.ParseIP(name)
	if name == "" || name == "localhost" || ip.IsUnspecified() {
		ip = net.IPv4(127, 0, 0, 1)
	}
	if err != nil || !ip.IsLoopback() {
		return false, errors.New("it does not listen on loopback")
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeWait)
	defer cancel()
	target := url.URL{Scheme: "http", Host: net.JoinHostPort(ip.String(), port), Path: append(x.Flag("web.telemetry-path"), "/metrics")[0]}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return false, err
	}
	response, err := new(http.Transport).RoundTrip(request) // no proxy, and no redirect
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return false, errors.New(response.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(io.LimitReader(response.Body, scrapeLimit))
	for _, m := range families["node_textfile_mtime_seconds"].GetMetric() {
		for _, l := range m.Label {
			if filepath.Base(l.GetValue()) == textfile.FileName("") && !written.IsZero() && m.GetGauge().GetValue() >= float64(written.Unix()) {
				return true, nil
			}
		}
	}
	return false, err
}

// blockedPath returns the outermost part of a path whose mode keeps the exporter out, or "".
func blockedPath(x *textfile.Exporter, path string) (blocked string) {
	const read, enter fs.FileMode = 4, 1
	needs := []fs.FileMode{read, read | enter}
	for ; path != filepath.Dir(path) && x.UID != "0"; path, needs = filepath.Dir(path), append(needs[1:], enter) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		mode, owner := info.Mode().Perm(), info.Sys().(*syscall.Stat_t)
		if strconv.Itoa(int(owner.Uid)) == x.UID {
			mode >>= 6
		} else if strconv.Itoa(int(owner.Gid)) == x.GID {
			mode >>= 3
		}
		if mode&needs[0] != needs[0] {
			blocked = path
		}
	}
	return blocked
}
