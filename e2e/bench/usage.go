package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"gpu-textfile-collector/e2e/month"
	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/model"
)

// usageRecords measures what a busy host writes in a month, and what usage needs for such months.
func (b *bench) usageRecords() {
	lines := b.busyMonth()
	count := bytes.Count(lines, []byte("\n"))
	limitRow(fmt.Sprintf("Usage records of 8 busy GPUs in 30 days (%d records)", count), "MB", float64(len(lines))/1e6, 12)

	const hosts = 1000
	cmd := exec.Command(b.binary, "usage", "--by=account", "--format=csv", "--defaults-file=/dev/null", "-")
	cmd.Stdin = generated(hosts, func(n int) []byte {
		return bytes.ReplaceAll(lines, []byte(month.Hostname), fmt.Appendf(nil, "gpu-node-%d", n))
	})
	var run costs
	b.measure(&run, cmd)
	perSecond := float64(hosts*count) / (run.cpu[0] / 1000)
	fmt.Printf("| `usage --by=account`, 1,000 such months from a pipe: records per CPU second | %.0f | | | at least 200000: %s |\n", perSecond, verdict(perSecond >= 200_000))
	limitRow("The same: peak memory", "MB", run.memory[0]*1.048576, 100)

	b.refusals()
	b.termination()
}

func limitRow(name, unit string, result, limit float64) {
	fmt.Printf("| %s | %.2f %s | | | at most %v: %s |\n", name, result, unit, limit, verdict(result <= limit))
}

// busyMonth returns the export of a host whose 8 GPUs run about 6,000 jobs in 30 days. Unlike the
// files, it lacks the lines that the simulated kills repeat.
func (b *bench) busyMonth() []byte {
	var lanes []*month.Lane
	for gpu := range gpus {
		lanes = append(lanes, &month.Lane{GPU: gpu, Ratio: 1, Kind: model.KindSlurmJob, Hooked: true})
	}
	length := func(random *rand.Rand) time.Duration { return month.Between(random, 6*time.Second, 8*time.Hour) }
	run := month.NewRun(rig.Get(os.MkdirTemp(b.dir, "month")), length, lanes...)
	run.Judged = true
	run.RunBoot(30 * 24 * time.Hour)
	return rig.Get(rig.NewHost(b.dir+"/exporter", b.binary, b.dir).Command("export", "--data.directory="+run.Data).Output())
}

// generated returns a stream of chunks, which are made as they are read.
func generated(chunks int, chunk func(n int) []byte) io.Reader {
	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for n := range chunks {
			if _, err := writer.Write(chunk(n)); err != nil {
				return
			}
		}
	}()
	return reader
}

// refusals gives usage input past each of its limits, with its address space capped at 2 GB.
func (b *bench) refusals() {
	// In a format, %[1]d is the number of the line.
	lines := func(format string) func(int) []byte {
		return func(chunk int) (text []byte) {
			for n := range 1000 {
				text = fmt.Appendf(text, format+"\n", 1000*chunk+n)
			}
			return text
		}
	}
	const record = `{"version":1,"start":"2026-11-01T08:00:00.000Z","end":"2026-11-01T09:00:00.000Z","gpu_seconds":1,`
	newlines := gzipped(bytes.Repeat([]byte("\n"), 10<<20))
	for _, c := range []struct {
		name, command string
		chunk         func(int) []byte
	}{
		{"10 GB of gzipped newlines", "usage", func(int) []byte { return newlines }},
		{"an endless line", "usage", func(int) []byte { return bytes.Repeat([]byte("x"), 1<<20) }},
		{"too many rows", "usage", lines(record + `"id":"a-%[1]d","workload":"%[1]d"}`)},
		{"too many unfinished records", "usage", lines(record + `"id":"a-%[1]d","open":true}`)},
		{"too many ids", "usage", lines(record + `"id":"%[1]d-1"}`)},
		{"too many hosts", "usage", lines(record + `"id":"a-1","host":"%[1]d"}`)},
		{"too many events", "events", lines(`{"version":1,"id":"%[1]d","time":"2026-11-01T08:00:00Z","event":"xid","xid":31}`)},
	} {
		var stderr strings.Builder
		cmd := exec.Command("prlimit", "--as=2000000000", b.binary, c.command, "--defaults-file=/dev/null", "-")
		cmd.Stdin = generated(10_000, c.chunk)
		cmd.Stderr = &stderr
		_ = cmd.Run()
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "more than the limit") {
			panic(fmt.Sprintf("%s: %v: %.500s", c.name, cmd.ProcessState, stderr.String()))
		}
		cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		limitRow("Refusing "+c.name+" under a 2 GB cap: CPU", "s", cpu.Seconds(), 1.5)
	}
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	rig.Get(w.Write(data))
	rig.Must(w.Close())
	return packed.Bytes()
}

// termination stops a usage that waits for a silent pipe.
func (b *bench) termination() {
	cmd := exec.Command(b.binary, "usage", "--defaults-file=/dev/null", "-")
	pipe := rig.Get(cmd.StdinPipe())
	rig.Must(cmd.Start())
	// More than a pipe holds, so the write ends only once usage reads.
	rig.Get(pipe.Write(make([]byte, 1<<20)))
	begin := time.Now()
	rig.Must(cmd.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Signal(os.Kill) }).Stop()
	_ = cmd.Wait()
	limitRow("SIGTERM while `usage` waits for a pipe: time to exit", "s", time.Since(begin).Seconds(), 1)
}
