//go:build e2e

package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// A panel that is a collapsed row holds others.
type panel struct {
	Type, Title string
	Targets     []struct{ Expr string }
	Panels      []panel
}

type dashboard struct {
	Panels     []panel
	Templating struct {
		List []struct{ Query string }
	}
}

func readDashboard() (board dashboard) {
	rig.Must(json.Unmarshal([]byte(rig.ReadFile(rig.Repo("packaging/grafana/dashboard.json"))), &board))
	for _, row := range slices.Clone(board.Panels) {
		board.Panels = append(board.Panels, row.Panels...)
	}
	return board
}

// dashboardVariables replaces the variables as Grafana does.
func dashboardVariables(host, namespace, pod string) *strings.Replacer {
	return strings.NewReplacer("$job", ".+", "$instance", ".+", "$host", host, "$namespace", namespace, "$workload", ".*", "$pod", pod,
		"$__rate_interval", "1m", "$__range", "1h", "$price", "0.25", "$gpu_hour_price", "2")
}

func panelFixture() string { return rig.ReadFile(rig.Repo("testdata/rules/dashboard.yml.in")) }

// dashboardQueries returns the queries of all panels and variables. Those that the fixture tests
// may have no data on the demo host, and so start with "? ".
func dashboardQueries() (queries []string) {
	board := readDashboard()
	for _, p := range board.Panels {
		for i, target := range p.Targets {
			if i == 0 && strings.Contains(panelFixture(), "PANEL("+p.Title+")") {
				target.Expr = "? " + target.Expr
			}
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range board.Templating.List {
		queries = append(queries, matches(`^label_values\((.*), \w+\)$`, variable.Query)...)
	}
	return queries
}

func TestSystemDashboardPanelsShowTheRightValues(t *testing.T) {
	t.Parallel()
	panels := readDashboard().Panels
	reference := regexp.MustCompile(`PANEL\((.*?)\)`)
	testRules(t, t.TempDir(), reference.ReplaceAllStringFunc(panelFixture(), func(match string) string {
		title := reference.FindStringSubmatch(match)[1]
		i := slices.IndexFunc(panels, func(p panel) bool { return p.Title == title })
		if i < 0 {
			t.Fatalf("no panel has the title %q", title)
		}
		quoted := strconv.Quote(dashboardVariables("h", ".*", ".*").Replace(panels[i].Targets[0].Expr))
		return "(" + quoted[1:len(quoted)-1] + ")"
	}))
}
