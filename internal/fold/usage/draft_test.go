package usage

import (
	"encoding/json"
	"testing"
)

// An upgrade reads the state that the release before it has left.
func TestTheSavedStateKeepsItsForm(t *testing.T) {
	const saved = `{"stream":"s","opened":1,"devices":[{"host":"h","gpu":"g"}],"open":["1,2,3,1,4,5,k,\"a, \\xff\",n,u,a,6,7,8,9,10,1,11,12,13,14,15"]}`
	want := Draft{Device: 2, ChangedAt: 3, Ended: true, Entry: Entry{
		Number: 1, Start: 4, End: 5, Owner: Owner{Kind: "k", Workload: "a, \xff", Namespace: "n", User: "u", Account: "a"},
		Amounts: Amounts{Allocated: 6, Idle: 7, Time: 8, Sampled: 9, Busy: 10, Metered: true, Energy: 11, Apportioned: 12, Held: 13, Memory: 14, Xids: 15},
	}}
	var st State
	if err := json.Unmarshal([]byte(saved), &st); err != nil || st.Open[0] != want {
		t.Fatalf("%+v, %v", st, err)
	}
	if again, _ := json.Marshal(st); string(again) != saved {
		t.Error(string(again))
	}
}

func FuzzDraft(f *testing.F) {
	f.Add([]byte(`1,2,3,1,4,5,k,"a, \xff",n,u,a,6,7,8,9,10,1,11,12,13,14,15`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var first, second Draft
		if first.UnmarshalText(text) != nil {
			return
		}
		again, _ := first.MarshalText()
		if err := second.UnmarshalText(again); err != nil || first != second {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
		st := Fold(State{Open: []Draft{first}}, &Input{})
		if len(st.Finished())+len(st.Open) != 1 {
			t.Fatalf("%+v is lost", first)
		}
	})
}
