package health

import (
	"fmt"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

const (
	recurringFaults = 3
	recurringWindow = 30 * 24 * time.Hour
	maxPastFaults   = 1024
	// flapTime is how soon a GPU that is down again, without a new Xid, still has the same fault.
	flapTime = 10 * time.Minute
)

// A PastFault is one critical hardware fault of a card.
type PastFault struct {
	UUID string `json:"uuid"`
	// At is in seconds since 1970.
	At           int64 `json:"at"`
	Acknowledged bool  `json:"acknowledged,omitzero"`
}

// recurringRules come last, since they count what the others have found.
func recurringRules() []rule {
	return []rule{{name: "recurring", severity: Warning, gpu: findRecurring, accept: acceptPastFaults}}
}

// isCardFault reports whether a problem is the card's own. A timeout may be the host's, a GPU that
// leaves the count may be on its way to a VM, and a lost link may be the peer's fault.
func isCardFault(p Problem) bool {
	broken := p.Reason == backend.Lost || p.Reason == backend.ResetRequired
	return p.Name == Xid || p.Name == uncorrectedECC || (p.Name == GPUDown && broken)
}

func findRecurring(j *judge, g *gpu) finding {
	uuid := j.cardOf(g.Subject).UUID
	if uuid == "" {
		return finding{}
	}
	age := func(f PastFault) time.Duration { return j.Date.Sub(time.Unix(f.At, 0)).Abs() }
	j.Memory.PastFaults = slices.DeleteFunc(j.Memory.PastFaults, func(f PastFault) bool { return age(f) > recurringWindow })
	own := slices.DeleteFunc(slices.Clone(j.Memory.PastFaults), func(f PastFault) bool { return f.UUID != uuid })

	flapping := len(own) > 0 && age(own[len(own)-1]) < flapTime && len(j.graveXids(g.Subject)) == 0
	if j.startsFault(g) && !flapping && len(j.Memory.PastFaults) < maxPastFaults {
		fault := PastFault{UUID: uuid, At: j.Date.Unix()}
		own = append(own, fault)
		j.Memory.PastFaults = append(j.Memory.PastFaults, fault)
	}
	if len(own) < recurringFaults || own[len(own)-1].Acknowledged {
		return finding{}
	}
	return found(Replace, "the card keeps failing", "give the vendor the output of `gpu-textfile-collector events --no-users --gpu="+uuid+"`").
		withDetail(fmt.Sprintf("the card has had %d separate hardware faults in 30 days", len(own))).fromHistory()
}

// startsFault reports whether the card has a fault now, and had none in the cycle before.
func (j *judge) startsFault(g *gpu) bool {
	hadFault := slices.ContainsFunc(j.Memory.Open, func(o Open) bool {
		return o.Subject.key() == g.key() && (isCardFault(o.Problem) || (o.Name == GPUDown && o.Action != Inspect))
	})
	hasFault := slices.ContainsFunc(j.Problems, func(p Problem) bool { return p.Subject == g.Subject && isCardFault(p) })
	return hasFault && !hadFault
}

// acceptPastFaults keeps them, so that the card's next fault raises the problem again.
func acceptPastFaults(j *judge, s Subject) {
	for i := range j.Memory.PastFaults {
		if j.Memory.PastFaults[i].UUID == j.cardOf(s).UUID {
			j.Memory.PastFaults[i].Acknowledged = true
		}
	}
}
