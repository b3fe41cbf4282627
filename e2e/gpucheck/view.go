package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

// The optional commands of nvidia-smi.
const (
	detailsCommand     = "-q -x"
	listCommand        = "-L"
	processLoadCommand = "pmon -c 1"
	linkStateCommand   = "nvlink -s"
	linkErrorsCommand  = "nvlink -e"
	linkTrafficCommand = "nvlink -gt d"
)

// A view is all that nvidia-smi shows at about one time.
type view struct {
	fields          []queryField
	gpus, processes []record
	details         details
	// outputs has the text of the other optional commands.
	outputs map[string]string
}

func (s *smi) view(ctx context.Context, fields []queryField) (*view, error) {
	v := &view{fields: fields, outputs: map[string]string{}}
	names := []string{"driver_version"}
	for _, f := range fields {
		names = append(names, f.name)
	}
	var err error
	v.gpus, err = s.gpus(ctx, names...)
	if err != nil {
		return nil, err
	}
	v.processes, err = s.processes(ctx)
	if err != nil {
		return nil, err
	}
	if text := s.optional(ctx, detailsCommand); text != "" {
		v.details, err = parseDetails(text)
		if err != nil {
			s.broken[detailsCommand] = err
		}
	}

	// Each command starts the driver again, so only those run that have something to show.
	v.outputs[linkStateCommand] = s.optional(ctx, linkStateCommand)
	var commands []string
	if strings.Contains(v.outputs[linkStateCommand], linkSpeedUnit) {
		commands = append(commands, linkErrorsCommand, linkTrafficCommand)
	}
	if len(v.processes) > 0 {
		commands = append(commands, processLoadCommand)
	}
	if slices.ContainsFunc(v.details.GPUs, func(g gpuDetails) bool { return len(g.MIGDevices) > 0 }) {
		commands = append(commands, listCommand)
	}
	for _, command := range commands {
		v.outputs[command] = s.optional(ctx, command)
	}
	return v, context.Cause(ctx)
}

// A figureList gathers the figures of one GPU, or of the host.
type figureList struct {
	gpu string
	// byMinor and byIndex are the labels that select the GPU's own series, and those of its processes.
	byMinor, byIndex string
	figures          []figure
}

func (l *figureList) add(what, shown string, f field) {
	l.figures = append(l.figures, figure{gpu: l.gpu, what: what, shown: shown, field: f, on: l.byMinor})
}

func (l *figureList) addOfProcess(what, pid, shown string, f field) {
	f.labels = fmt.Sprintf("pid=%q", pid)
	l.figures = append(l.figures, figure{gpu: l.gpu, what: what + " of PID " + pid, shown: shown, field: f, on: l.byIndex})
}

// newFigureList finds a GPU in the collector's output by its UUID.
func newFigureList(metrics rig.Metrics, gpu record) *figureList {
	identity := metrics.Select(fmt.Sprintf("nvidia_device_up{uuid=%q}", gpu["uuid"]))
	return &figureList{
		gpu:     gpu["index"],
		byMinor: fmt.Sprintf("minor=%q", label(identity, "minor")),
		byIndex: fmt.Sprintf("gpu=%q", label(identity, "index")),
	}
}

// figures returns all that can be compared with the metrics.
func (v *view) figures(metrics rig.Metrics) []figure {
	host := &figureList{gpu: "all"}
	host.add("count", strconv.Itoa(len(v.gpus)), field{metric: "nvidia_device_count"})
	host.add("driver_version", v.gpus[0]["driver_version"], field{metric: "nvidia_driver_info", textLabel: "version"})
	if v.details.CUDAVersion != "" {
		// Driver 610 adds a remark.
		host.add("CUDA version", firstWord(v.details.CUDAVersion), field{metric: "nvidia_cuda_info", textLabel: "version"})
	}

	figures := host.figures
	for _, gpu := range v.gpus {
		l := newFigureList(metrics, gpu)
		l.add("answers", "Yes", field{metric: "nvidia_device_up"})
		// The other figures of a GPU that is down would only repeat that.
		if metrics.Sum(selector("nvidia_device_up", l.byMinor)) == 1 {
			v.addFigures(l, gpu)
		}
		figures = append(figures, l.figures...)
	}
	return figures
}

func (v *view) addFigures(l *figureList, gpu record) {
	l.add("index", gpu["index"], field{metric: "nvidia_info", textLabel: "index"})
	for _, f := range v.fields {
		l.add(f.name, gpu[f.name], f.field)
	}
	for _, details := range v.details.GPUs {
		if details.UUID == gpu["uuid"] {
			addDetails(l, details)
			addMIG(l, details, section(v.outputs[listCommand], gpu["uuid"]))
		}
	}
	addLinks(l, section(v.outputs[linkStateCommand], gpu["uuid"]),
		section(v.outputs[linkErrorsCommand], gpu["uuid"])+section(v.outputs[linkTrafficCommand], gpu["uuid"]))
	addProcesses(l, gpu, processesOn(gpu["uuid"], v.processes))
	addProcessLoads(l, v.outputs[processLoadCommand])
}

// section returns the lines below the heading "GPU 0: NAME (UUID: ...)" of one GPU.
func section(text, uuid string) string {
	var lines strings.Builder
	inside := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "GPU ") {
			inside = strings.Contains(line, uuid)
		} else if inside {
			lines.WriteString(line)
		}
	}
	return lines.String()
}
