package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

func TestReportOnATerminalSaysHowToSaveThePage(t *testing.T) {
	t.Parallel()
	_, program := openTerminal(t, unix.Winsize{Row: 24, Col: 80})
	defer program.Close()
	var stderr strings.Builder
	cmd := newHost(t).Command("report")
	cmd.Stdout = program
	cmd.Stderr = &stderr
	same(t, 2, exitCode(cmd.Run()))
	contains(t, stderr.String(), ">report.html")
}

func TestReportOfTheDemoHasWasteAThrottledJobAStallAndAFault(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	demo := func(args ...string) *exec.Cmd {
		return exec.Command(plain, append([]string{"--backend=demo", "--state.directory=" + state}, args...)...)
	}
	page := func(args ...string) string {
		return string(rig.Get(demo(append([]string{"report"}, args...)...).Output()))
	}

	overview := page()
	contains(t, overview, "GPU usage on demo-host", "by day", "Who wasted the most", "Xid 48", "DEMO000000000")
	same(t, false, strings.Contains(overview, "These figures are incomplete"))
	contains(t, page("--workload=43344"), "was throttled for", "by heat")
	contains(t, page("--workload=44688"), "Suspected stall")
	contains(t, page("--workload=46032"), "had Xid 48")

	// What export prints gives the same figures.
	fromExport := exec.Command(plain, "report", "--defaults-file=/dev/null", "-")
	fromExport.Stdin = strings.NewReader(string(rig.Get(demo("export").Output())))
	const figures = `<data [^>]*value="([0-9.]+)"`
	same(t, 5, len(matches(figures, overview)))
	same(t, matches(figures, overview), matches(figures, string(rig.Get(fromExport.Output()))))

	out, err := demo("report", "--workload=1").CombinedOutput()
	same(t, 1, exitCode(err))
	same(t, "gpu-textfile-collector: there is no record of the workload \"1\"; usage lists the workloads\n", string(out))
}
