// Command gpu-check runs the gpu-textfile-collector beside it on a host with real GPUs, and
// compares its output with nvidia-smi. It saves its report and a recording, and changes no setting.
// Arguments after -- go to the collector.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"text/tabwriter"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// A check is one run of all comparisons.
type check struct {
	binary, state string
	args          []string
	out           io.Writer
	table         *tabwriter.Writer
	// cycles holds how long each run of the collector took.
	cycles         []time.Duration
	passed, failed int
}

func main() {
	binary := flag.String("binary", filepath.Join(filepath.Dir(rig.Get(os.Executable())), "gpu-textfile-collector"), "the collector to check")
	span := flag.Duration("span", 10*time.Second, "how long energy is compared with power")
	folder := flag.String("out", ".", "the folder for the report and the recording")
	flag.Parse()
	if err := run(&check{binary: *binary, args: flag.Args()}, *folder, *span); err != nil {
		fmt.Fprintln(os.Stderr, "gpu-check:", err)
		os.Exit(1)
	}
}

func run(c *check, folder string, span time.Duration) error {
	reportPath, recordingPath := filepath.Join(folder, "gpu-check.txt"), filepath.Join(folder, "gpu-check.jsonl")
	report, err := os.Create(reportPath)
	if err != nil {
		return fmt.Errorf("%w; pass -out", err)
	}
	defer report.Close()
	c.out = io.MultiWriter(os.Stdout, report)

	// The recording comes first: it is worth most where the rest cannot even run.
	recording, err := c.record(span / recordedCycles)
	if err == nil {
		err = os.WriteFile(recordingPath, []byte(recording), 0o644)
	}
	if err != nil {
		return err
	}
	defer fmt.Printf("Saved %s, and an anonymous recording as %s.\n", reportPath, recordingPath)
	if err = c.compare(span); err != nil {
		fmt.Fprintln(report, err)
	}
	return err
}

func (c *check) compare(span time.Duration) (err error) {
	if c.state, err = os.MkdirTemp("", "gpu-check"); err != nil {
		return err
	}
	defer os.RemoveAll(c.state)
	c.table = tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(c.table, "RESULT\tGPU\tWHAT\tEXPECTED\tCOLLECTOR")
	if err = c.compareReadings(); err == nil {
		err = c.compareEnergy(span)
	}
	if err := errors.Join(err, c.table.Flush()); err != nil {
		return err
	}
	fmt.Fprintf(c.out, "\nA cycle takes %s.\n", median(c.cycles))
	if err := c.timeDriver(); err != nil {
		return err
	}
	fmt.Fprintf(c.out, "%d passed, %d failed.\n", c.passed, c.failed)
	if c.failed > 0 {
		return errors.New("the collector and nvidia-smi disagree")
	}
	return nil
}

// cycle runs the collector once.
func (c *check) cycle() (rig.Metrics, error) {
	begin := time.Now()
	text, err := output(c.binary, append([]string{"--output.stdout", "--state.directory=" + c.state, "--no-collector.xid"}, c.args...)...)
	if err != nil {
		return nil, err
	}
	c.cycles = append(c.cycles, time.Since(begin))
	return rig.Parse(text)
}

func output(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%.400s", name, err, out)
	}
	return string(out), nil
}

// A result is one comparison.
type result struct {
	ok                   bool
	gpu, what, want, got string
}

func (c *check) report(r result) {
	verdict, count := "FAIL", &c.failed
	if r.ok {
		verdict, count = "ok", &c.passed
	}
	*count++
	fmt.Fprintf(c.table, "%s\t%s\t%s\t%s\t%s\n", verdict, r.gpu, r.what, r.want, r.got)
}
