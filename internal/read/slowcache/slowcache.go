// Package slowcache keeps each GPU's slow readings from one cycle to the next, so that the driver
// is not asked for constants every few seconds.
package slowcache

import (
	"maps"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// A Cache holds an entry for each GPU that was up in the last cycle, by UUID. Its methods never
// change it.
type Cache map[string]Entry

// An Entry is one GPU's slow readings. Times are on the boot clock.
type Entry struct {
	backend.SlowReadings
	// Since is when all of them were read together. Each field is due again whenever one more
	// of its periods has passed since then.
	Since time.Duration `json:"since_ns"`
	// LastCycle is the time of the cycle that stored the entry.
	LastCycle time.Duration `json:"last_cycle_ns"`
}

// WithoutXids drops the readings of the GPUs that have logged an Xid, which may have changed their
// flags. It keeps the hourly ones, or a program that keeps faulting would have the flash read in every cycle.
func (c Cache) WithoutXids(xids []observed.Xid) Cache {
	rest := maps.Clone(c)
	for _, xid := range xids {
		slot, _, _ := strings.Cut(xid.Address, ".") // the log leaves out the PCI function
		for uuid, e := range rest {
			if strings.HasPrefix(e.PCIBusID, slot) {
				e.SlowReadings = hourlyOnly(e.SlowReadings)
				rest[uuid] = e
			}
		}
	}
	return rest
}

func isHourly(f backend.Field) bool { return f.Period() > backend.SlowPeriod }

func hourlyOnly(slow backend.SlowReadings) backend.SlowReadings {
	kept := backend.SlowReadings{Driver: slow.Driver}
	for f := range backend.NumFields {
		if isHourly(f) {
			kept.Readings[f] = slow.Readings[f]
		}
	}
	return kept
}

// Reusable returns the readings that are not due. Those with a period up to refresh count as due.
func (c Cache) Reusable(now, refresh time.Duration) map[string]backend.SlowReadings {
	reusable := make(map[string]backend.SlowReadings, len(c))
	for uuid, e := range c {
		due := func(period time.Duration) bool {
			return period <= refresh || (now-e.Since)/period != (e.LastCycle-e.Since)/period
		}
		slow := e.SlowReadings
		if due(backend.SlowPeriod) {
			slow = backend.SlowReadings{Driver: e.Driver, Readings: e.Readings}
		}
		for f := range backend.NumFields {
			if due(f.Period()) {
				slow.Readings[f] = backend.Reading{}
			}
		}
		reusable[uuid] = slow
	}
	return reusable
}

// Next returns the cache after a cycle that began at now.
func (c Cache) Next(s *backend.Snapshot, now time.Duration) Cache {
	next := Cache{}
	for i := range s.Devices {
		dev := &s.Devices[i]
		if !dev.Up() || dev.Asleep {
			continue
		}
		e := Entry{SlowReadings: slowReadingsOf(dev, s.Driver.Version), Since: now, LastCycle: now}
		if old, ok := c[dev.UUID]; ok && old.Driver == e.Driver {
			e.Since = old.Since
		}
		next[dev.UUID] = e
	}
	return next
}

// slowReadingsOf leaves out the readings that failed, so that the next cycle tries them again.
// An hourly reading costs too much for that.
func slowReadingsOf(dev *backend.Device, driverVersion string) backend.SlowReadings {
	slow := backend.SlowReadings{
		Driver:    driverVersion,
		Name:      dev.Name,
		PCIBusID:  dev.PCIBusID,
		Serial:    dev.Serial,
		VBIOS:     dev.VBIOS,
		Inventory: dev.Inventory,
	}
	for f := range backend.NumFields {
		retry := dev.Readings[f].Status == backend.Failed && !isHourly(f)
		if f.Period() > 0 && !retry {
			slow.Readings[f] = dev.Readings[f]
		}
	}
	return slow
}
