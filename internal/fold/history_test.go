package fold_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/observed"
)

// A history folds what is read of a world, and compares what is published with the model.
type history struct {
	world
	models [3]gpuModel

	state      fold.State
	options    fold.Options
	collectors []collector.Collector
	// risen, charged and last are what the fold has said so far.
	risen, charged uint64
	last           map[string]float64
}

func TestRandomHistories(t *testing.T) {
	seed := flag.Lookup("rapid.seed").Value
	if seed.String() == "0" {
		if err := seed.Set(fmt.Sprint(1 + rand.Int64())); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = seed.Set("0") })
	}
	t.Logf("to repeat: go test ./internal/fold -run TestRandomHistories -rapid.seed=%s", seed)

	collectors := slices.DeleteFunc(collector.All(), func(c collector.Collector) bool {
		return !slices.Contains([]string{"process", "energy", "workload"}, c.Name)
	})
	rapid.Check(t, func(t *rapid.T) {
		h := &history{world: world{now: time.Hour, running: map[int]*simProcess{}}, collectors: collectors}
		h.options.Ledger = ledger.Options{Retention: retention, ExcludeShared: rarely(t, "exclude")}
		then := func(step func(*rapid.T)) func(*rapid.T) {
			return func(t *rapid.T) {
				step(t)
				h.cycle(t)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"start": h.start, "cycle": h.cycle, "start, cycle": then(h.start), "exit, cycle": then(h.exit),
			"restart, cycle": then(h.restart), "mishap, cycle": then(h.mishap),
		})
	})
}

func encode(t *rapid.T, value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// restart passes the state through its saved form, as the timer does.
func (h *history) restart(t *rapid.T) {
	saved := encode(t, h.state)
	h.state = fold.State{}
	if err := json.Unmarshal([]byte(saved), &h.state); err != nil {
		t.Fatal(err)
	}
}

func (h *history) mishap(t *rapid.T) {
	switch rapid.SampledFrom([]string{"counter restarts", "date steps", "none", "GPU 0 goes"}).Draw(t, "mishap") {
	case "counter restarts":
		gpu := rapid.IntRange(0, migGPU).Draw(t, "gpu")
		h.gpus[gpu].counter = 0
		h.models[gpu].calm = 0
	case "date steps":
		h.dateOffset += time.Hour
	case "GPU 0 goes":
		h.gpus[0].removed = true
	}
}

func (h *history) cycle(t *rapid.T) {
	pause := rapid.SampledFrom([]time.Duration{10 * time.Second, time.Second, 10 * time.Second, 40 * time.Second, 3 * time.Minute}).Draw(t, "pause")
	h.now += pause
	o := &observed.Observation{
		Uptime: h.now, Date: time.Unix(1_800_000_000, 0).Add(h.now + h.dateOffset), Processes: map[int]observed.Identity{},
		Consulted: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromSavedState},
	}
	var looks [3]look
	for n := range h.gpus {
		if gpu := &h.gpus[n]; !gpu.removed {
			drawn := uint64(rapid.IntRange(50_000, 1000*limitWatts).Draw(t, "mW")) * uint64(pause/time.Second)
			gpu.counter += drawn
			gpu.drawn += drawn
			dev, l := h.read(t, n)
			o.Snapshot.Devices = append(o.Snapshot.Devices, dev)
			looks[n] = l
		}
	}
	o.Snapshot.Driver.Count = len(o.Snapshot.Devices)
	for _, pid := range h.state.Ledger.PIDs(o.Snapshot.Devices) {
		if p := h.running[pid]; p != nil {
			o.Processes[pid] = h.shown(p)
		}
	}
	if stepped := h.state.Uptime > 0 && o.Date.Sub(h.state.Date) != h.now-h.state.Uptime; stepped {
		for n := range looks {
			looks[n].samples = false
			looks[n].work = nil
		}
	}

	old := h.state
	before := encode(t, old) + encode(t, o)
	var view *fold.View
	h.state, view = fold.Fold(old, o, h.options)
	series := h.publish(view)
	if encode(t, old)+encode(t, o) != before {
		t.Fatal("the old state or the observation was changed")
	}
	for n := range h.gpus {
		h.follow(t, n, looks[n], view.Ledger.Rises)
	}
	h.checkSums(t, &view.Ledger, series)
	h.checkOwners(t, series)
	h.checkNothingFalls(t, series)
}

// follow brings a GPU's model up to date, and checks its rise.
func (h *history) follow(t *rapid.T, gpu int, l look, rises []ledger.Rise) {
	m := &h.models[gpu]
	m.list(&h.world, gpu, l)
	m.calm++
	if !l.counter || !l.list {
		m.calm = 0
	}
	at := slices.IndexFunc(rises, func(r ledger.Rise) bool { return r.GPU == uuid(gpu) })
	if m.calm >= 3 && (at < 0 || rises[at].Energy != h.gpus[gpu].counter-m.counter || rises[at].From != m.readAt) {
		t.Fatalf("GPU %d rose by %d mJ since %v, and the fold has %+v", gpu, h.gpus[gpu].counter-m.counter, m.readAt, rises)
	}
	m.counter = h.gpus[gpu].counter
	m.readAt = h.now
	if at < 0 {
		return
	}
	if rises[at].Energy > h.gpus[gpu].drawn {
		t.Fatalf("GPU %d drew %d mJ that are not yet counted, and the fold has %+v", gpu, h.gpus[gpu].drawn, rises[at])
	}
	h.gpus[gpu].drawn -= rises[at].Energy
	m.divide(rises[at], l, h.options.Ledger.ExcludeShared)
}

// publish returns each series' value by "name,label=value,...,".
func (h *history) publish(view *fold.View) map[string]float64 {
	series := map[string]float64{}
	for _, family := range collector.Merge(collector.Groups(collector.Render(h.collectors, view, collector.Options{}))) {
		for _, m := range family.Metric {
			id := family.GetName() + ","
			for _, label := range m.Label {
				id += label.GetName() + "=" + label.GetValue() + ","
			}
			series[id] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
		}
	}
	return series
}

func sum(series map[string]float64, name, label string) (total float64) {
	for id, value := range series {
		if strings.HasPrefix(id, name+",") && strings.Contains(id, label) {
			total += value
		}
	}
	return total
}

// checkSums makes sure that every joule of every rise is somewhere, once.
func (h *history) checkSums(t *rapid.T, l *ledger.Ledger, series map[string]float64) {
	var waiting uint64
	for _, r := range l.Rises {
		h.risen += r.Energy
		h.charged += r.Unattributed
	}
	for _, c := range l.Charges {
		h.charged += c.Energy
	}
	for _, p := range l.Processes {
		waiting += p.Backlog.Energy
	}
	published := sum(series, "nvidia_tenant_energy_joules_total", "") + sum(series, "nvidia_energy_unattributed_joules_total", "")
	if h.charged+waiting != h.risen || uint64(math.Round(1000*published)) != h.charged {
		t.Fatalf("the counters rose by %d mJ: %d were charged, %d waiting and %.0f published", h.risen, h.charged, waiting, 1000*published)
	}
}

// checkOwners compares the counters of each tenant, and of each live process of a pod, with the model.
func (h *history) checkOwners(t *rapid.T, series map[string]float64) {
	tenants := map[string][]*visit{",namespace=,user=root,": nil, ",namespace=,user=user,": nil, ",namespace=a,user=root,": nil, ",namespace=b,user=root,": nil}
	processes := map[string][]*visit{}
	for n := range h.models {
		for _, v := range h.models[n].visits {
			if v.endedAt == 0 && v.billed.Missing != 0 {
				continue // it waits for its name
			}
			tenant := fmt.Sprintf(",namespace=%s,user=%s,", v.billed.Namespace, v.billed.User)
			tenants[tenant] = append(tenants[tenant], v)
			if v.endedAt == 0 && v.ContainerID != "" {
				processes[",container_id="+v.ContainerID+","] = append(processes[",container_id="+v.ContainerID+","], v)
			}
		}
	}
	within := func(name, owner string, least, most float64) {
		if got := sum(series, name, owner); got < least-0.002 || got > most+0.002 {
			t.Fatalf("at %v %s%s is %.3f, and should be from %.3f to %.3f", h.now, name, owner, got, least, most)
		}
	}
	joules := func(name, owner string, visits []*visit) {
		var least, most float64
		for _, v := range visits {
			least += v.least / 1000
			most += v.most / 1000
		}
		within(name, owner, least, most)
	}
	for owner, visits := range processes {
		joules("my_gpu_process_energy_joules", owner, visits)
	}
	for owner, visits := range tenants {
		joules("nvidia_tenant_energy_joules_total", owner, visits)
		// Time that waited for a name is given up where it may have been counted already.
		sure := slices.DeleteFunc(slices.Clone(visits), func(v *visit) bool { return v.late })
		within("nvidia_tenant_gpu_seconds_total", owner, seconds(sure), seconds(visits))
	}
}

// checkNothingFalls lets a counter start over only for a process with another start.
func (h *history) checkNothingFalls(t *rapid.T, series map[string]float64) {
	for id, value := range series {
		name, labels, _ := strings.Cut(id, ",")
		start := "my_gpu_process_start_time_seconds," + labels
		if counter := strings.HasSuffix(name, "_total") || strings.HasSuffix(name, "_joules"); counter && value < h.last[id] && series[start] == h.last[start] {
			t.Fatalf("%s fell from %v to %v", id, h.last[id], value)
		}
	}
	h.last = series
}
