package backend

import (
	"encoding/json"
	"math"
	"testing"
)

func TestReleasedFieldsKeepTheirNumbers(t *testing.T) {
	for field, want := range map[Field]int{Temperature: 0, GraphicsClock: 22, PCIeGeneration: 39, ECCCorrected: 46, ComputeProcesses: 59, MemoryActivity: 68} {
		if int(field) != want {
			t.Errorf("%s is %d, and was released as %d", specs[field].name, field, want)
		}
	}
}

func TestEveryFieldHasItsOwnNameAndCanBeAskedFor(t *testing.T) {
	var all, back Readings
	for f := range NumFields {
		all.Set(f, Value(specs[f].high))
		if req := (Request{Need: f.Need()}); !req.Wants(f) {
			t.Errorf("field %d cannot be asked for", f)
		}
	}
	all[Power] = Reading{Status: NoPermission}
	data, _ := json.Marshal(all)
	var names map[string]any
	if json.Unmarshal(data, &names) != nil || len(names) != int(NumFields) || json.Unmarshal(data, &back) != nil || back != all {
		t.Errorf("%d names, and this does not come back whole: %s", len(names), data)
	}
}

func TestImpossibleValuesFail(t *testing.T) {
	for _, c := range []struct {
		field Field
		value float64
		want  Status
	}{
		{GPUUtilization, 100, OK}, {GPUUtilization, 101, Failed}, {Temperature, -1, Failed}, {Power, math.NaN(), Failed},
		{Energy, math.MaxUint64, Failed}, {MemoryTemperature, 0, Unsupported}, {PerformanceState, 32, Failed},
	} {
		var rs Readings
		if rs.Set(c.field, Value(c.value)); rs[c.field].Status != c.want {
			t.Errorf("%s %v: got %v", specs[c.field].name, c.value, rs[c.field])
		}
	}
	var rs Readings
	if rs.SetMemory(Value(10), Value(11), Value(9), Value(1)); rs[MemoryUsed].OK() || !rs[MemoryFree].OK() {
		t.Errorf("more used than there is: got %v and %v", rs[MemoryUsed], rs[MemoryFree])
	}
}

func TestMIGNames(t *testing.T) {
	for _, c := range []struct {
		name, profile string
		slices        int
	}{
		{"NVIDIA H200 MIG 2c.3g.71gb", "3g.71gb", 3}, {"A100-SXM4-40GB MIG 1g.5gb+me", "1g.5gb+me", 1}, {"7g.80gb", "7g.80gb", 7},
		{"NVIDIA H200", "NVIDIA H200", 0}, {"MIG 9999g.1gb", "9999g.1gb", 0}, {"MIG \xff", "", 0},
	} {
		if profile := MIGProfile(c.name); profile != c.profile || MIGSlices(profile) != c.slices {
			t.Errorf("%q: got %q with %d slices", c.name, profile, MIGSlices(profile))
		}
	}
}

func TestIsUUID(t *testing.T) {
	for uuid, want := range map[string]bool{
		"GPU-1": true, "11111111-2222-5333-8444-55555555555a": true,
		"": false, "N/A": false, "11111111-2222-5333-8444-5555555555zz": false, "MIG-11111111-2222-5333-8444-555555555555": false,
	} {
		if IsUUID(uuid) != want {
			t.Errorf("%q: want %v", uuid, want)
		}
	}
}
