package usage

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestPrices(t *testing.T) {
	for typed, want := range map[string]float64{
		"0.25": .25, "0,25": .25, ",25": .25, "0,255": .255, "1.255": 1.255, "$2": 2, "0,25 €": .25, "CHF 1,5": 1.5, " 0 ": 0,
	} {
		if got, err := ParsePrice(typed); err != nil || got != want {
			t.Errorf("%q: %v, %v", typed, got, err)
		}
	}
	for typed, want := range map[string]string{
		"-1": "negative", "1,250": "write 1250 or 1.250", "1.000,5": "not a price", "25ct": "not a price", "25¢": "not a price",
		"NaN": "not a price", "Inf": "not a price", "1e3": "not a price", "0x10": "not a price", "2k": "not a price", "99999999999": "limit",
	} {
		if got, err := ParsePrice(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, %v; want %s", typed, got, err, want)
		}
	}
}

func TestWrongFlagsAreNamed(t *testing.T) {
	for want, flags := range map[string]Flags{
		`--by="user,team": unknown key "team"`:  {By: "user,team"},
		`--by=",": name at least one`:           {By: ","},
		`--month="2026-13": not a month`:        {Month: "2026-13"},
		`--price.gpu-hour="x": not a price`:     {PricesGPUHour: []string{"x"}},
		`--price.gpu-hour="H100=": not a price`: {PricesGPUHour: []string{"H100="}},
		`--sort="waste": unknown column; valid: workload_kind, namespace, workload, allocated_gpu_seconds`: {Sort: "waste"},
		"--sort=cost needs --price": {Sort: "cost"},
		"add --by=gpu":              {Filter: Filter{Workload: "7"}, Top: 3},
		"--month sets both bounds":  {Month: "last", Since: "7d"},
		"is not after --since":      {Since: "2026-11-01", Until: "2026-11-01"},
	} {
		if _, err := NewQuery(flags, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzPrices(f *testing.F) {
	f.Add("0,25 €")
	f.Fuzz(func(t *testing.T, typed string) {
		price, err := ParsePrice(typed)
		if valid := price >= 0 && !math.IsInf(price, 0); err == nil && !valid {
			t.Errorf("%q is %v", typed, price)
		}
	})
}
