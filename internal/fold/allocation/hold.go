package allocation

import (
	"time"

	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
)

// longGap is a time between two looks beyond which nothing is assumed about what lay between.
const longGap = 15 * time.Minute

// A hold is one holder's claim on one device.
type hold struct {
	model.DeviceID
	Ratio float64       `json:"ratio"`
	Since time.Duration `json:"since"`
	// Counted is the end of the last span.
	Counted time.Duration `json:"counted"`
	// Worked is the last time that the holder worked, or may have.
	Worked time.Duration `json:"worked"`
}

func newHold(device model.DeviceID, ratio float64, since time.Duration) hold {
	return hold{DeviceID: device, Ratio: ratio, Since: since, Counted: since, Worked: since}
}

// TenantTotals has the time of a tenant's allocations, each times its ratio. It stays until reboot.
type TenantTotals struct {
	model.Tenant
	Allocated time.Duration `json:"allocated,omitzero"`
	Idle      time.Duration `json:"idle,omitzero"`
}

// between guesses when something happened that was not so at the last look, and is now. The
// middle is right on average. After a long gap the guess is the end that bills nothing.
func (c *cycle) between(last, otherwise time.Duration) time.Duration {
	if last == 0 || c.At-last > longGap {
		return otherwise
	}
	return last + (c.At-last)/2
}

// keep counts a hold up to now, and shows it.
func (c *cycle) keep(who Holder, h *hold, did model.Activity) {
	c.count(who, h, did, c.At, false)
	c.show(who, h, did)
}

// count adds the span up to a time.
func (c *cycle) count(who Holder, h *hold, did model.Activity, to time.Duration, ended bool) {
	span := Span{Holder: who, Device: h.DeviceID, Ratio: h.Ratio, Since: h.Since, Ended: ended}
	span.Interval = model.Interval{From: h.Counted, To: max(to, h.Counted)}
	if did == model.Idle {
		span.Idle = max(span.To-max(span.From, h.Worked), 0)
	}
	h.Counted = span.To
	c.view.Spans = append(c.view.Spans, span)

	t := c.tenant(who.Tenant)
	t.Allocated += time.Duration(float64(span.To-span.From) * h.Ratio)
	t.Idle += time.Duration(float64(span.Idle) * h.Ratio)
}

// show lists a hold as current, and notes whether its holder worked.
func (c *cycle) show(who Holder, h *hold, did model.Activity) {
	if did != model.Idle {
		h.Worked = max(h.Worked, c.At)
	}
	c.view.Current = append(c.view.Current, Allocation{
		Holder: who, Device: h.DeviceID, Ratio: h.Ratio, Since: h.Since,
		Idle: max(c.At-h.Worked, 0), IdleKnown: did != model.CannotTell,
	})
}

func (c *cycle) tenant(tenant model.Tenant) *TenantTotals {
	if c.tenants == nil {
		c.tenants = map[model.Tenant]int{}
		for i, t := range c.Tenants {
			c.tenants[t.Tenant] = i
		}
	}
	tenant = ledger.LimitTenants(tenant, c.tenants)
	if _, ok := c.tenants[tenant]; !ok {
		c.tenants[tenant] = len(c.Tenants)
		c.Tenants = append(c.Tenants, TenantTotals{Tenant: tenant})
	}
	return &c.Tenants[c.tenants[tenant]]
}
