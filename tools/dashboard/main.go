// Command dashboard prints the Grafana dashboard. Grafana's own SDK builds and validates it.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const uid = "gpu-textfile-collector"

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: &text}, Value: dashboard.StringOrArrayOfString{String: &value}}
}

// oneOf is a variable that holds one value of a label.
func oneOf(name, title, series, label string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Label(title).Datasource(source()).
		Query(dashboard.StringOrMap{String: new("label_values(" + expand(series) + ", " + label + ")")}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

// anyOf is a variable that holds any values of a label. "All" stands for the pattern.
func anyOf(label, title, series, all string) *dashboard.QueryVariableBuilder {
	return oneOf(label, title, series, label).Multi(true).IncludeAll(true).AllValue(all).Current(option("All", "$__all"))
}

func price(name, title, value string) *dashboard.TextBoxVariableBuilder {
	return dashboard.NewTextBoxVariableBuilder(name).Label(title).Description("In any currency, with a decimal point").
		DefaultValue(dashboard.StringOrMap{String: &value}).Current(option(value, value))
}

type row struct {
	title string
	// Grafana runs no query of a collapsed row.
	collapsed bool
	panels    []dashboard.Panel
}

func rows() []row {
	return []row{
		{title: "Health", panels: health()},
		{title: "Fleet", panels: fleet()},
		{title: "Host $host", collapsed: true, panels: host()},
		{title: "Faults, stalls and throttling", collapsed: true, panels: faults()},
		{title: "Cost and waste in this range (needs the recording rules)", collapsed: true, panels: cost()},
		{title: "Workloads", collapsed: true, panels: workloads()},
	}
}

func main() {
	//nolint:staticcheck // only recent Grafana releases import the newer schema
	board := dashboard.NewDashboardBuilder("NVIDIA GPUs").Uid(uid).Tags([]string{"gpu", "nvidia"}).
		Time("now-3h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(anyOf("job", "Job", `nvidia_up`, ".+")).
		WithVariable(anyOf("instance", "Instance", `nvidia_up{job=~"$job"}`, ".+")).
		WithVariable(oneOf("host", "Host in detail", `nvidia_up{HOSTS}`, "instance")).
		// For these, "All" matches the empty label too, which is what work outside Kubernetes has.
		WithVariable(anyOf("namespace", "Namespace", `my_gpu_process_active{HOSTS}`, ".*")).
		WithVariable(anyOf("workload", "Workload", `nvidia_workload_memory_used_bytes{HOSTS, namespace=~"$namespace"}`, ".*")).
		WithVariable(anyOf("pod", "Pod", `my_gpu_process_active{HOSTS, namespace=~"$namespace"}`, ".*")).
		WithVariable(price("price", "Price per kWh", "0.25")).
		WithVariable(price("gpu_hour_price", "Price per GPU hour", "2"))

	id := uint32(0)
	for _, r := range rows() {
		id++
		header := dashboard.NewRowBuilder(r.title).Id(id).Collapsed(r.collapsed)
		for i := range r.panels {
			id++
			r.panels[i].Id = new(id)
		}
		if r.collapsed {
			for _, panel := range r.panels {
				header.WithPanel(built(panel))
			}
			board.WithRow(header)
			continue
		}
		board.WithRow(header)
		for _, panel := range r.panels {
			board.WithPanel(built(panel))
		}
	}

	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", " ")
	out.SetEscapeHTML(false)
	if err := out.Encode(build(board)); err != nil {
		log.Fatal(err)
	}
}
