package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/usage"
	"gpu-textfile-collector/internal/sample"
	"gpu-textfile-collector/internal/write/history"
)

var (
	monday = time.Date(2025, 11, 3, 0, 0, 0, 0, time.UTC)
	now    = monday.AddDate(3, 0, 0)
)

type amounts = map[model.Column]float64

// record is of GPU 0 of a host, in an hour after Monday's midnight.
func record(hour int, w model.Workload, values amounts) model.Record {
	start := monday.Add(time.Duration(hour) * time.Hour)
	r := model.Record{Start: start.UnixMilli(), End: start.Add(time.Hour).UnixMilli(), Workload: w}
	r.Device = model.Device{Host: "host", DeviceID: model.DeviceID{GPU: "GPU-a"}, Index: "0", Minor: "0", Model: "H100"}
	for column, value := range values {
		r.Set(column, value)
	}
	return r
}

func card(hour int, values amounts) model.Record {
	values[model.CapacitySeconds] = 3600
	return record(hour, model.Workload{Kind: model.KindNone}, values)
}

func jobOf(user string) model.Workload {
	return model.Workload{Kind: model.KindSlurmJob, Name: "7", Tenant: model.Tenant{User: user}}
}

func held(seconds, idleSeconds float64) amounts {
	return amounts{model.BilledSeconds: seconds, model.AllocatedSeconds: seconds, model.IdleSeconds: idleSeconds}
}

func tryPage(flags usage.Flags, zone *time.Location, records []model.Record, events ...health.Event) (*Page, error) {
	q, err := usage.NewQuery(flags, now.In(zone))
	if err != nil {
		return nil, err
	}
	report := New(q)
	// A reader may start again, and what came before must then not count.
	for range 2 {
		report.Reset()
		for i := range records {
			if err := report.Add(&records[i]); err != nil {
				return nil, err
			}
		}
	}
	var found archive.Result
	for _, e := range events {
		found.Events = append(found.Events, history.NewLine(e))
	}
	return report.Page(&found)
}

func pageOf(t *testing.T, flags usage.Flags, records []model.Record, events ...health.Event) *Page {
	t.Helper()
	page, err := tryPage(flags, time.UTC, records, events...)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func expect[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func hovers(c *columnChart) (texts []string) {
	for _, col := range c.Columns {
		_, text, _ := strings.Cut(col.Hover, ": ")
		texts = append(texts, text)
	}
	return texts
}

func cellTexts(row heatRow) (texts []string) {
	for _, c := range row.Cells {
		_, text, _ := strings.Cut(c.Hover, ": ")
		texts = append(texts, c.Class+" "+text)
	}
	return texts
}

func TestCapacityIsSplitAndMissingIsNotZero(t *testing.T) {
	view := pageOf(t, usage.Flags{}, []model.Record{
		card(0, amounts{model.BusySeconds: 900, model.EnergyJoules: 3.6e6}), record(0, jobOf("a"), held(2700, 900)),
		card(1, amounts{model.BusySeconds: 0, model.UnfitSeconds: 1800, model.EnergyJoules: 0}),
		card(3, amounts{}),
	}).Overview

	expect(t, "capacity", hovers(view.Capacity),
		"used 0.50, held but idle 0.25, free 0.25 GPU hours",
		"used 0.00, unfit 0.50, free 0.50 GPU hours",
		"used 0.00, unobserved 1.00 GPU hours",
		"used 0.00, free 1.00 GPU hours")
	expect(t, "utilization", cellTexts(view.Utilization.Rows[0]), "level2 25%", "level0 0%", "missing no data", "missing no data")
	expect(t, "energy", hovers(view.Spending[0]), "1.000 kWh", "0.000 kWh", "no data", "no data")
	expect(t, "the mean of the measured hours, and the sentence", []string{view.Utilization.Rows[0].Summary, view.Sentence}, "12%",
		"The GPU was in use for 12% of the time, held but idle for 6%, free for 44%, unfit for 12% and unobserved for 25%.")
}

func TestAFilterTellsAnHourWithoutTheUserFromOneWithoutRecords(t *testing.T) {
	view := pageOf(t, usage.Flags{Filter: usage.Filter{Users: []string{"a"}}}, []model.Record{
		card(0, amounts{}), record(0, jobOf("a"), held(3600, 0)),
		card(1, amounts{}), record(1, jobOf("b"), held(3600, 0)),
		card(3, amounts{}),
	}).Overview
	expect(t, "time", hovers(view.Capacity), "used 1.00 GPU hours", "used 0.00 GPU hours", "no data", "used 0.00 GPU hours")
}

func TestOlderRecordsLeaveFreeTimeUnobserved(t *testing.T) {
	old := record(0, jobOf("a"), amounts{model.AllocatedSeconds: 900, model.GPUSeconds: 900, model.SampledSeconds: 900, model.Utilization: 450})
	view := pageOf(t, usage.Flags{}, []model.Record{old}).Overview
	expect(t, "capacity", hovers(view.Capacity), "used 0.25, unobserved 0.75 GPU hours")
	expect(t, "utilization", cellTexts(view.Utilization.Rows[0]), "level3 50%")
}

func TestAReplacedCardIsNoSecondGPU(t *testing.T) {
	replacement := card(1, amounts{})
	replacement.Device.GPU = "GPU-b"
	view := pageOf(t, usage.Flags{}, []model.Record{card(0, amounts{}), replacement}).Overview
	expect(t, "capacity", hovers(view.Capacity), "used 0.00, free 1.00 GPU hours", "used 0.00, free 1.00 GPU hours")
}

func TestStepsFollowThePeriod(t *testing.T) {
	for _, c := range []struct {
		lastHour int
		step     usage.Key
		columns  int
	}{{11, usage.Hour, 12}, {7*24 - 1, usage.Hour, 168}, {30*24 - 1, usage.Day, 30}, {365 * 24, usage.Month, 13}} {
		// In either order, since a table that was dropped is gone.
		for _, hours := range [][2]int{{0, c.lastHour}, {c.lastHour, 0}} {
			chart := pageOf(t, usage.Flags{}, []model.Record{card(hours[0], amounts{}), card(hours[1], amounts{})}).Overview.Capacity
			if chart.Time.Step != c.step || len(chart.Columns) != c.columns || len(chart.Time.Ticks) < 4 || len(chart.Time.Ticks) > maxTicks {
				t.Errorf("hours %v: %d columns by %s, with the labels %v", hours, len(chart.Columns), chart.Time.Step, chart.Time.Ticks)
			}
		}
	}

	_, err := tryPage(usage.Flags{Since: "1999-01-01"}, time.UTC, []model.Record{card(0, amounts{})})
	if err == nil || !strings.Contains(err.Error(), "too long for a chart") {
		t.Errorf("26 years: %v", err)
	}
}

func TestDaysAreLocal(t *testing.T) {
	zone, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		t.Fatal(err)
	}
	var records []model.Record
	for hour := -72; hour < 240; hour++ {
		records = append(records, card(hour, amounts{}))
	}
	page, err := tryPage(usage.Flags{Since: "2025-11-01"}, zone, records)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "around the end of daylight saving time", hovers(page.Overview.Capacity)[:3],
		"used 0.00, free 24.00 GPU hours", "used 0.00, free 25.00 GPU hours", "used 0.00, free 24.00 GPU hours")
}

func TestALargeFleetShowsItsLeastUsedHostsAndGroupsTheRest(t *testing.T) {
	var records []model.Record
	for number := range 2000 {
		r := card(0, amounts{model.BusySeconds: 3600 - float64(number)})
		r.Device.Host = fmt.Sprint("host", number)
		user := record(0, jobOf(fmt.Sprint("user", number)), held(3600, float64(number)))
		user.Device = r.Device
		records = append(records, r, user)
	}
	view := pageOf(t, usage.Flags{}, records).Overview

	rows := view.Utilization.Rows
	if len(rows) != namedHosts+hostGroups {
		t.Fatalf("%d rows", len(rows))
	}
	expect(t, "rows", []string{rows[0].Label, rows[0].Summary, rows[namedHosts].Label}, "host1999", "44%", "166 hosts")
	waste := view.Rankings[1].Lines
	expect(t, "waste", []string{waste[0].Name, waste[maxRanked].Detail, waste[maxRanked].Cells[0]}, "user1999", "1,991 others", "1,991.00")
}

func TestAReusedJobIDGivesTwoJobs(t *testing.T) {
	first := held(3600, 0)
	first[model.EnergyJoules] = 3600 * 420
	second := held(3600, 0)
	second[model.EnergyJoules] = 3600 * 100
	jobs := pageOf(t, usage.Flags{Filter: usage.Filter{Workload: "7"}}, []model.Record{
		record(0, jobOf("a"), first), record(2, jobOf("a"), first), record(2000, jobOf("b"), second),
	}).Jobs
	if len(jobs) != 2 {
		t.Fatalf("%d jobs", len(jobs))
	}
	expect(t, "the first's power", cellTexts(jobs[0].Maps[1].Rows[0]), "level5 420 W", "missing no data", "level5 420 W")
	expect(t, "the second's power", cellTexts(jobs[1].Maps[1].Rows[0]), "level5 100 W")
}

func TestAJobMarksItsEventsOnTheirGPU(t *testing.T) {
	h := sample.Server(1, 2, 2)
	h.Unlucky = true
	made := h.History(monday, monday.AddDate(0, 0, 7))
	view := pageOf(t, usage.Flags{Filter: usage.Filter{Workload: "100336"}}, made.Records, made.Events...).Jobs[0]

	throttling := view.Maps[2].Rows
	expect(t, "throttling", []string{throttling[0].Summary, throttling[1].Summary}, "41%", "0%")
	marks := throttling[0].Marks
	if len(marks) != 1 || len(throttling[1].Marks) != 0 || math.Abs(marks[0].Position-6.4/18) > 1e-6 || !strings.Contains(marks[0].Hover, "thermal_slowdown") {
		t.Errorf("marks: %v and %v", marks, throttling[1].Marks)
	}
}

func TestFaultsAreThoseOfTheSelection(t *testing.T) {
	var records []model.Record
	var events []health.Event
	for number := 1; number <= 2; number++ {
		h := sample.Server(number, 1, 1)
		h.Unlucky = true
		made := h.History(monday, monday.AddDate(0, 0, 7))
		records = append(records, made.Records...)
		events = append(events, made.Events...)
	}
	flags := usage.Flags{Since: "2025-11-06", Filter: usage.Filter{Hosts: []string{"node002"}}}
	cards := pageOf(t, flags, records, events...).Overview.Faults.Cards
	if len(cards) != 1 || cards[0].Serial != "1650000000200" || cards[0].Faults != "Xid 48" {
		t.Errorf("%+v", cards)
	}
}

func TestValueAxis(t *testing.T) {
	for largest, want := range map[float64]string{
		0: "0.0 0.2 0.4 0.6 0.8 1.0", 0.17: "0.00 0.05 0.10 0.15 0.20", 8: "0 2 4 6 8", 100.01: "0 20 40 60 80 100", 4400: "0 1,000 2,000 3,000 4,000 5,000",
	} {
		_, ticks := valueAxis(largest)
		var labels []string
		for _, tick := range ticks {
			labels = append(labels, tick.Text)
		}
		expect(t, fmt.Sprint(largest), labels, strings.Fields(want)...)
	}
}

func TestNamesStayText(t *testing.T) {
	r := record(0, jobOf("<b>\"\u202e\x1b"), held(3600, 60))
	r.Device.Host = "</title><script>"
	for _, workload := range []string{"", "7"} {
		var html strings.Builder
		if err := pageOf(t, usage.Flags{Filter: usage.Filter{Workload: workload}}, []model.Record{r}).Write(&html); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(html.String(), `&lt;b&gt;&#34;\u202e\x1b`) || strings.Contains(html.String(), "<script") || strings.ContainsAny(html.String(), "\u202e\x1b") {
			t.Errorf("--workload=%s:\n%s", workload, html.String())
		}
	}
}
