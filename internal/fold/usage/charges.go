package usage

import (
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/observed"
)

// The ledger charges each user's processes by themselves. These rules keep anyone from paying
// twice for the same time on a device.

// joinCharges makes one charge of those of a job or pod whose processes run as several users.
func joinCharges(charges []ledger.Charge) []ledger.Charge {
	type subject struct {
		Owner
		gpu, instance string
	}
	add := func(sum *backend.Reading, part backend.Reading) {
		if sum.Value += part.Value; !part.OK() {
			*sum = part
		}
	}
	joined, at := make([]ledger.Charge, 0, len(charges)), make(map[subject]int, len(charges))
	for _, c := range charges {
		if c.Waiting {
			continue
		}
		s := subject{charged(&c.WorkloadKey).workload(), c.GPU, c.Instance}
		i, seen := at[s]
		if !seen {
			at[s], joined = len(joined), append(joined, c)
			continue
		}
		sum := &joined[i]
		sum.From, sum.To, sum.Time = min(sum.From, c.From), max(sum.To, c.To), max(sum.Time, c.Time)
		sum.Energy, sum.Apportioned = sum.Energy+c.Energy, sum.Apportioned+c.Apportioned
		add(&sum.Utilization, c.Utilization)
		add(&sum.Memory, c.Memory)
	}
	return joined
}

// dropOwnersTime leaves only its energy to a login on a device that the same user's job holds.
func dropOwnersTime(charges []ledger.Charge, spans []allocation.Span) {
	for i := range charges {
		c := &charges[i]
		if c.Kind == observed.KindUser && slices.ContainsFunc(spans, func(s allocation.Span) bool {
			return s.User == c.User && s.Device.GPU == c.GPU && (s.Device.Instance == "" || s.Device.Instance == c.Instance) && s.To > s.From
		}) {
			c.Time = 0
		}
	}
}
