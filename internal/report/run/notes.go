package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Notes says where the figures are a share, or incomplete. The texts are not escaped.
func (r *Report) Notes() []string {
	switch {
	case r.readings == 0:
		return []string{"Nothing was measured, because the driver did not answer in time."}
	case r.driver.count == r.readings:
		return []string{fmt.Sprintf("Nothing was measured, because the driver is down: %s.", r.driver.cause)}
	}

	var notes []string
	if !r.sawCommand() {
		notes = append(notes, r.whyNotSeen())
	}
	gpus := slices.SortedFunc(maps.Values(r.gpus), func(a, b *gpu) int { return cmp.Or(a.index-b.index, strings.Compare(a.name, b.name)) })
	notes = append(notes, sharing(gpus)...)
	for _, g := range gpus {
		// A card that the command is known not to have used is no concern of its user.
		mayHaveUsed := g.used || !r.sawCommand()
		if g.unread.count > 0 && mayHaveUsed {
			notes = append(notes, r.incomplete(g.name, g.unread))
		}
	}
	if r.driver.count > 0 {
		notes = append(notes, r.incomplete("The driver", r.driver))
	}
	if r.Unanswered {
		notes = append(notes, "The driver did not answer the last reading in time, so the end of the run is missing.")
	}
	return append(notes, r.bill.UnusedPrices()...)
}

func (r *Report) whyNotSeen() string {
	why := "No process of the command was seen on a GPU. Work that starts and ends between two readings is missed, " +
		"and so is work that a service such as Docker or Slurm starts for the command."
	if r.hiddenProcesses {
		why += " The driver lists processes that are not visible from here: if this is a container, start it with --pid=host."
	}
	return why
}

func sharing(gpus []*gpu) []string {
	var names []string
	for _, g := range gpus {
		if g.shared {
			names = append(names, g.name)
		}
	}
	if names == nil {
		return nil
	}
	subject := names[0] + " was"
	if len(names) > 1 {
		subject = strings.Join(names, ", ") + " were"
	}
	return []string{subject + " shared with other work, which may have slowed the command. Its time and energy there are its share, and the energy is an estimate."}
}

func (r *Report) incomplete(subject string, f failures) string {
	return fmt.Sprintf("%s failed in %d of %d readings, so the figures may be incomplete: %s.", subject, f.count, r.readings, f.cause)
}
