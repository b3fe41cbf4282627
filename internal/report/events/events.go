// Package events prints the fault history.
package events

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

// WriteJSON prints the events as JSON Lines.
func WriteJSON(out io.Writer, lines []history.Line) error {
	buffer := bufio.NewWriter(out)
	for _, line := range lines {
		if err := json.NewEncoder(buffer).Encode(line); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// WriteText prints a paragraph for each event, with its time in a zone.
func WriteText(out io.Writer, lines []history.Line, zone *time.Location) error {
	buffer := bufio.NewWriter(out)
	for _, line := range lines {
		e := &line.Event
		fmt.Fprintf(buffer, "%s  %s\n", e.Time.In(zone).Format("2006-01-02 15:04:05 MST"), text.Safe(headline(e)))
		for _, fact := range [][2]string{{"device", device(e)}, {"on it", users(e.Users)}, {"kernel", e.Line}} {
			if fact[1] != "" {
				fmt.Fprintf(buffer, "    %-7s %s\n", fact[0]+":", text.Safe(fact[1]))
			}
		}
	}
	return buffer.Flush()
}

func headline(e *health.Event) string {
	switch e.Kind {
	case health.Started:
		return fmt.Sprintf("%s started (%s, %s): %s", e.Problem, e.Severity, e.Action, e.Detail)
	case health.Ended:
		return join(": ", e.Problem+" ended", e.Detail)
	}
	name := fmt.Sprint("Xid ", e.Xid)
	if e.Kind == health.LoggedSXid {
		name = "S" + name
	}
	if e.Count > 1 {
		name += fmt.Sprintf(", %d times", e.Count)
	}
	return fmt.Sprintf("%s (%s): %s", name, e.Class, e.Detail)
}

func device(e *health.Event) string {
	return join(", ", e.Address, labelled("MIG instance ", e.Instance), e.Model, labelled("serial ", e.Serial), e.UUID)
}

func users(list []health.User) string {
	var parts []string
	for _, u := range list {
		process := ""
		if u.PID != 0 {
			process = fmt.Sprintf("%s[%d]", cmp.Or(u.Program, "PID"), u.PID)
		}
		if u.Kind == model.KindUser {
			u.Name = "" // it is the user again
		}
		parts = append(parts, join(", ", process, labelled("user ", u.User), labelled(u.Kind+" ", join("/", u.Namespace, u.Name))))
	}
	return strings.Join(parts, "; ")
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

// join leaves out the empty parts.
func join(separator string, parts ...string) (joined string) {
	for _, part := range parts {
		if joined != "" && part != "" {
			joined += separator
		}
		joined += part
	}
	return joined
}
