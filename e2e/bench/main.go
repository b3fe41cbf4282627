// Command bench measures whole runs of a built binary against the fake driver, and prints a
// table. Each figure has a baseline that ran interleaved with it, because machines differ and drift.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"gpu-textfile-collector/e2e/rig"
)

// A bench holds what all cases share.
type bench struct {
	binary, baseline, dir string
	// memory is a tmpfs directory for the state, as /run is.
	memory string
	rounds int
}

func main() {
	only := flag.String("only", "", "run the cases that match: run, daemon, scale, parts, endurance, driver, usage or report")
	baseline := flag.String("baseline", "", "the binary to compare with: the release that the goals refer to")
	rounds := flag.Int("rounds", 101, "how many runs make a median")
	flag.Parse()
	b := &bench{rounds: *rounds}
	b.dir = rig.Get(os.MkdirTemp("", "gpu-bench"))
	b.memory = rig.Get(os.MkdirTemp("/dev/shm", "gpu-bench"))
	defer os.RemoveAll(b.dir)
	defer os.RemoveAll(b.memory)
	// The file that a linker has just written is mapped in larger pieces than an installed one.
	b.binary = b.install(flag.Arg(0), "new")
	b.baseline = b.install(*baseline, "old")
	rig.BuildLibraries(b.dir)
	rig.Output(rig.Repo("e2e/bench/testdata"), "gcc", "-O2", "-Wall", "-Werror", "-o", b.dir+"/measure", "measure.c")

	fmt.Printf("%d cores of %s, %s, simulated driver\n\n| Case | Result | Baseline | Ratio | Goal |\n|---|---|---|---|---|\n", runtime.NumCPU(), processorName(), runtime.Version())
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"run", b.oneRun},
		{"daemon", b.daemonCycle},
		{"scale", b.scale},
		{"parts", b.parts},
		{"endurance", b.endurance},
		{"usage", b.usageRecords},
		{"report", b.report},
		{"driver", b.driverLoad}, // last, since it prints a table of its own
	} {
		if regexp.MustCompile(*only).MatchString(c.name) {
			c.run()
		}
	}
}

func processorName() string {
	match := regexp.MustCompile(`model name\s*: (.*)`).FindStringSubmatch(rig.ReadFile("/proc/cpuinfo"))
	if match == nil {
		return runtime.GOARCH
	}
	return match[1]
}

func (b *bench) install(binary, name string) string {
	path := filepath.Join(b.dir, name)
	rig.Output(b.dir, "install", rig.Get(filepath.Abs(binary)), path)
	return path
}

// A goal judges a result against its baseline. A case may have none.
type goal func(result, baseline float64) (text string, met bool)

func timesAtMost(most float64) goal {
	return func(result, baseline float64) (string, bool) {
		return fmt.Sprint("at most ", most), result <= most*baseline
	}
}

func row(name, unit string, results, baselines []float64, g goal) {
	result := median(results)
	baseline := median(baselines)
	outcome := ""
	if g != nil {
		text, met := g(result, baseline)
		outcome = text + ": " + verdict(met)
	}
	fmt.Printf("| %s | %.1f %s | %.1f %s | %.2f | %s |\n", name, result, unit, baseline, unit, result/baseline, outcome)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
