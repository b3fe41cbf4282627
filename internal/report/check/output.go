package check

import (
	"fmt"
	"io"
	"strings"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/text"
)

// WriteText prints for a program: the summary line, and one line for each fault.
func (r Result) WriteText(out io.Writer) error {
	lines := []string{r.headline() + " " + r.Summary}
	if len(r.Unseen) > 0 {
		lines[0] += ". Not seen: " + strings.Join(r.Unseen, ". ")
	}
	for _, f := range r.Faults {
		lines = append(lines, fmt.Sprintf("%s %s, %s: %s. Action: %s; %s", f.Severity, f.Name, f.Subject(), f.Description(), f.Action, f.Advice()))
	}
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(text.Safe(line), "|", "/") // a bar would start the performance data
	}
	_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return err
}

// WriteScreen prints for a person, in lines that fit the terminal.
func (r Result) WriteScreen(out io.Writer, screen text.Screen) error {
	screen.Rows = 0 // it may scroll
	page := text.NewPage(screen)
	page.Paragraph(text.Cell{Text: r.headline(), Colour: ColourOf(r.Status.String())}, r.Summary)
	AddFaults(page, r.Faults)
	AddUnseen(page, r.Unseen)
	_, err := fmt.Fprint(out, page)
	return err
}

func (r Result) headline() string { return strings.ToUpper(r.Status.String()) + ":" }

// AddFaults adds what is wrong and what to do, for each fault.
func AddFaults(page *text.Page, faults []Fault) {
	for _, f := range faults {
		AddDescription(page, f)
		if advice := f.Advice(); advice != "" {
			AddAdvice(page, advice)
		}
	}
}

// AddDescription adds what is wrong.
func AddDescription(page *text.Page, f Fault) {
	severity := f.Severity.String()
	page.Paragraph(text.Cell{Text: severity, Colour: ColourOf(severity)}, fmt.Sprintf("%s, %s: %s", f.Subject(), f.Name, f.Description()))
}

// AddAdvice adds what to do.
func AddAdvice(page *text.Page, advice string) {
	page.Paragraph(text.Cell{Text: "    To do:", Colour: text.Bold}, advice)
}

// AddUnseen adds what could not be read or judged.
func AddUnseen(page *text.Page, unseen []string) {
	for _, what := range unseen {
		page.Paragraph(text.Cell{Text: "Not seen:", Colour: text.Faint}, what)
	}
}

// ColourOf returns the colour for the word of a status.
func ColourOf(status string) text.Colour {
	switch status {
	case health.OK.String():
		return text.Green
	case health.Critical.String():
		return text.Red
	default:
		return text.Yellow
	}
}

type jsonResult struct {
	Status   string        `json:"status"`
	Summary  string        `json:"summary"`
	Problems []jsonProblem `json:"problems"`
	Unseen   []string      `json:"unseen,omitempty"`
}

type jsonProblem struct {
	Problem  string          `json:"problem"`
	Severity health.Severity `json:"severity"`
	Action   health.Action   `json:"action"`
	UUID     string          `json:"uuid"`
	Address  string          `json:"pci_bus_id"`
	Detail   string          `json:"detail"`
	Advice   string          `json:"advice"`
}

// WriteJSON prints one object. It lists every problem of every device, without grouping.
func (r Result) WriteJSON(out io.Writer) error {
	result := jsonResult{Status: r.Status.String(), Summary: r.Summary, Problems: []jsonProblem{}, Unseen: r.Unseen}
	for _, p := range r.Problems {
		result.Problems = append(result.Problems, jsonProblem{
			Problem: p.Name, Severity: p.Severity, Action: p.Action, UUID: p.UUID, Address: p.Address, Detail: p.Detail, Advice: p.Advice,
		})
	}
	return text.WriteJSON(out, result)
}
