package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/usage"
)

// An overview is the page of a host or a fleet. Without records, it has only its header and the faults.
type overview struct {
	header
	Capacity    *columnChart
	Utilization *heatMap
	Spending    []*columnChart
	Rankings    []*ranking
	Faults      *faultTable
}

// An overviewReport adds up what an overview shows.
type overviewReport struct {
	*usage.Query
	// bill has a row for each combination of account, namespace and user.
	bill   *usage.Bill
	byHost timeTables
	// detail is nil once there is more than one host.
	detail *hostDetail

	// extent is from the first record of the selected hosts to the last, and hours has each hour with one.
	extent window
	hours  map[int64]bool
	hosts  map[string]bool
	gpus   map[gpuSlot]bool
}

// A gpuSlot stays the same when its card is replaced.
type gpuSlot struct{ host, minor string }

// hostDetail is what only the page of a single host has room for.
type hostDetail struct {
	byGPU     timeTables
	workloads *usage.Table
	// devices has the latest names of each GPU, by UUID.
	devices map[string]model.Device
}

func newOverviewReport(q *usage.Query) *overviewReport {
	return &overviewReport{
		Query:  q,
		bill:   usage.NewBill(q.By(usage.Account, usage.Namespace, usage.User)),
		byHost: newTimeTables(q, usage.Host),
		detail: &hostDetail{
			byGPU:     newTimeTables(q, usage.GPU),
			workloads: usage.NewTable(q, usage.Kind, usage.Namespace, usage.Workload, usage.User),
			devices:   map[string]model.Device{},
		},
		hours: map[int64]bool{},
		hosts: map[string]bool{},
		gpus:  map[gpuSlot]bool{},
	}
}

func (o *overviewReport) Reset() { *o = *newOverviewReport(o.Query) }

func (o *overviewReport) Add(r *model.Record) error {
	if err := o.bill.Add(r); err != nil {
		return err
	}
	from, until := o.Clip(r.Start, r.End)
	if from >= until || !o.Hosts.Match(r.Device.Host) {
		return nil
	}
	o.extent = o.extent.with(window{from, until})
	o.hours[from/time.Hour.Milliseconds()] = true
	o.gpus[gpuSlot{r.Device.Host, cmp.Or(r.Device.Minor, r.Device.GPU)}] = true
	if !o.Match(r) {
		return nil
	}

	o.hosts[r.Device.Host] = true
	o.byHost.dropTooFine(o.window())
	if err := o.byHost.add(r); err != nil {
		return err
	}
	if len(o.hosts) > 1 {
		o.detail = nil
		return nil
	}
	o.detail.byGPU.dropTooFine(o.window())
	if r.Device.Index != "" || o.detail.devices[r.Device.GPU].Index == "" {
		o.detail.devices[r.Device.GPU] = r.Device
	}
	return cmp.Or(o.detail.byGPU.add(r), o.detail.workloads.Add(r))
}

// window returns the period of the page. A bound that is open or in the future is that of the records.
func (o *overviewReport) window() window {
	w := o.extent
	if !o.Since.IsZero() {
		w.from = o.Since.UnixMilli()
	}
	if !o.Until.IsZero() && o.Until.Before(o.Now) {
		w.until = o.Until.UnixMilli()
	}
	return w
}

func (o *overviewReport) Page(found *archive.Result) (*Page, error) {
	view := &overview{header: header{Title: o.title()}, Faults: newFaultTable(o.Query, found.Events)}
	page := newPage(o.bill, found)
	page.Title = view.Title
	page.Overview = view
	if len(o.hosts) == 0 {
		view.Subtitle = o.filterPhrase()
		view.Sentence = fmt.Sprintf("There are no usage records%s.", o.Phrase())
		return page, nil
	}

	axis, err := newTimeAxis(o.window(), o.Now.Location())
	if err != nil {
		return nil, err
	}
	rows := o.byHost.rows(axis)
	total := usage.Total(rows)
	split := o.splitOf(total, o.window())
	overTime := axis.spread(rows)

	view.Subtitle = strings.TrimSuffix(o.window().phrase(o.Now.Location())+" · "+o.filterPhrase(), " · ")
	view.Sentence = o.sentence(split, view.Faults)
	view.Figures = slices.Concat(timeFigures(total, split), spendingFigures(o.Query, total), view.Faults.figures())
	view.Capacity = o.capacityChart(axis, overTime, split)
	view.Utilization = o.utilizationMap(axis, rows, total)
	view.Spending = o.spendingCharts(axis, overTime, total)
	view.Rankings = o.rankings(total)
	return page, nil
}
