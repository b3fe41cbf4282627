package state

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/model"
)

// Format 2 differs from format 1 in four ways: the keys that name a workload, pods and usage
// records as objects in place of CSV, and the time that is not billed yet.

type object = map[string]any

var errDamagedRow = errors.New("a row of format 1 is damaged")

// fromVersion1 returns a state of format 1 in format 2.
func fromVersion1(data []byte) ([]byte, error) {
	var state object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // nanoseconds have more digits than a float
	if decoder.Decode(&state) != nil {
		return nil, errors.New("JSON has an unexpected layout")
	}
	state["version"] = 2
	for _, w := range objectsIn(objectIn(state, "ledger"), "workloads") {
		w["workload_kind"] = w["kind"]
		w["workload"] = w["name"]
	}
	// Everything up to the last cycle has been billed.
	unbilled := object{}
	for _, gpu := range objectsIn(state, "gpus") {
		unbilled[fmt.Sprint(gpu["uuid"])] = []any{}
	}
	state["accounting"] = object{"unbilled": unbilled}

	records := objectIn(state, "usage")
	err := errors.Join(migratePods(objectIn(state, "allocations")), migrateDrafts(records, "open"), migrateDrafts(records, "closed"))
	if err != nil {
		return nil, err
	}
	return json.Marshal(state)
}

// objectIn is nil if there is no such object.
func objectIn(parent object, key string) object {
	child, _ := parent[key].(object)
	return child
}

func objectsIn(parent object, key string) (objects []object) {
	list, _ := parent[key].([]any)
	for _, item := range list {
		if o, ok := item.(object); ok {
			objects = append(objects, o)
		}
	}
	return objects
}

// migratePods reads rows of UID, name, namespace, container, ratio, device, and how long before
// the last cycle the allocation began, was counted up to, and was last worked on.
func migratePods(allocations object) error {
	table := objectIn(allocations, "pods")
	if table == nil {
		return nil
	}
	text, _ := table["rows"].(string)
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = 9
	rows, err := reader.ReadAll()
	if err != nil {
		return errDamagedRow
	}
	var n numbers
	lastCycle := n.parse(fmt.Sprint(allocations["at"]))
	devices := objectsIn(table, "devices")
	var pods []object
	for _, row := range rows {
		device := n.parse(row[5])
		if device < 0 || device >= int64(len(devices)) {
			return errDamagedRow
		}
		pod := object{
			"uid": row[0], "name": row[1], "namespace": row[2], "container": row[3], "ratio": json.Number(row[4]),
			"since": lastCycle - n.parse(row[6]), "counted": lastCycle - n.parse(row[7]), "worked": lastCycle - n.parse(row[8]),
		}
		maps.Copy(pod, devices[device])
		pods = append(pods, pod)
	}
	allocations["pods"] = pods
	return n.err
}

func migrateDrafts(records object, key string) error {
	list, _ := records[key].([]any)
	for i, item := range list {
		text, _ := item.(string)
		draft, err := parseDraft(splitDraft(text))
		if err != nil {
			return err
		}
		list[i] = draft
	}
	return nil
}

// splitDraft splits at commas. A name that has one is quoted as in Go.
func splitDraft(text string) (fields []string) {
	for more := true; more; {
		var quoted, plain string
		if strings.HasPrefix(text, `"`) {
			quoted, _ = strconv.QuotedPrefix(text) // if it is not closed, it is a plain name
		}
		plain, text, more = strings.Cut(text[len(quoted):], ",")
		name, _ := strconv.Unquote(quoted)
		fields = append(fields, name+plain)
	}
	return fields
}

func parseDraft(f []string) (usage.Draft, error) {
	if len(f) < 22 {
		return usage.Draft{}, errDamagedRow
	}
	var n numbers
	d := usage.Draft{
		Number:    uint64(n.parse(f[0])),
		Device:    int(n.parse(f[1])),
		ChangedAt: time.Duration(n.parse(f[2])) * time.Second,
		Ended:     f[3] == "1",
		Start:     n.parse(f[4]),
		End:       n.parse(f[5]),
		Workload:  model.Workload{Kind: f[6], Name: f[7], Tenant: model.Tenant{Namespace: f[8], User: f[9], Account: f[10]}},
	}
	set := func(c model.Column, field string, perUnit float64) {
		if value := n.parse(field); value != 0 {
			d.Amounts.Set(c, float64(value)/perUnit)
		}
	}
	set(model.AllocatedSeconds, f[11], 1e9)
	set(model.IdleSeconds, f[12], 1e9)
	set(model.GPUSeconds, f[13], 1e9)
	set(model.SampledSeconds, f[14], 1e9)
	set(model.Utilization, f[15], 1e9)
	if metered := f[16] == "1"; metered {
		d.Amounts.Set(model.EnergyJoules, 0)
	}
	set(model.EnergyJoules, f[17], 1e3)
	set(model.ApportionedJoules, f[18], 1e3)
	set(model.HeldJoules, f[19], 1e3)
	set(model.MemoryPeak, f[20], 1)
	set(model.Xids, f[21], 1)
	d.Amounts.BillAsBefore()
	return d, n.err
}

// numbers parses integers, and keeps an error for the end.
type numbers struct{ err error }

func (n *numbers) parse(text string) int64 {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		n.err = errDamagedRow
	}
	return value
}
