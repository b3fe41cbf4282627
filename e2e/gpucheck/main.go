// Command gpu-check runs the gpu-textfile-collector beside it on a host with real GPUs, and
// compares its output with nvidia-smi. It changes no setting. Arguments after -- go to the collector.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// A check is one run of all comparisons.
type check struct {
	command []string
	table   *tabwriter.Writer
	// cycles holds how long each run of the collector took.
	cycles         []time.Duration
	passed, failed int
}

func main() {
	binary := flag.String("binary", filepath.Join(filepath.Dir(rig.Get(os.Executable())), "gpu-textfile-collector"), "the collector to check")
	span := flag.Duration("span", 10*time.Second, "how long energy is compared with power")
	flag.Parse()
	if err := run(*binary, flag.Args(), *span); err != nil {
		fmt.Fprintln(os.Stderr, "gpu-check:", err)
		os.Exit(1)
	}
}

func run(binary string, args []string, span time.Duration) error {
	state, err := os.MkdirTemp("", "gpu-check")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	c := &check{
		command: append([]string{binary, "--output.stdout", "--state.directory=" + state, "--no-collector.xid"}, args...),
		table:   tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0),
	}
	fmt.Fprintln(c.table, "RESULT\tGPU\tWHAT\tEXPECTED\tCOLLECTOR")
	if err = c.compareReadings(); err == nil {
		err = c.compareEnergy(span)
	}
	if err := errors.Join(err, c.table.Flush()); err != nil {
		return err
	}
	slices.Sort(c.cycles)
	fmt.Printf("\nA cycle takes %v (median of %d). %d passed, %d failed.\n",
		c.cycles[len(c.cycles)/2].Round(time.Millisecond), len(c.cycles), c.passed, c.failed)
	if c.failed > 0 {
		return errors.New("the collector and nvidia-smi disagree")
	}
	return nil
}

// cycle runs the collector once.
func (c *check) cycle() (rig.Metrics, error) {
	begin := time.Now()
	text, err := output(c.command[0], c.command[1:]...)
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
