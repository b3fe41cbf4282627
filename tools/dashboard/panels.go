package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/heatmap"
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
	return prometheus.NewDataqueryBuilder().RefId(string(rune('A' + n))).Datasource(source()).Expr(expr)
}

func figure(title, unit, expr string) dashboard.Panel {
	return build(number(title, expr).Unit(unit).ColorMode(common.BigValueColorModeNone))
}

// alarm is a count that takes a colour above 0.
func alarm(title, colour, expr string) dashboard.Panel {
	steps := []dashboard.Threshold{{Color: "green"}, {Color: colour, Value: new(1.0)}}
	return build(number(title, expr).Unit("none").Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)))
}

func number(title, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Datasource(source()).Span(4).Height(4).WithTarget(target(0, expr).Instant()).
		Orientation(common.VizOrientationAuto).ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
}

func graph(title, unit string, queries ...query) dashboard.Panel {
	panel := timeseries.NewPanelBuilder().Title(title).Datasource(source()).Span(8).Height(8).Unit(unit).Min(0).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
	for n, q := range queries {
		panel.WithTarget(target(n, q.expr).Range().LegendFormat(q.legend))
	}
	return build(panel)
}

// list is a table with a column for each label, and the largest value first.
func list(title, unit, expr string) dashboard.Panel {
	return build(rows(title, expr).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{"excludeByName": map[string]bool{"Time": true}}}).
		Footer(common.NewTableFooterOptionsBuilder().Reducer([]string{"sum"})).
		OverrideByName("Value", []dashboard.DynamicConfigValue{{Id: "unit", Value: unit}}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName("Value").Desc(true)}))
}

// findings is a table of labels alone, as wide as the dashboard, sorted by the first of its columns.
func findings(title, none, expr string, columns ...string) dashboard.Panel {
	order := map[string]int{}
	for i, column := range columns {
		order[column] = i
	}
	return build(rows(title, expr).Span(24).Height(6).NoValue(none).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{
			"excludeByName": map[string]bool{"Time": true, "Value": true}, "indexByName": order}}).
		OverrideByRegexp("/^(name|minor|pci_bus_id)$/", []dashboard.DynamicConfigValue{{Id: "noValue", Value: "-"}}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(columns[0])}))
}

func rows(title, expr string) *table.PanelBuilder {
	return table.NewPanelBuilder().Title(title).Datasource(source()).Span(8).Height(8).
		WithTarget(target(0, expr).Instant().Format(prometheus.PromQueryFormatTable))
}

func distribution(title, unit, expr string) dashboard.Panel {
	return build(heatmap.NewPanelBuilder().Title(title).Datasource(source()).Span(8).Height(8).Calculate(true).
		Tooltip(heatmap.NewHeatmapTooltipBuilder().Mode(common.TooltipDisplayModeSingle)).
		YAxis(heatmap.NewYAxisConfigBuilder().Unit(unit).AxisPlacement(common.AxisPlacementLeft)).WithTarget(target(0, expr).Range()))
}

func wide(panel dashboard.Panel) dashboard.Panel { return span(12, panel) }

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
