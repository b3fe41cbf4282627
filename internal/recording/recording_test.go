package recording

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

// fill sets every string in a value to "secret" and the name of its field.
func fill(v reflect.Value, name string) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString("secret " + name + ";")
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), name)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), name)
	case reflect.Array:
		fill(v.Index(0), name)
	case reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		fill(key, name)
		fill(value, name)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, v.Type().Name()+"."+field.Name)
			}
		}
	}
}

// A field that is newly tagged anonymize:"no" must be added to the list in this test.
func TestOnlyHarmlessStringsStay(t *testing.T) {
	var o, untouched observed.Observation
	fill(reflect.ValueOf(&o).Elem(), "")
	fill(reflect.ValueOf(&untouched).Elem(), "")
	data, err := json.Marshal(new(Anonymizer).Anonymize(&o))
	if err != nil {
		t.Fatal(err)
	}
	stayed := map[string]bool{}
	for _, after := range strings.Split(string(data), "secret ")[1:] {
		name, _, _ := strings.Cut(after, ";")
		stayed[name] = true
	}
	want := strings.Fields(`
		Bus.Stamp Bus.UsableMinors BusGPU.Address BusGPU.Driver BusSwitch.Address BusSwitch.Driver Call.Name Device.VBIOS DeviceLine.Address
		DeviceName.Instance DeviceName.Minor DeviceName.ProfileID DeviceName.Start
		Driver.Advice Driver.CUDAVersion Driver.Excluded Driver.NVMLVersion Driver.Version Driver.Warning FailedCall.Name
		Failure.Advice Failure.What Fault.Fix GresCount.Type GresFile.Instance GresFile.Minor Identity.Minor Identity.Name Identity.PCIBusID Instance.Profile
		Inventory.Brand Inventory.ECCInforom Inventory.InforomImage Inventory.OEMInforom Inventory.PowerInforom JobCgroup.Kind
		JobNote.Name Observation.Backend Owner.Kind RDMAAdapter.Address RDMAPort.Counters RDMAPort.State XidKind.Address XidKind.Instance		`)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(stayed))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if !reflect.DeepEqual(o, untouched) {
		t.Error("the observation itself was changed")
	}
}

func TestAnAliasKeepsTheFormOfAnID(t *testing.T) {
	a := Anonymizer{aliases: map[string]string{}}
	for _, c := range [][2]string{
		{"alice", "name-0"},
		{"GPU-92fbf3b0-28f0-1add-7cd7-255fbdbd6e53", "GPU-a11a5000-0000-4000-8000-000000000001"},
		{"1650000000077", "900002"},
		{"alice", "name-0"},
		{"0", "0"},
	} {
		if got := a.alias(c[0]); got != c[1] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[1])
		}
	}
}

// A recording is untrusted input, so the fold and the collectors must handle all that Read accepts.
func FuzzReplay(f *testing.F) {
	paths, _ := filepath.Glob("../../testdata/recordings/*.jsonl")
	if len(paths) == 0 {
		f.Fatal("no recordings")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte(`{"version":1,"last":true,"backend":"x","consulted":["owners","accounts"],"snapshot":{"devices":[{"uuid":"a","minor":"0","processes":[{"pid":1,"placements":[{}]}]},{}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var state fold.State
		err := Read(bytes.NewReader(data), func(c *Cycle) {
			var view *fold.View
			state, view = fold.Fold(state, &c.Observation, fold.Options{})
			if text := collector.Text(collector.Render(collector.All(), view, collector.Options{})...); !bytes.Contains(text, []byte("\nnvidia_up ")) {
				t.Errorf("no nvidia_up in:\n%s", text)
			}
		})
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
