package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"

	"gpu-textfile-collector/e2e/month"
	"gpu-textfile-collector/e2e/rig"
)

// report compares the page of a fleet's month with usage on the same records, and with a fleet
// of ten times the size.
func (b *bench) report() {
	lines := b.busyMonth()
	page := b.dir + "/report.html"
	read := func(into *costs, hosts int, command string) {
		cmd := exec.Command("sh", "-c", `exec "$0" `+command+` --price.gpu-hour=2 --defaults-file=/dev/null - >"$1"`, b.binary, page)
		cmd.Stdin = generated(hosts, func(n int) []byte {
			return bytes.ReplaceAll(lines, []byte(month.Hostname), fmt.Appendf(nil, "gpu-node-%d", n))
		})
		b.measure(into, cmd)
	}
	megabytes := func() float64 { return float64(rig.Get(os.Stat(page)).Size()) / 1e6 }

	var usage, fleet, tenfold costs
	for range 3 {
		read(&usage, 200, "usage --by=account")
		read(&fleet, 200, "report")
	}
	row("`report` of 200 hosts' month, against `usage --by=account`: CPU", "ms", fleet.cpu, usage.cpu, timesAtMost(2))
	limitRow("The same: peak memory", "MB", median(fleet.memory)*1.048576, 300)
	limitRow("The same: size of the page", "MB", megabytes(), 2)

	read(&tenfold, 2000, "report")
	row("`report` of 2,000 hosts, against 200: CPU", "ms", tenfold.cpu, fleet.cpu, timesAtMost(10))
	row("The same: peak memory", "MiB", tenfold.memory, fleet.memory, nil)
	limitRow("The same: size of the page", "MB", megabytes(), 2)
}
