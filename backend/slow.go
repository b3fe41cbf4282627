package backend

import "time"

// SlowPeriod is how often the slow readings are taken, unless a field has a longer Period.
const SlowPeriod = 5 * time.Minute

// SlowReadings are what one GPU said in an earlier cycle, of things that seldom or never change.
// Whatever is empty here is asked of the driver.
type SlowReadings struct {
	// Driver is the version of the driver that gave them.
	Driver    string    `json:"driver"`
	Name      string    `json:"name,omitzero"`
	PCIBusID  string    `json:"pci_bus_id,omitzero"`
	Serial    string    `json:"serial,omitzero"`
	VBIOS     string    `json:"vbios,omitzero"`
	Inventory Inventory `json:"inventory,omitzero"`
	Readings  Readings  `json:"readings,omitzero"`
}

// SlowReadings returns those of a GPU. They are empty if another driver version gave them.
func (r *Request) SlowReadings(uuid, driverVersion string) SlowReadings {
	slow := r.Slow[uuid]
	if driverVersion == "" || slow.Driver != driverVersion {
		return SlowReadings{}
	}
	return slow
}

// Reuse copies the slow readings that the request needs into a device that is about to be read.
func (d *Device) Reuse(req *Request, slow SlowReadings) {
	for f := range NumFields {
		if d.Lacks(req, f) {
			d.Readings[f] = slow.Readings[f]
		}
		if d.Lacks(req, f) && req.SkipHourly && f.Period() > SlowPeriod {
			d.Readings[f].Status = Pending
		}
	}
	if req.Need.Any(NeedDevice) {
		d.Serial = slow.Serial
		d.VBIOS = slow.VBIOS
	}
	if req.Need.Any(NeedInventory) {
		d.Inventory = slow.Inventory
	}
}
