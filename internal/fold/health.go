package fold

import (
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// foldKernelLog counts the Xids, and lets them and the bus explain the GPUs that are down.
func (s *State) foldKernelLog(v *View) {
	o := v.Observed
	if o.Consulted.Has(observed.FromBus) || o.Bus.Stamp != "" {
		s.Health = s.Health.WithBus(o)
	}
	s.forgetGivenAway(v)
	v.Xid = s.Xid
	if o.Consulted.Has(observed.FromKernelLog) {
		v.Xid = xid.Fold(s.Xid, o, v.Snapshot.Devices)
	}
	s.Xid = v.Xid
	s.Xid.New = nil
	if v.Snapshot.Fault == nil {
		for i := range v.Snapshot.Devices {
			dev := &v.Snapshot.Devices[i]
			dev.Fault = health.Lost(dev, o.Bus, s.Xid)
		}
	}
}

// forgetGivenAway drops the GPUs that the driver no longer counts because another driver has them.
func (s *State) forgetGivenAway(v *View) {
	givenAway := map[string]bool{}
	for i := range v.Snapshot.Devices {
		dev := &v.Snapshot.Devices[i]
		if !dev.Up() && dev.Fault.Reason == backend.Missing && s.Health.Bus.GivenAway(dev.PCIBusID) {
			givenAway[dev.UUID] = true
		}
	}
	if len(givenAway) == 0 {
		return
	}
	s.GPUs = slices.DeleteFunc(slices.Clone(s.GPUs), func(g roster.GPU) bool { return givenAway[g.UUID] })
	v.Snapshot.Devices = slices.DeleteFunc(v.Snapshot.Devices, func(dev backend.Device) bool { return givenAway[dev.UUID] })
	v.Devices = roster.Devices(v.Snapshot.Devices)
}

func (s *State) foldHealth(v *View, old *State, opt Options) {
	if !v.Observed.Consulted.Has(observed.FromBus) {
		return
	}
	s.Health, v.Health = health.Fold(s.Health, health.Input{
		Observation: v.Observed, LastCycle: old.Uptime, Driver: v.Snapshot.Fault, Devices: v.Snapshot.Devices,
		Xids: v.Xid, XidsReported: old.Xid.Next, Users: v.usersOf,
	}, opt.Health)
}

// usersOf lists the processes on a GPU, and the holders that have none.
func (v *View) usersOf(uuid string) (users []health.User) {
	for _, row := range v.Rows {
		if row.Device.GPU != uuid {
			continue
		}
		for _, p := range row.Processes {
			user := health.User{PID: p.PID, Program: p.Name, Workload: row.Workload}
			user.User = p.User
			if !slices.Contains(users, user) {
				users = append(users, user)
			}
		}
		if len(row.Processes) == 0 && row.Allocation != nil {
			users = append(users, health.User{Workload: row.Workload})
		}
	}
	return users
}
