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

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/textfile"
)

const (
	scrapeTimeout = 5 * time.Second
	scrapeLimit   = 128 * host.MiB
)

// checkExporters checks that some node_exporter serves the file. It scrapes each one, and judges
// by its flags and permissions if it cannot be scraped.
func (c *checkup) checkExporters(ctx context.Context, path string, written time.Time) {
	dir := filepath.Dir(path)
	flag := "--collector.textfile.directory=" + dir
	exporters := textfile.Exporters(c.Root)
	if len(exporters) == 0 {
		c.problem("no node_exporter is running", "start it with "+flag+", or do without metrics: "+setNone)
		return
	}

	what := "no running node_exporter reads " + dir
	fix := "restart it with " + flag + ", or " + setDirectory
	for i := range exporters {
		exporter := &exporters[i]
		name := fmt.Sprintf("node_exporter (PID %d)", exporter.PID)
		served, scrapeErr := servesFile(ctx, exporter, written)
		if served {
			c.ok("%s serves the file", name)
			return
		}
		readsDirectory := slices.ContainsFunc(exporter.Directories, func(other string) bool { return host.SameFile(other, dir) })
		if !readsDirectory {
			continue
		}
		blocked := blockedPath(exporter, path)
		switch {
		case blocked != "":
			what = name + " has no permission for " + blocked
			fix = "chmod o+rX " + blocked
		case scrapeErr == nil && !written.IsZero():
			what = name + " is set to read the directory, but does not serve the file"
			fix = "turn on its textfile collector, and look for errors in its log"
		default:
			c.ok("%s is set to read the directory, and has the permission", name)
			return
		}
	}
	c.problem(what, fix)
}

// servesFile scrapes the exporter, and looks for a file with our file's name and age. It ignores
// the directory, which may differ in a container.
func servesFile(ctx context.Context, exporter *textfile.Exporter, written time.Time) (bool, error) {
	address, err := loopbackURL(exporter)
	if err != nil {
		return false, err
	}
	families, err := scrape(ctx, address)
	for _, series := range families["node_textfile_mtime_seconds"].GetMetric() {
		isOurs := slices.ContainsFunc(series.Label, func(label *dto.LabelPair) bool {
			return filepath.Base(label.GetValue()) == textfile.FileName("")
		})
		isCurrent := !written.IsZero() && series.GetGauge().GetValue() >= float64(written.Unix())
		if isOurs && isCurrent {
			return true, nil
		}
	}
	return false, err
}

// loopbackURL returns the URL of the exporter's metrics. doctor never connects to another host.
func loopbackURL(exporter *textfile.Exporter) (string, error) {
	name, port, err := net.SplitHostPort(firstOr(exporter.Flag("web.listen-address"), ":9100"))
	ip := net.ParseIP(name)
	if name == "" || name == "localhost" || ip.IsUnspecified() {
		ip = net.IPv4(127, 0, 0, 1)
	}
	if err != nil || !ip.IsLoopback() {
		return "", errors.New("it does not listen on loopback")
	}
	target := url.URL{
		Scheme: "http",
		Host:   net.JoinHostPort(ip.String(), port),
		Path:   firstOr(exporter.Flag("web.telemetry-path"), "/metrics"),
	}
	return target.String(), nil
}

func firstOr(values []string, fallback string) string {
	if len(values) == 0 {
		return fallback
	}
	return values[0]
}

func scrape(ctx context.Context, address string) (map[string]*dto.MetricFamily, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := new(http.Transport).RoundTrip(request) // no proxy, and no redirect
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(io.LimitReader(response.Body, scrapeLimit))
}

// The permission bits, as they are for others.
const (
	mayRead  fs.FileMode = 4
	mayEnter fs.FileMode = 1
)

// blockedPath returns the outermost part of a file's path whose mode keeps the exporter out, or "".
func blockedPath(exporter *textfile.Exporter, file string) (blocked string) {
	if exporter.UID == "0" {
		return ""
	}
	for path := file; path != filepath.Dir(path); path = filepath.Dir(path) {
		needed := mayEnter
		switch path {
		case file:
			needed = mayRead
		case filepath.Dir(file):
			needed = mayRead | mayEnter
		}
		info, err := os.Stat(path)
		if err == nil && permissionsOf(exporter, info)&needed != needed {
			blocked = path
		}
	}
	return blocked
}

// permissionsOf returns the file's mode, with the bits that apply to the exporter in the lowest place.
func permissionsOf(exporter *textfile.Exporter, info fs.FileInfo) fs.FileMode {
	mode := info.Mode().Perm()
	owner := info.Sys().(*syscall.Stat_t)
	switch {
	case strconv.Itoa(int(owner.Uid)) == exporter.UID:
		return mode >> 6
	case strconv.Itoa(int(owner.Gid)) == exporter.GID:
		return mode >> 3
	default:
		return mode
	}
}
