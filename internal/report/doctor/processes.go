package doctor

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/report/text"
)

const maxProcesses = 50

func (c *checkup) listProcesses() {
	if c.view.Snapshot.Fault != nil {
		return
	}
	c.section("\nProcesses")
	var rows [][]text.Cell
	for i := range c.view.Ledger.Processes {
		if p := &c.view.Ledger.Processes[i]; p.Now.Listed {
			rows = append(rows, processRow(p))
		}
	}
	if len(rows) == 0 {
		c.note("none is listed")
		return
	}

	columns := []text.Column{
		{Title: "GPU"}, {Title: "PID"}, {Title: "NAME"}, {Title: "USER"}, {Title: "KIND"}, {Title: "WORKLOAD"}, {Title: "MiB"}, {Title: "SM%"},
	}
	page := text.NewPage(text.Screen{Columns: text.Unlimited})
	page.Table(columns, rows[:min(len(rows), maxProcesses)])
	for _, line := range page.Lines() {
		fmt.Fprintln(c.out, "  "+line)
	}
	if len(rows) > maxProcesses {
		c.note("and %d more", len(rows)-maxProcesses)
	}
}

func processRow(p *ledger.Process) []text.Cell {
	workload := strings.TrimPrefix(p.Namespace+"/"+p.Workload, "/")
	mebibytes := p.Now.Memory.Times(1.0 / (1 << 20))
	var row []text.Cell
	for _, value := range []string{
		strconv.Itoa(p.Index), strconv.Itoa(p.PID), p.Name, p.User, p.Kind, workload, wholeNumber(mebibytes), wholeNumber(p.Now.SM),
	} {
		row = append(row, text.Cell{Text: cmp.Or(value, "-")})
	}
	return row
}

func wholeNumber(r backend.Reading) string {
	if !r.OK() {
		return ""
	}
	return strconv.Itoa(int(r.Value))
}
