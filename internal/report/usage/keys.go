package usage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"gpu-textfile-collector/internal/report/selection"
)

// A Key is one of the names that a row can have: the key of a record's label, or a unit of time.
type Key string

// The keys that this package refers to.
const (
	Kind       Key = "workload_kind"
	Namespace  Key = "namespace"
	Workload   Key = "workload"
	User       Key = "user"
	Account    Key = "account"
	Cluster    Key = "cluster"
	Partition  Key = "partition"
	Host       Key = "host"
	Minor      Key = "minor"
	GPU        Key = "gpu"
	Instance   Key = "gpu_instance"
	Model      Key = "model"
	Index      Key = "index"
	PCIBusID   Key = "pci_bus_id"
	MIGProfile Key = "mig_profile"

	Hour  Key = "hour"
	Day   Key = "day"
	Month Key = "month"
)

// A grouping is a value of --by.
type grouping struct {
	name string
	keys []Key
}

var (
	workloadKeys = []Key{Kind, Namespace, Workload}

	groupings = []grouping{
		{"workload", workloadKeys}, {"kind", []Key{Kind}}, {"user", []Key{User}}, {"account", []Key{Account}},
		{"namespace", []Key{Namespace}}, {"cluster", []Key{Cluster}}, {"partition", []Key{Partition}},
		{"host", []Key{Host}}, {"gpu", []Key{GPU}}, {"model", []Key{Model}},
		{"hour", []Key{Hour}}, {"day", []Key{Day}}, {"month", []Key{Month}},
	}

	// summaryKeys make a row for each device of a workload.
	summaryKeys = []Key{Kind, Namespace, Workload, User, Account, Host, Minor, GPU, Instance, Model}
)

// detailsOf returns the keys that only describe a row with these keys. Older records lack some of
// them, and must not get a row of their own for that.
func detailsOf(keys []Key) []Key {
	switch {
	case slices.Equal(keys, summaryKeys):
		return []Key{Partition, Index, PCIBusID, MIGProfile}
	case slices.Contains(keys, GPU):
		return []Key{Host, Index, PCIBusID}
	default:
		return nil
	}
}

// Groupings lists the values of --by.
func Groupings() string {
	var names []string
	for _, g := range groupings {
		names = append(names, g.name)
	}
	return strings.Join(names, ", ")
}

func parseBy(typed string) (keys []Key, err error) {
	isSeparator := func(c rune) bool { return c == ',' || unicode.IsSpace(c) }
	for _, name := range strings.FieldsFunc(strings.ToLower(typed), isSeparator) {
		at := slices.IndexFunc(groupings, func(g grouping) bool { return g.name == strings.TrimSuffix(name, "s") })
		if at < 0 {
			return nil, fmt.Errorf("unknown key %.60q; valid: %s", name, Groupings())
		}
		for _, key := range groupings[at].keys {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	if keys == nil {
		return nil, errors.New("name at least one key, such as user")
	}
	return keys, nil
}

// title heads the key's column in a table.
func (k Key) title() string {
	return strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(string(k), "workload_"), "_", " "))
}

func (k Key) isTime() bool { return k == Hour || k == Day || k == Month }

// namesWorkloads is false for the keys of a device or a time.
func (k Key) namesWorkloads() bool {
	return slices.Contains([]Key{Kind, Namespace, Workload, User, Account, Cluster, Partition}, k)
}

// A timeSlot is one local hour, day or month. Its bounds are in milliseconds since 1970.
type timeSlot struct {
	name       string
	start, end int64
}

// Bounds returns the hour, day or month that contains a moment, in that moment's time zone.
func (k Key) Bounds(at time.Time) (start, end time.Time) {
	slot := k.slotAt(at)
	return time.UnixMilli(slot.start).In(at.Location()), time.UnixMilli(slot.end).In(at.Location())
}

// slotAt returns the slot of a time key that contains a moment.
func (k Key) slotAt(at time.Time) timeSlot {
	year, month, day := at.Date()
	midnight := func(month time.Month, day int) int64 {
		return selection.Midnight(year, month, day, at.Location()).UnixMilli()
	}
	switch k {
	case Month:
		return timeSlot{at.Format("2006-01"), midnight(month, 1), midnight(month+1, 1)}
	case Day:
		return timeSlot{at.Format(time.DateOnly), midnight(month, day), max(midnight(month, day+1), at.UnixMilli()+1)}
	}

	_, offset := at.Zone()
	shift := time.Duration(offset) * time.Second
	start := at.Add(shift).Truncate(time.Hour).Add(-shift)
	name := at.Format("2006-01-02 15:00")
	repeated := start.Add(-time.Hour).Hour() == at.Hour() || start.Add(time.Hour).Hour() == at.Hour()
	if repeated {
		name += at.Format("-07:00") // the end of daylight saving time
	}
	return timeSlot{name, start.UnixMilli(), start.Add(time.Hour).UnixMilli()}
}
