package accounting_test

import (
	"maps"
	"math"
	"testing"
	"time"

	"gpu-textfile-collector/internal/model"
)

func job(id, user string, gpu int) workload {
	return workload{kind: model.KindSlurmJob, name: id, user: user, gpu: gpu, holds: byHook, percent: 90}
}

func unit(name string, percent float64) workload {
	return workload{kind: model.KindUnit, name: name, user: "root", percent: percent}
}

func TestAHolderPaysForItsCardAndOthersOnItForNone(t *testing.T) {
	h := newHost(t)
	holder := job("7", "alice", 0)
	holder.noProcess = true
	h.start(holder)
	h.start(workload{kind: model.KindContainer, name: "hers", user: "alice", percent: 90})
	h.run(time.Hour)
	h.want(h.sumOf("7"), figures{model.BilledSeconds: 3600, model.AllocatedSeconds: 3600})
	h.want(h.sumOf("hers"), figures{model.BilledSeconds: 0, model.GPUSeconds: 3600})
}

func TestWorkloadsShareWhatNobodyHolds(t *testing.T) {
	h := newHost(t)
	h.start(workload{kind: model.KindPod, name: "quarter", holds: byKubelet, shares: 1, percent: 10})
	for _, name := range []string{"ollama", "jellyfin", "xorg"} {
		h.start(unit(name, 20))
	}
	h.run(time.Hour)
	// A pod's grant counts from the middle of its first interval, and until then it is billed nothing.
	h.want(h.sumOf("quarter"), figures{model.BilledSeconds: 898.75})
	h.want(h.sumOf("ollama"), figures{model.BilledSeconds: 900.42, model.GPUSeconds: 3600, model.Utilization: 0.2})
	h.want(h.sumOfNobody(), figures{model.CapacitySeconds: 3600, model.OccupiedSeconds: 3600, model.BusySeconds: 0.7 * 3600})
}

func TestAnInstanceIsBilledByItsSlices(t *testing.T) {
	h := newHost(t)
	held := job("7", "alice", migGPU)
	held.instance = 1
	h.start(held)
	for _, name := range []string{"a", "b"} {
		h.start(workload{kind: model.KindContainer, name: name, gpu: migGPU, instance: 2})
	}
	h.run(700 * time.Second)
	h.want(h.sumOf("7"), figures{model.BilledSeconds: 300, model.Utilization: unknown, model.StalledSeconds: unknown})
	h.want(h.sumOf("a"), figures{model.BilledSeconds: 100, model.GPUSeconds: 200})
}

func TestTheHolderOfAPartitionedCardHasOneRecord(t *testing.T) {
	h := newHost(t)
	h.start(workload{kind: model.KindPod, name: "7", gpu: migGPU, holds: byKubelet, shares: sharesPerGPU})
	h.run(70 * time.Second)
	onInstances := h.sum(func(r *model.Record) bool { return r.Device.Instance != "" })
	h.want(onInstances, figures{model.BilledSeconds: unknown})
	h.want(h.sumOf("7"), figures{model.BilledSeconds: 65, model.GPUSeconds: 30})
}

func TestAJobIDThatIsUsedAgainGivesTwoBills(t *testing.T) {
	h := newHost(t)
	first := h.start(job("7", "alice", 0))
	h.run(10 * time.Minute)
	h.end(first)
	h.start(job("7", "bob", 0))
	h.run(5 * time.Minute)
	for user, seconds := range map[string]float64{"alice": 600, "bob": 300} {
		sum := h.sum(func(r *model.Record) bool { return r.User == user && r.Account == "of-"+user })
		h.want(sum, figures{model.BilledSeconds: seconds})
	}
}

func TestAJobHasOnePayerAndAContainerMany(t *testing.T) {
	h := newHost(t)
	h.start(job("7", "alice", 0))
	h.start(workload{kind: model.KindSlurmJob, name: "7", user: "root"})
	h.start(workload{kind: model.KindContainer, name: "box", user: "bob", gpu: 1})
	h.start(workload{kind: model.KindContainer, name: "box", user: "carol", gpu: 1})
	h.run(time.Minute)
	for user, seconds := range map[string]float64{"alice": 60, "root": unknown, "bob": 30, "carol": 30} {
		h.want(h.sum(func(r *model.Record) bool { return r.User == user }), figures{model.BilledSeconds: seconds})
	}
}

func TestNobodyPaysForASuspend(t *testing.T) {
	for name, wakesLate := range map[string]bool{"the GPUs answer at once": false, "they miss the first cycle": true} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.start(workload{kind: model.KindUser, name: "login", user: "alice", percent: 90})
			h.start(job("7", "bob", 1))
			h.run(time.Minute)
			h.suspend(8 * time.Hour)
			h.gpus[0].down = wakesLate
			h.gpus[1].down = wakesLate
			h.run(cycleTime)
			h.gpus[0].down = false
			h.gpus[1].down = false
			h.run(50 * time.Second)

			h.want(h.sumOf("login"), figures{model.BilledSeconds: 120, model.GPUSeconds: 120, model.EnergyJoules: 60 * 120, model.UnmeteredSeconds: 0})
			h.want(h.sumOf("7"), figures{model.BilledSeconds: 120, model.AllocatedSeconds: 120, model.GPUSeconds: 120})
			h.want(h.sumOfNobody(), figures{model.CapacitySeconds: 120})
			for _, r := range h.records {
				if hour := time.UnixMilli(r.Start).Sub(bootDate) / time.Hour; hour != 0 && hour != 8 {
					t.Fatalf("a record in an hour of the suspend: %+v", r)
				}
			}
		})
	}
}

func TestAJobPaysFromItsPrologAlsoBeforeTheDriverFirstAnswers(t *testing.T) {
	h := newHost(t)
	h.loseState()
	h.driverDown = true
	h.start(job("7", "alice", 0))
	h.run(time.Minute)
	h.driverDown = false
	h.run(time.Minute)
	h.want(h.sumOf("7"), figures{model.AllocatedSeconds: 120, model.BilledSeconds: 120})
}

func TestEnergyThatCannotBeDividedIsUnknown(t *testing.T) {
	h := newHost(t)
	h.gpus[0].samplesFail = true
	h.gpus[1].samplesFail = true
	h.start(unit("ollama", 90))
	h.start(workload{kind: model.KindPod, name: "quarter", holds: byKubelet, shares: 1})
	h.start(job("7", "alice", 1))
	h.start(workload{kind: model.KindSlurmJob, name: "7", user: "alice", gpu: 1})
	h.run(100 * time.Second)
	h.want(h.sumOf("ollama"), figures{model.EnergyJoules: unknown, model.UnmeteredSeconds: 100})
	h.want(h.sumOf("quarter"), figures{model.EnergyJoules: unknown})
	h.want(h.sumOfNobody(), figures{model.EnergyJoules: 6000})
	// A job that has the card to itself needs no division.
	h.want(h.sumOf("7"), figures{model.HeldJoules: 6000, model.UnmeteredSeconds: 0})
}

func TestWhoGetsTheEnergyOfNoProcess(t *testing.T) {
	unused := func(w workload) workload {
		w.noProcess = true
		return w
	}
	part := unused(job("7", "alice", 0))
	part.mpsPercent = 50
	for name, c := range map[string]struct {
		holders      []workload
		held, nobody float64
	}{
		"nobody holds it":  {nil, unknown, 6000},
		"one holds it":     {[]workload{unused(job("7", "alice", 0))}, 6000, 0},
		"one holds a part": {[]workload{part}, 0, 6000},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			for _, w := range c.holders {
				h.start(w)
			}
			h.run(100 * time.Second)
			h.want(h.sumOf("7"), figures{model.HeldJoules: c.held})
			h.want(h.sumOfNobody(), figures{model.EnergyJoules: c.nobody})
		})
	}

	t.Run("one after another within a cycle", func(t *testing.T) {
		h := newHost(t)
		first := h.start(unused(job("7", "alice", 0)))
		h.pass(2 * time.Second)
		h.end(first)
		h.pass(3 * time.Second)
		h.start(unused(job("8", "bob", 0)))
		h.cycle(5 * time.Second)
		h.want(h.sumOf("7"), figures{model.HeldJoules: 120})
		h.want(h.sumOf("8"), figures{model.HeldJoules: 300})
		h.want(h.sumOfNobody(), figures{model.EnergyJoules: 180})
	})
}

func TestEnergyThatWasNotReadForAnHourIsNobodys(t *testing.T) {
	h := newHost(t)
	h.pass(time.Hour - h.now)
	h.cycle(0)
	before := h.sumOfNobody()
	h.gpus[0].counterFails = true
	h.gpus[0].watts = 700
	busy := h.start(job("7", "alice", 0))
	h.run(50 * time.Minute)
	h.end(busy)

	h.gpus[0].watts = 60
	idle := job("8", "bob", 0)
	idle.noProcess = true
	h.start(idle)
	h.run(10*time.Minute - cycleTime)
	h.gpus[0].counterFails = false
	h.cycle(cycleTime)

	h.want(h.sumOf("7"), figures{model.EnergyJoules: unknown, model.BilledSeconds: 3000})
	h.want(h.sumOf("8"), figures{model.EnergyJoules: unknown, model.HeldJoules: unknown, model.UnmeteredSeconds: 600})
	h.want(h.sumOfNobody(), figures{model.EnergyJoules: before.Get(model.EnergyJoules) + 700*3000 + 60*600})
}

func TestACounterThatFailsBrieflyCatchesUp(t *testing.T) {
	h := newHost(t)
	h.start(job("7", "alice", 0))
	h.run(time.Minute)
	h.gpus[0].counterFails = true
	h.run(30 * time.Second)
	h.gpus[0].counterFails = false
	h.run(30 * time.Second)
	sum := h.sumOf("7")
	h.want(sum, figures{model.UnmeteredSeconds: 0})
	if joules := sum.KWh() * 3.6e6; math.Abs(joules-60*120) > 0.01 {
		t.Errorf("%v J", joules)
	}
}

func TestThrottlingAndPeaks(t *testing.T) {
	const powerCap, hardwareSlowdown, thermal, powerBrake = 0x04, 0x08, 0x40, 0x80
	h := newHost(t)
	h.start(job("7", "alice", 0))
	h.start(job("8", "alice", 1))
	for i, events := range []float64{powerCap, hardwareSlowdown, thermal, powerBrake, 0} {
		h.gpus[0].clockEvents = events
		h.gpus[0].watts = float64(600 - 100*i)
		h.run(time.Minute)
	}
	h.want(h.sumOf("7"), figures{model.ThrottledSeconds: 180, model.PowerPeak: 600, model.TemperaturePeak: 90})
	h.want(h.sumOf("8"), figures{model.ThrottledSeconds: 0, model.PowerPeak: 60})
}

func TestAPauseOfTheTimerIsNotObservedTime(t *testing.T) {
	h := newHost(t)
	h.run(time.Minute)
	h.cycle(20 * time.Minute)
	h.want(h.sumOfNobody(), figures{model.CapacitySeconds: 60})
}

func TestMeanPowerOfAWorkload(t *testing.T) {
	h := newHost(t)
	h.gpus[0].watts = 630
	h.start(unit("a", 60))
	h.start(unit("b", 30))
	h.run(time.Minute)
	h.cycle(7 * time.Second)
	watts := map[string]float64{}
	for _, row := range h.view.Rows {
		if row.Watts.OK() {
			watts[row.Name] = math.Round(row.Watts.Value)
		}
	}
	if !maps.Equal(watts, map[string]float64{"a": 420, "b": 210}) {
		t.Errorf("%v", watts)
	}
}
