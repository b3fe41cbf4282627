package allocation

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/roster"
)

// A podTable is the pods' holds as they are saved. A timer run loads it every time, and 1,000
// pods load four times as fast from CSV as from JSON objects.
type podTable struct {
	Devices []roster.DeviceID `json:"devices,omitzero"`
	// Rows has UID, name, namespace, container, ratio, position in Devices, and how many
	// nanoseconds before the cycle Since, Counted and Worked were.
	Rows string `json:"rows,omitzero"`
}

func packPods(pods []pod, now time.Duration) (t podTable) {
	if len(pods) == 0 {
		return t
	}
	var rows strings.Builder
	rows.Grow(100 * len(pods))
	w := csv.NewWriter(&rows)
	ago := func(then time.Duration) string { return strconv.FormatInt(int64(now-then), 10) }
	for i := range pods {
		p := &pods[i]
		device := slices.Index(t.Devices, p.DeviceID)
		if device < 0 {
			device, t.Devices = len(t.Devices), append(t.Devices, p.DeviceID)
		}
		_ = w.Write([]string{ // a strings.Builder does not fail
			p.UID, p.Name, p.Namespace, p.Container, strconv.FormatFloat(p.Ratio, 'g', -1, 64), strconv.Itoa(device),
			ago(p.Since), ago(p.Counted), ago(p.Worked),
		})
	}
	w.Flush()
	t.Rows = rows.String()
	return t
}

// unpack stops at a damaged row. The pods from there on begin again.
func (t podTable) unpack(now time.Duration) []pod {
	if t.Rows == "" {
		return nil
	}
	pods := make([]pod, 0, strings.Count(t.Rows, "\n"))
	r := csv.NewReader(strings.NewReader(t.Rows))
	r.FieldsPerRecord, r.ReuseRecord = 9, true
	for {
		row, err := r.Read()
		if err != nil {
			return pods
		}
		ratio, err := strconv.ParseFloat(row[4], 64)
		whole := err == nil && ratio >= 0 && ratio <= 1
		var numbers [4]time.Duration
		for i := range numbers {
			n, err := strconv.ParseInt(row[5+i], 10, 64)
			numbers[i], whole = time.Duration(n), whole && err == nil
		}
		if !whole || numbers[0] < 0 || int(numbers[0]) >= len(t.Devices) {
			return pods
		}
		pods = append(pods, pod{UID: row[0], Name: row[1], Namespace: row[2], Container: row[3], hold: hold{
			DeviceID: t.Devices[numbers[0]], Ratio: ratio, Since: now - numbers[1], Counted: now - numbers[2], Worked: now - numbers[3],
		}})
	}
}
