package allocation

import (
	"time"

	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
)

// longGap is the longest time between two cycles for which we estimate what happened in between.
const longGap = 15 * time.Minute

// An assignment is the saved state of one allocation: one device that one pod or job holds.
type assignment struct {
	model.DeviceID
	Ratio float64       `json:"ratio"`
	Since time.Duration `json:"since"`
	// CountedUntil is the end of the last span.
	CountedUntil time.Duration `json:"counted"`
	// LastActive is the last time that the holder worked, or may have worked.
	LastActive time.Duration `json:"worked"`
}

func newAssignment(device model.DeviceID, ratio float64, since time.Duration) assignment {
	return assignment{DeviceID: device, Ratio: ratio, Since: since, CountedUntil: since, LastActive: since}
}

// TenantTotals sums the time of a tenant's allocations, each multiplied by its ratio, since boot.
type TenantTotals struct {
	model.Tenant
	Allocated time.Duration `json:"allocated,omitzero"`
	Idle      time.Duration `json:"idle,omitzero"`
}

// isRecent reports whether a time is known, and at most longGap ago.
func (c *cycle) isRecent(t time.Duration) bool { return t != 0 && c.At-t <= longGap }

// estimateStart returns the start of something that was absent at an earlier time and is present
// now. The midpoint is right on average. After a long gap it is now, so that the gap is not billed.
func (c *cycle) estimateStart(absentAt time.Duration) time.Duration {
	if !c.isRecent(absentAt) {
		return c.At
	}
	return absentAt + (c.At-absentAt)/2
}

// estimateEnd is like estimateStart, for something that was present and is absent now.
func (c *cycle) estimateEnd(presentAt time.Duration) time.Duration {
	if !c.isRecent(presentAt) {
		return presentAt
	}
	return presentAt + (c.At-presentAt)/2
}

// countUntilNow adds a span to an allocation that continues.
func (c *cycle) countUntilNow(holder Holder, a *assignment, activity model.Activity) {
	c.addSpan(Span{Holder: holder}, a, activity, c.At)
}

// countUntilEnd adds the last span of an allocation.
func (c *cycle) countUntilEnd(holder Holder, a *assignment, activity model.Activity, end time.Duration) {
	c.addSpan(Span{Holder: holder, Ended: true}, a, activity, end)
}

// addSpan completes a span, and adds it to the view and to its tenant's totals.
func (c *cycle) addSpan(span Span, a *assignment, activity model.Activity, until time.Duration) {
	span.Device = a.DeviceID
	span.Ratio = a.Ratio
	span.Since = a.Since
	span.From = a.CountedUntil
	span.To = max(until, a.CountedUntil)
	if activity == model.Idle {
		idleFrom := max(span.From, a.LastActive)
		span.Idle = max(span.To-idleFrom, 0)
	}
	a.CountedUntil = span.To
	c.view.Spans = append(c.view.Spans, span)

	totals := c.totalsOf(span.Tenant)
	totals.Allocated += time.Duration(float64(span.Length()) * a.Ratio)
	totals.Idle += time.Duration(float64(span.Idle) * a.Ratio)
}

// listAsCurrent adds an allocation to the view, and records whether its holder worked.
func (c *cycle) listAsCurrent(holder Holder, a *assignment, activity model.Activity) {
	if activity != model.Idle {
		a.LastActive = max(a.LastActive, c.At)
	}
	c.view.Current = append(c.view.Current, Allocation{
		Holder: holder, Device: a.DeviceID, Ratio: a.Ratio, Since: a.Since,
		Idle: max(c.At-a.LastActive, 0), IdleKnown: activity != model.CannotTell,
	})
}

func (c *cycle) totalsOf(tenant model.Tenant) *TenantTotals {
	if c.tenantIndex == nil {
		c.tenantIndex = map[model.Tenant]int{}
		for i, totals := range c.Tenants {
			c.tenantIndex[totals.Tenant] = i
		}
	}
	tenant = ledger.LimitTenants(tenant, c.tenantIndex)
	if _, ok := c.tenantIndex[tenant]; !ok {
		c.tenantIndex[tenant] = len(c.Tenants)
		c.Tenants = append(c.Tenants, TenantTotals{Tenant: tenant})
	}
	return &c.Tenants[c.tenantIndex[tenant]]
}
