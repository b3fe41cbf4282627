package doctor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/write/textfile"
)

func TestBlockedPathIsTheOutermostThatKeepsTheExporterOut(t *testing.T) {
	other := textfile.Exporter{UID: "54321", GID: "54321"}
	inGroup := textfile.Exporter{UID: "54321", GID: strconv.Itoa(os.Getegid())}
	for name, c := range map[string]struct {
		exporter          textfile.Exporter
		parent, dir, file os.FileMode
		want              string
	}{
		"all may read":                  {other, 0o755, 0o755, 0o644, ""},
		"a parent need not be listable": {other, 0o711, 0o755, 0o644, ""},
		"the directory must be":         {other, 0o755, 0o711, 0o644, "parent/dir"},
		"a private file":                {other, 0o755, 0o755, 0o640, "parent/dir/file"},
		"a private parent and file":     {other, 0o700, 0o755, 0o600, "parent"},
		"the group may read":            {inGroup, 0o750, 0o750, 0o640, ""},
		"root reads everything":         {textfile.Exporter{UID: "0"}, 0o700, 0o700, 0o200, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			const file = "parent/dir/file"
			must(t, os.MkdirAll(filepath.Dir(file), 0o700))
			must(t, os.WriteFile(file, nil, 0o600))
			must(t, os.Chmod(file, c.file))
			must(t, os.Chmod("parent/dir", c.dir))
			must(t, os.Chmod("parent", c.parent))
			if got := blockedPath(&c.exporter, file); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAFileIsStaleOnlyAfterTwoIntervals(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gpu_textfile.prom")
	must(t, os.WriteFile(path, nil, 0o644))
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	for interval, problems := range map[time.Duration]int{0: 1, 20 * time.Minute: 1, 40 * time.Minute: 0} {
		var out strings.Builder
		c := checkup{out: &out}
		c.Interval = interval
		c.checkFileAge(path)
		if c.problems != problems {
			t.Errorf("with an interval of %v: %d problems, want %d:\n%s", interval, c.problems, problems, &out)
		}
	}
}

func TestProcessListIsBoundedAndSafeToPrint(t *testing.T) {
	view := &fold.View{}
	for pid := range maxProcesses + 3 {
		p := ledger.Process{PID: pid}
		p.Name = "\x1b[2Jwork"
		p.Now.Listed = pid > 0
		p.Now.Memory = backend.Value(5 << 20)
		view.Ledger.Processes = append(view.Ledger.Processes, p)
	}
	var out strings.Builder
	c := checkup{view: view, out: &out}
	c.listProcesses()

	got := out.String()
	if strings.Count(got, "work") != maxProcesses || !strings.Contains(got, "and 2 more") || strings.Contains(got, "\x1b") {
		t.Errorf("want %d processes, 2 more and no escape sequence:\n%s", maxProcesses, got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
