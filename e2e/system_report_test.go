//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/sample"
)

// reportDir keeps the pages and their screenshots, for people to look at.
var reportDir = sync.OnceValue(func() string {
	dir := rig.Repo("build/e2e/report")
	rig.Must(os.MkdirAll(dir, 0o755))
	return dir
})

var browser = sync.OnceValue(func() string {
	path := filepath.Join(buildDir, "browser")
	rig.Output(rig.Repo("tools/browser"), "go", "build", "-o", path, ".")
	return path
})

// A visit is what tools/browser prints.
type visit struct {
	Console, Requests []string
	Views             []struct {
		Name, Text        string
		Overflow, Scripts int
		Figures           map[string]string
	}
}

func visitPage(name, html string) (v visit) {
	path := filepath.Join(reportDir(), name+".html")
	rig.WriteFile(path, html)
	rig.Must(json.Unmarshal([]byte(rig.Output(".", browser(), path, reportDir())), &v))
	return v
}

// complaints returns what no page may do.
func (v visit) complaints() (found []string) {
	if len(v.Console) > 0 {
		found = append(found, fmt.Sprintf("console: %q", v.Console))
	}
	if len(v.Requests) > 0 {
		found = append(found, fmt.Sprintf("requests: %q", v.Requests))
	}
	for _, view := range v.Views {
		if view.Overflow > 0 {
			found = append(found, fmt.Sprintf("overflow: %d pixels in %s", view.Overflow, view.Name))
		}
		if view.Scripts > 0 {
			found = append(found, "scripts: in "+view.Name)
		}
	}
	return found
}

// The pages are of November 2025, which began on a Saturday.
func november(day, hour int) time.Time { return time.Date(2025, 11, day, hour, 0, 0, 0, time.UTC) }

func without(h *sample.History, from, until time.Time) *sample.History {
	h.Records = slices.DeleteFunc(h.Records, func(r model.Record) bool { return r.Start >= from.UnixMilli() && r.End <= until.UnixMilli() })
	return h
}

func homeServer() []*sample.History {
	h := sample.Server(1, 1, 1)
	h.Name = "attic"
	h.Queues[0].Kind = model.KindUnit
	card := &h.Queues[0].Cards[0]
	card.Model = "NVIDIA GeForce RTX 3090"
	card.IdleWatts = 20
	card.MaxWatts = 350
	return []*sample.History{h.History(november(3, 0), november(5, 0))}
}

func serverWithOutage() []*sample.History {
	h := sample.Server(1, 8, 2)
	h.Unlucky = true
	return []*sample.History{without(h.History(november(3, 0), november(10, 0)), november(7, 9), november(7, 17))}
}

func fleet() (hosts []*sample.History) {
	for number := 1; number <= 200; number++ {
		h := sample.Server(number, 2, 2)
		h.Unlucky = number%13 == 0
		hosts = append(hosts, h.History(november(1, 0), november(31, 0)))
	}
	without(hosts[41], november(10, 0), november(19, 0))
	return hosts
}

// migServer has no utilization on its second card, as without profiling.
func migServer() []*sample.History {
	h := sample.Server(1, 2, 1)
	for i := range h.Queues {
		h.Queues[i].Kind = model.KindPod
		h.Queues[i].Cards[0].MIG = []string{"1", "2", "3"}
	}
	made := h.History(november(3, 0), november(6, 0))
	for i := range made.Records {
		if r := &made.Records[i]; r.Device.Index == "1" {
			for _, c := range []model.Column{model.BusySeconds, model.OccupiedSeconds, model.SampledSeconds, model.Utilization, model.IdleSeconds} {
				r.Forget(c)
			}
		}
	}
	return []*sample.History{made}
}

const markup = `<script>console.error(1)</script><img src=picture.png>"'`

func longNames() (hosts []*sample.History) {
	long := strings.Repeat("VeryLongName", 15)
	for number := 1; number <= 2; number++ {
		h := sample.Server(number, 2, 2)
		h.Name += markup + long
		h.Unlucky = true
		h.Queues[0].Cards[0].Serial = long
		h.Queues[0].Cards[0].Model = markup + long
		made := h.History(november(3, 0), november(10, 0))
		for i := range made.Records {
			if r := &made.Records[i]; r.Kind != model.KindNone {
				r.User += "\u202e" + markup + long
				r.Account += long
			}
		}
		hosts = append(hosts, without(made, november(3, 9), november(3, 9+number)))
	}
	return hosts
}

// throttledJob is the id of the first job that goes wrong on an unlucky host, in a week's history.
const throttledJob = "100336"

// jobOnFourHosts is throttled on one GPU of the first host, for which all others wait.
func jobOnFourHosts() []*sample.History {
	h := sample.Server(1, 16, 16)
	h.Unlucky = true
	made := h.History(november(3, 0), november(10, 0))
	for i := range made.Records {
		device := &made.Records[i].Device
		number := rig.Get(strconv.Atoi(device.Index))
		device.Host = fmt.Sprintf("node%03d", 1+number/4)
		device.Index = fmt.Sprint(number % 4)
	}
	return []*sample.History{made}
}

func TestSystemReport(t *testing.T) {
	t.Parallel()
	cores <- struct{}{}
	defer func() { <-cores }()

	prices := []string{"--price.kwh=0.25", "--price.gpu-hour=2"}
	for _, c := range []struct {
		name       string
		hosts      func() []*sample.History
		args       []string
		shows      []string
		incomplete bool
	}{
		{"night", homeServer, []string{"--since=2025-11-03 20:00", "--until=2025-11-04 08:00", "--price.kwh=0.3"}, []string{"by hour", "ollama.service", "RTX 3090"}, false},
		{"week", serverWithOutage, prices, []string{"node001 has no records for 8.0 of 168.0 hours", "1650000000100", "Xid 48", "Who wasted the most"}, true},
		{"account", serverWithOutage, []string{"--account=physics"}, []string{"only account physics", "GPUs, on average"}, true},
		{"fleet", fleet, append(prices, "--month=2025-11"), []string{"200 hosts", "by day", "node042 has no records", "The other 184 hosts"}, true},
		{"mig", migServer, nil, []string{"--collector.profiling", "serving"}, false},
		{"long-names", longNames, prices, []string{markup, `\u202e`}, true},
		{"long-names-job", longNames, []string{"--workload=" + throttledJob}, []string{markup}, false},
		{"job", jobOnFourHosts, append(prices, "--workload="+throttledJob), []string{"4 hosts", "throttled", "Xid or problem"}, false},
		{"empty", homeServer, []string{"--month=2025-10"}, []string{"There are no usage records"}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for i, h := range c.hosts() {
				rig.Must(h.Store(filepath.Join(dir, fmt.Sprint(i))))
			}
			run := func(args ...string) string {
				cmd := exec.Command(plain, slices.Concat(args, c.args, []string{dir})...)
				cmd.Env = []string{"TZ=UTC"}
				return string(rig.Get(cmd.Output()))
			}

			v := visitPage(c.name, run("report"))
			for _, complaint := range v.complaints() {
				t.Error(complaint)
			}
			if len(v.Views) != 4 {
				t.Fatalf("the browser showed %d views", len(v.Views))
			}
			if warns := strings.Contains(v.Views[0].Text, "These figures are incomplete"); warns != c.incomplete {
				t.Errorf("the page warns of an incomplete bill: %v", warns)
			}
			for _, text := range c.shows {
				if !strings.Contains(v.Views[0].Text, text) {
					t.Errorf("the page does not show %q", text)
				}
			}
			compareWithUsage(t, v.Views[0].Figures, run("usage", "--by=gpu", "--format=json"))
		})
	}
}

// compareWithUsage checks a page's large figures against the sums of usage's rows.
func compareWithUsage(t *testing.T, figures map[string]string, rowsJSON string) {
	var rows []map[string]any
	rig.Must(json.Unmarshal([]byte(rowsJSON), &rows))
	total := func(key string) (sum float64) {
		for _, row := range rows {
			value, _ := row[key].(float64)
			sum += value
		}
		return sum
	}
	var measured float64 // the capacity of the GPUs with a known utilization
	for _, row := range rows {
		if row["busy_gpu_seconds"] != nil {
			measured += row["capacity_gpu_seconds"].(float64)
		}
	}
	want := map[string]float64{
		"billed_hours": total("billed_gpu_seconds") / 3600,
		"used_hours":   (total("billed_gpu_seconds") - total("idle_gpu_seconds")) / 3600,
		"idle_hours":   total("idle_gpu_seconds") / 3600,
		"kwh":          (total("energy_joules") + total("held_joules")) / 3.6e6,
		"cost":         total("cost"),
		"busy_ratio":   total("busy_gpu_seconds") / measured,
	}

	compared := 0
	for key, value := range want {
		if figures[key] == "" {
			continue
		}
		compared++
		if shown := rig.Get(strconv.ParseFloat(figures[key], 64)); math.Abs(shown-value) > 1e-3 {
			t.Errorf("%s is %v on the page, and %v in usage", key, shown, value)
		}
	}
	if len(rows) > 0 && compared < 3 {
		t.Errorf("the page has too few figures: %v", figures)
	}
}

func TestSystemReportChecksCatchABadPage(t *testing.T) {
	t.Parallel()
	cores <- struct{}{}
	defer func() { <-cores }()

	found := strings.Join(visitPage("bad", `<!DOCTYPE html><p style="width:500px">`+markup).complaints(), "\n")
	for _, kind := range []string{"console:", "requests:", "overflow:", "scripts:"} {
		if !strings.Contains(found, kind) {
			t.Errorf("%q is not among the complaints:\n%s", kind, found)
		}
	}
}
