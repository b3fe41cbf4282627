package sample

import (
	"reflect"
	"testing"
	"time"

	"gpu-textfile-collector/internal/model"
)

func twoWeeks() *History {
	host := Server(1, 4, 2)
	host.Unlucky = true
	host.Queues[1].Kind = model.KindPod
	host.Queues[1].Cards = host.Queues[1].Cards[:1]
	host.Queues[1].Cards[0].MIG = []string{"1", "2", "3"}
	from := time.Date(2026, 11, 2, 9, 20, 0, 0, time.UTC)
	return host.History(from, from.AddDate(0, 0, 14))
}

func TestHistoryIsRepeatable(t *testing.T) {
	first := twoWeeks()
	if !reflect.DeepEqual(first, twoWeeks()) {
		t.Error("the same arguments gave two histories")
	}
}

func TestHistoryBillsNoMoreThanTheCapacity(t *testing.T) {
	type gpuHour struct {
		gpu  string
		hour int64
	}
	hours := map[gpuHour]*model.Amounts{}
	for _, r := range twoWeeks().Records {
		key := gpuHour{r.Device.GPU, r.Start / time.Hour.Milliseconds()}
		if hours[key] == nil {
			hours[key] = &model.Amounts{}
		}
		hours[key].Add(&r.Amounts)
	}
	if want := 3 * (14*24 + 1); len(hours) != want {
		t.Fatalf("%d GPU hours have records, want %d", len(hours), want)
	}
	for key, sum := range hours {
		billed := sum.Get(model.BilledSeconds)
		capacity := sum.Get(model.CapacitySeconds)
		if billed > capacity+0.01 {
			t.Fatalf("%v: %v s are billed, of %v", key, billed, capacity)
		}
	}
}

func TestUnluckyHostHasEveryIncident(t *testing.T) {
	history := twoWeeks()
	var total model.Amounts
	for _, r := range history.Records {
		total.Add(&r.Amounts)
	}
	for _, c := range []model.Column{model.IdleSeconds, model.ThrottledSeconds, model.StalledSeconds, model.UnfitSeconds, model.Xids} {
		if total.Get(c) == 0 {
			t.Errorf("%s is 0", model.Columns[c].Key)
		}
	}
	if len(history.Events) == 0 {
		t.Error("there is no event")
	}
}
