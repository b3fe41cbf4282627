package model

import (
	"encoding/json"
	"strings"
	"testing"
)

func amounts(values map[Column]float64) (a Amounts) {
	for c, value := range values {
		a.Set(c, value)
	}
	return a
}

func TestEachColumnAddsUpInItsOwnWay(t *testing.T) {
	sum := amounts(map[Column]float64{GPUSeconds: 10, SampledSeconds: 10, Utilization: 10 * 1.0, MemoryPeak: 9, Xids: 1})
	sum.Add(new(amounts(map[Column]float64{GPUSeconds: 80, SampledSeconds: 30, Utilization: 30 * 0.2, MemoryPeak: 5, Xids: 2})))
	for c, want := range map[Column]float64{GPUSeconds: 90, Utilization: 0.4, MemoryPeak: 9, Xids: 3} {
		if got, known := sum.Figure(c); got != want || !known {
			t.Errorf("%s is %v (known: %v), want %v", Columns[c].Key, got, known, want)
		}
	}
	for _, c := range []Column{EnergyJoules, HeldJoules, ThrottledSeconds, TemperaturePeak} {
		if _, known := sum.Figure(c); known {
			t.Errorf("%s is known", Columns[c].Key)
		}
	}
}

func TestCutLeavesTheRest(t *testing.T) {
	rest := amounts(map[Column]float64{EnergyJoules: 1, MemoryPeak: 9, Xids: 2})
	piece := rest.Cut(1.0 / 3)
	rest.Round()
	if want := amounts(map[Column]float64{EnergyJoules: 0.333, MemoryPeak: 9, Xids: 0}); piece != want {
		t.Errorf("the piece is %+v", piece)
	}
	if want := amounts(map[Column]float64{EnergyJoules: 0.667, MemoryPeak: 9, Xids: 2}); rest != want {
		t.Errorf("the rest is %+v", rest)
	}
}

func TestAmountsKeepWhatIsKnownThroughJSON(t *testing.T) {
	want := amounts(map[Column]float64{EnergyJoules: 0, GPUSeconds: 1.23456789})
	saved, _ := json.Marshal(want)
	withLaterKey := strings.Replace(string(saved), "{", `{"of_a_later_release":7,`, 1)
	var got Amounts
	if err := json.Unmarshal([]byte(withLaterKey), &got); err != nil || got != want {
		t.Errorf("%s came back as %+v, %v", withLaterKey, got, err)
	}
}

func TestEveryColumnIsDescribed(t *testing.T) {
	keys := map[string]bool{}
	for c, spec := range Columns {
		if spec.Key == "" || spec.Help == "" || keys[spec.Key] {
			t.Errorf("column %d: %+v", c, spec)
		}
		keys[spec.Key] = true
	}
}

func TestAmountsSurviveTheStateToTheLastBit(t *testing.T) {
	for _, value := range []float64{0.1 + 0.2, 9007199254740.993, 1e-12, 1e22, 8.844244843999991} {
		var saved, loaded Amounts
		saved.Set(EnergyJoules, value)
		data, err := json.Marshal(saved)
		if err != nil || json.Unmarshal(data, &loaded) != nil || loaded != saved {
			t.Errorf("%v: saved %s with %v, and loaded %v", value, data, err, loaded.Get(EnergyJoules))
		}
	}
	for _, damaged := range []string{`[1]`, `{"energy_joules":"1"}`, `{"energy_joules":1e999}`} {
		if json.Unmarshal([]byte(damaged), new(Amounts)) == nil {
			t.Errorf("%s was accepted", damaged)
		}
	}
}
