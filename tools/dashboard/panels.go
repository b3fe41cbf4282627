package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

type query struct{ expr, legend string }

func source() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

func target(n int, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(string(rune('A' + n))).Datasource(source()).Expr(expand(expr))
}

func figure(title, description, unit, expr string) dashboard.Panel {
	return build(number(title, description, expr).Span(6).Unit(unit).ColorMode(common.BigValueColorModeNone))
}

// alarm is a count that takes a colour above 0.
func alarm(title, description, colour, expr string) dashboard.Panel {
	steps := []dashboard.Threshold{{Color: "green"}, {Color: colour, Value: new(1.0)}}
	thresholds := dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)
	return build(number(title, description, expr).Span(3).Unit("none").NoValue("-").Thresholds(thresholds))
}

func number(title, description, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Datasource(source()).Height(3).WithTarget(target(0, expr).Instant()).
		Orientation(common.VizOrientationAuto).ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
}

func graph(title, description, unit string, queries ...query) dashboard.Panel {
	panel := timeseries.NewPanelBuilder().Title(title).Description(description).Datasource(source()).Span(8).Height(8).Unit(unit).Min(0).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
	for n, q := range queries {
		panel.WithTarget(target(n, q.expr).Range().LegendFormat(q.legend))
	}
	return build(panel)
}

// list is a table with a column for each label, and the largest value first.
func list(title, description, unit, expr string) dashboard.Panel {
	return build(boundedTable(title, description, expr).Span(8).Height(8).Unit("none").
		WithTransformation(organize([]string{"Time", "minor"}, nil)).
		OverrideByName("Value", []dashboard.DynamicConfigValue{{Id: "unit", Value: unit}}).
		SortBy(sortedBy("Value", true)))
}

// findings is a table of labels alone, as wide as the dashboard, sorted by the first of its columns.
func findings(title, description, expr string, columns ...string) dashboard.Panel {
	return build(boundedTable(title, description, expr).Span(24).Height(7).Unit("none").
		WithTransformation(organize([]string{"Time", "Value"}, columns)).
		SortBy(sortedBy(columns[0], false)))
}

// boundedTable shows the rows with the largest values, and links each host to its own view.
func boundedTable(title, description, expr string) *table.PanelBuilder {
	const maxRows = 50
	hostLink := map[string]string{
		"title": "Show this host",
		"url":   "/d/" + uid + "?var-instance=${__value.raw:percentencode}&${datasource:queryparam}&${job:queryparam}&${__url_time_range}",
	}
	return table.NewPanelBuilder().Title(title).Description(fmt.Sprintf("%s At most %d rows.", description, maxRows)).Datasource(source()).
		WithTarget(target(0, fmt.Sprintf("topk(%d, %s)", maxRows, expr)).Instant().Format(prometheus.PromQueryFormatTable)).
		NoValue("None").
		OverrideByRegexp("/.*/", []dashboard.DynamicConfigValue{{Id: "noValue", Value: "-"}}).
		OverrideByName("instance", []dashboard.DynamicConfigValue{{Id: "links", Value: []any{hostLink}}})
}

// organize hides some columns of a table, and orders others.
func organize(hidden, ordered []string) dashboard.DataTransformerConfig {
	exclude := map[string]bool{}
	for _, column := range hidden {
		exclude[column] = true
	}
	order := map[string]int{}
	for i, column := range ordered {
		order[column] = i
	}
	return dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{"excludeByName": exclude, "indexByName": order}}
}

func sortedBy(column string, descending bool) []cog.Builder[common.TableSortByFieldState] {
	return []cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(column).Desc(descending)}
}

func wide(panel dashboard.Panel) dashboard.Panel { return span(12, panel) }

// belowZero lets a graph's axis show negative values.
func belowZero(panel dashboard.Panel) dashboard.Panel {
	panel.FieldConfig.Defaults.Min = nil
	return panel
}

// span sets a panel's width, out of 24.
func span(width uint32, panel dashboard.Panel) dashboard.Panel {
	panel.GridPos.W = width
	return panel
}

// A built panel can be added to a dashboard again.
type built dashboard.Panel

func (b built) Build() (dashboard.Panel, error) { return dashboard.Panel(b), nil }

// build panics on what the SDK's validation refuses.
func build[T any](builder cog.Builder[T]) T {
	value, err := builder.Build()
	if err != nil {
		panic(err)
	}
	return value
}
