package page

import (
	"cmp"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

// maxRanked is how many lines a ranking has before the one for all others.
const maxRanked = 8

// A ranking lists who has the most of a column.
type ranking struct {
	Title, NameTitle string
	Legend           []legendEntry
	Titles           []string
	Lines            []rankLine
}

type rankLine struct {
	Name, Detail string
	// Used and Idle are the lengths of its bar, from 0 to 1.
	Used, Idle float64
	Cells      []string
}

// A party is a user, a team or a workload, with its sums.
type party struct {
	name, detail string
	*usage.Sums
}

// A ranker makes the rankings of one page, which all have the same columns.
type ranker struct{ columns []rankColumn }

type rankColumn struct {
	title string
	text  func(*usage.Sums) string
}

func usageColumn(title string, c model.Column) rankColumn {
	return rankColumn{title, func(s *usage.Sums) string { return s.Text(c) }}
}

func newRanker(q *usage.Query, total *usage.Sums) ranker {
	work := usageColumn("Idle hours", model.IdleSeconds)
	if !total.IdleKnown() {
		work = usageColumn("Utilization", model.Utilization)
	}
	spent := usageColumn("kWh", model.EnergyJoules)
	if q.Priced {
		spent = rankColumn{"Cost", q.CostText}
	}
	return ranker{[]rankColumn{usageColumn("GPU hours", model.BilledSeconds), work, spent}}
}

// rankings leaves out those that have nothing to tell.
func (o *overviewReport) rankings(total *usage.Sums) []*ranking {
	rank := newRanker(o.Query, total).rank
	rows := o.bill.Rows()
	owners := partiesOf(rows, ownerName)
	teams := partiesOf(rows, func(r *usage.Row) (string, string) { return teamOf(r), "" })
	hasAccounts := slices.ContainsFunc(rows, func(r *usage.Row) bool { return r.Name(usage.Account) != "" })

	var rankings []*ranking
	if len(owners) > 1 || o.detail == nil {
		rankings = append(rankings, rank("Who used the most", "User or namespace", owners, model.BilledSeconds))
	}
	rankings = append(rankings, rank("Who wasted the most", "User or namespace", owners, model.IdleSeconds))
	if hasAccounts && len(teams) > 1 {
		rankings = append(rankings, rank("The largest accounts", "Account or namespace", teams, model.BilledSeconds))
	}
	if o.detail != nil {
		workloads := partiesOf(o.detail.workloads.Rows(), workloadName)
		rankings = append(rankings, rank("The largest workloads", "Workload", workloads, model.BilledSeconds))
	}
	return slices.DeleteFunc(rankings, func(r *ranking) bool { return len(r.Lines) == 0 })
}

func teamOf(r *usage.Row) string { return cmp.Or(r.Name(usage.Namespace), r.Name(usage.Account)) }

// ownerName takes the namespace for a pod, whose user is mostly root.
func ownerName(r *usage.Row) (name, detail string) {
	if namespace := r.Name(usage.Namespace); namespace != "" {
		return namespace, "namespace"
	}
	return r.Name(usage.User), r.Name(usage.Account)
}

func workloadName(r *usage.Row) (name, detail string) {
	details := slices.DeleteFunc([]string{r.Name(usage.Kind), r.Name(usage.User), r.Name(usage.Cluster)}, func(s string) bool { return s == "" })
	return r.ShownName(usage.Workload), strings.Join(details, " · ")
}

// partiesOf adds up the rows with the same names. It leaves out the GPUs' own rows, which have no billed time.
func partiesOf(rows []*usage.Row, describe func(*usage.Row) (name, detail string)) (parties []party) {
	sumsOf := map[party]*usage.Sums{}
	for _, row := range rows {
		if row.Get(model.BilledSeconds) == 0 {
			continue
		}
		name, detail := describe(row)
		id := party{name: cmp.Or(name, "(none)"), detail: detail}
		if sumsOf[id] == nil {
			sumsOf[id] = &usage.Sums{}
			parties = append(parties, party{id.name, id.detail, sumsOf[id]})
		}
		sumsOf[id].Merge(&row.Sums)
	}
	return parties
}

func (k ranker) rank(title, nameTitle string, parties []party, by model.Column) *ranking {
	parties = slices.DeleteFunc(slices.Clone(parties), func(p party) bool { return p.Get(by) == 0 })
	slices.SortStableFunc(parties, func(a, b party) int { return cmp.Compare(b.Get(by), a.Get(by)) })
	var others []party
	if len(parties) > maxRanked+1 {
		others = parties[maxRanked:]
		parties = parties[:maxRanked]
	}

	r := &ranking{Title: title, NameTitle: nameTitle, Legend: parts[used : idle+1]}
	if by == model.IdleSeconds {
		r.Legend = parts[idle : idle+1]
	}
	for _, column := range k.columns {
		r.Titles = append(r.Titles, column.title)
	}
	var longest float64
	for _, p := range parties {
		longest = max(longest, p.Get(by))
	}
	for _, p := range parties {
		s := splitBilled(p.Sums)
		line := rankLine{Name: p.name, Detail: p.detail, Idle: s.seconds[idle] / longest, Cells: k.cells(p.Sums)}
		if by != model.IdleSeconds {
			line.Used = s.seconds[used] / longest
		}
		r.Lines = append(r.Lines, line)
	}
	if others != nil {
		var rest usage.Sums
		for _, p := range others {
			rest.Merge(p.Sums)
		}
		r.Lines = append(r.Lines, rankLine{Detail: count(len(others), "other"), Cells: k.cells(&rest)})
	}
	return r
}

func (k ranker) cells(s *usage.Sums) (cells []string) {
	for _, column := range k.columns {
		cells = append(cells, withCommas(column.text(s)))
	}
	return cells
}
