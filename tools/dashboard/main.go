// Command dashboard prints the Grafana dashboard. Grafana's own SDK builds and validates it.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func variable(name, series string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Datasource(source()).
		Query(dashboard.StringOrMap{String: new("label_values(" + series + ", " + name + ")")}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

// anyOf lets "All" match the empty label too, which is what a process outside Kubernetes has.
func anyOf(name, series string) *dashboard.QueryVariableBuilder {
	all := dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")}}
	return variable(name, series).Multi(true).IncludeAll(true).AllValue(".*").Current(all)
}

func main() {
	const price = "0.25"
	//nolint:staticcheck // only recent Grafana releases import the newer schema
	board := dashboard.NewDashboardBuilder("NVIDIA GPUs").Uid("gpu-textfile-collector").Tags([]string{"gpu", "nvidia"}).
		Time("now-3h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(variable("instance", "nvidia_up")).
		WithVariable(anyOf("namespace", "my_gpu_process_active")).
		WithVariable(anyOf("pod", `my_gpu_process_active{namespace=~"$namespace"}`)).
		WithVariable(dashboard.NewTextBoxVariableBuilder("price").Label("Price per kWh").Description("In any currency, with a decimal point").
			DefaultValue(dashboard.StringOrMap{String: new(price)}).
			Current(dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: new(price)}, Value: dashboard.StringOrArrayOfString{String: new(price)}}))

	id := uint32(0)
	for _, view := range []struct {
		title  string
		panels []dashboard.Panel
	}{{"Health", health()}, {"Fleet", fleet()}, {"Cost and waste in this range (needs the recording rules)", cost()}, {"Host $instance", host()}, {"Workloads", workloads()}} {
		id++
		board.WithRow(dashboard.NewRowBuilder(view.title).Id(id))
		for _, panel := range view.panels {
			id++
			panel.Id = new(id)
			board.WithPanel(built(panel))
		}
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", " ")
	if err := out.Encode(build(board)); err != nil {
		log.Fatal(err)
	}
}
