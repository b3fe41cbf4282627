package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/usage"
)

const (
	// maxJobs is how many workloads of one name a page shows.
	maxJobs = 8
	// maxJobGPUs is how many of a job's GPUs are shown one by one.
	maxJobGPUs = 32
)

// A job is the page of one workload.
type job struct {
	header
	Findings []string
	Maps     []*heatMap
	Devices  deviceTable
}

// A deviceTable has the rows of the summary that usage prints.
type deviceTable struct {
	Titles []string
	Lines  []rankLine
	Note   string
}

// A jobReport adds up the workloads that a query names.
type jobReport struct {
	bill     *usage.Bill
	byDevice timeTables
}

func newJobReport(q *usage.Query) *jobReport {
	return &jobReport{
		bill:     usage.NewBill(q),
		byDevice: newTimeTables(q, usage.Host, usage.GPU, usage.Instance, usage.Kind, usage.Namespace, usage.Workload, usage.User),
	}
}

func (j *jobReport) Reset() { *j = *newJobReport(j.bill.Query) }

func (j *jobReport) Add(r *model.Record) error { return cmp.Or(j.bill.Add(r), j.byDevice.add(r)) }

func (j *jobReport) Page(found *archive.Result) (*Page, error) {
	j.bill.Events = found.Events
	summaries := j.bill.Summaries()
	switch {
	case len(summaries) == 0:
		return nil, fmt.Errorf("there is no record of the workload %.80q%s; usage lists the workloads", j.bill.Workload, j.bill.Phrase())
	case len(summaries) > maxJobs:
		return nil, fmt.Errorf("%d workloads are named %.80q; choose one with --user, --namespace or --since", len(summaries), j.bill.Workload)
	}

	page := newPage(j.bill, found)
	page.Title = "GPU usage of " + summaries[0].Title
	for i := range summaries {
		view, err := j.describe(&summaries[i])
		if err != nil {
			return nil, err
		}
		page.Jobs = append(page.Jobs, view)
	}
	return page, nil
}

func (j *jobReport) describe(s *usage.Summary) (*job, error) {
	zone := j.bill.Now.Location()
	life := window{s.Total.Start, s.Total.End}
	axis, err := newTimeAxis(life, zone)
	if err != nil {
		return nil, err
	}

	name := s.Devices[0].ShownName(usage.Kind) + " " + s.Devices[0].ShownName(usage.Workload)
	owner := strings.TrimPrefix(strings.TrimPrefix(s.Title, name), ", ")
	view := &job{Findings: s.Findings}
	view.Title = "GPU usage of " + strings.Replace(name, "_job ", " job ", 1)
	view.Subtitle = strings.TrimSuffix(life.phrase(zone)+" · "+owner, " · ")
	view.Sentence = jobSentence(s)
	view.Figures = slices.Concat(jobFigures(s.Total), spendingFigures(j.bill.Query, s.Total))

	shown := worstDevices(s.Devices)
	view.Maps = j.heatMaps(s, shown, axis)
	view.Devices = newDeviceTable(s, shown)
	return view, nil
}

func jobSentence(s *usage.Summary) string {
	where := "on " + s.Devices[0].ShownName(usage.Host)
	if hosts := len(groupBy(s.Devices, usage.Host)); hosts > 1 {
		where = "on " + count(hosts, "host")
	}
	sentence := fmt.Sprintf("It had %s %s for %s", s.Hardware(), where, duration(s.Total.Length()))
	if _, known := utilization(s.Total); known {
		sentence += ", at a utilization of " + s.Total.Text(model.Utilization)
	}

	var troubles []string
	for _, trouble := range []struct {
		column model.Column
		words  string
	}{{model.Xids, "had an Xid"}, {model.StalledSeconds, "probably stalled"}, {model.ThrottledSeconds, "slowed down"}} {
		affected := slices.DeleteFunc(slices.Clone(s.Devices), func(device *usage.Row) bool { return device.Get(trouble.column) == 0 })
		if len(affected) > 0 {
			troubles = append(troubles, count(len(affected), "GPU")+" "+trouble.words)
		}
	}
	if troubles != nil {
		sentence += "; " + english.WordSeries(troubles, "and")
	}
	return sentence + "."
}

func jobFigures(total *usage.Sums) []figure {
	billed := hoursFigure("billed_hours", "Billed", total.Get(model.BilledSeconds), "in "+duration(total.Length()))
	idleTime := idleFigures(total, splitBilled(total).share(idle)+" of the billed time")
	return slices.Concat([]figure{billed}, idleTime, []figure{utilizationFigure(total)})
}

// worstDevices returns the devices with Xids, then the throttled and the idle ones, in their old order.
func worstDevices(devices []*usage.Row) []*usage.Row {
	worst := slices.Clone(devices)
	slices.SortStableFunc(worst, func(a, b *usage.Row) int {
		more := func(c model.Column) int { return cmp.Compare(b.Get(c), a.Get(c)) }
		return cmp.Or(more(model.Xids), more(model.ThrottledSeconds), more(model.IdleSeconds))
	})
	worst = worst[:min(len(worst), maxJobGPUs)]
	return slices.DeleteFunc(slices.Clone(devices), func(device *usage.Row) bool { return !slices.Contains(worst, device) })
}

func newDeviceTable(s *usage.Summary, shown []*usage.Row) deviceTable {
	columns := []model.Column{model.BilledSeconds, model.IdleSeconds, model.ThrottledSeconds, model.Utilization, model.MemoryPeak, model.EnergyJoules, model.Xids}
	table := deviceTable{Titles: []string{"GPU hours", "Idle hours", "Throttled hours", "Utilization", "Peak memory", "kWh", "Xids"}}
	add := func(name, detail string, sums *usage.Sums) {
		line := rankLine{Name: name, Detail: detail}
		for _, c := range columns {
			line.Cells = append(line.Cells, withCommas(sums.Text(c)))
		}
		table.Lines = append(table.Lines, line)
	}
	for _, device := range shown {
		add(device.ShownName(usage.Host), device.DeviceName(), &device.Sums)
	}
	if len(s.Devices) > 1 {
		add("Total", count(len(s.Devices), "GPU"), s.Total)
	}
	if len(shown) < len(s.Devices) {
		table.Note = fmt.Sprintf("The charts and this table show the %d GPUs with the most Xids, throttling and idle time.", len(shown))
	}
	return table
}
