package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"gpu-textfile-collector/internal/report/usage"
)

// The words and figures of an overview's first screen.

func (o *overviewReport) title() string {
	names := slices.Collect(maps.Keys(o.hosts))
	switch len(names) {
	case 0:
		return "GPU usage"
	case 1:
		return "GPU usage on " + names[0]
	default:
		return "GPU usage on " + count(len(names), "host")
	}
}

// filterPhrase names the filters, as in "only account physics".
func (o *overviewReport) filterPhrase() string {
	var filters []string
	add := func(name string, patterns ...string) {
		if joined := strings.Join(patterns, " or "); joined != "" {
			filters = append(filters, name+" "+joined)
		}
	}
	add("host", o.Hosts...)
	add("account", o.Accounts...)
	add("namespace", o.Namespaces...)
	add("user", o.Users...)
	add("workload", o.Workload)
	if filters == nil {
		return ""
	}
	return "only " + strings.Join(filters, ", ")
}

func (o *overviewReport) sentence(s split, faults *faultTable) string {
	sentence := billedSentence(s)
	if s.hasCapacity {
		sentence = capacitySentence(s, len(o.gpus))
	}
	if faults != nil && faults.Count > 0 {
		sentence += fmt.Sprintf("; %s had faults", count(faults.Count, "card"))
	}
	return sentence + "."
}

func capacitySentence(s split, gpus int) string {
	subject := "The GPU was "
	if gpus > 1 {
		subject = "The " + count(gpus, "GPU") + " were "
	}
	clauses := []string{"in use for " + s.share(used) + " of the time"}
	for _, p := range []part{idle, free, unfit, unobserved} {
		const worthMentioning = 0.01
		if s.seconds[p] >= worthMentioning*s.whole {
			clauses = append(clauses, strings.ToLower(parts[p].Label)+" for "+s.share(p))
		}
	}
	return subject + english.WordSeries(clauses, "and")
}

func billedSentence(s split) string {
	sentence := fmt.Sprintf("These workloads took %s GPU hours", rounded(s.whole/secondsPerHour))
	if s.seconds[idle] > 0 {
		sentence += fmt.Sprintf(", and left %s of them idle", s.share(idle))
	}
	return sentence
}

func timeFigures(total *usage.Sums, s split) []figure {
	ofWhole := " of all " + rounded(s.whole/secondsPerHour)
	usedTime := hoursFigure("used_hours", "Used", s.seconds[used], s.share(used)+ofWhole)
	return slices.Concat([]figure{usedTime}, idleFigures(total, s.share(idle)+ofWhole), []figure{utilizationFigure(total)})
}
