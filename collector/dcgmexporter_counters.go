package collector

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// CountersLimit is the largest counters file, in bytes. A file with every DCGM field has about 70 KiB.
const CountersLimit = 256 << 10

// A countersRow is one line of dcgm-exporter's counters file.
type countersRow struct {
	name string
	kind string // gauge, counter or label
	help string
}

// parseCounters reads a counters file, also one that an editor or a spreadsheet has saved. If a
// field is repeated, the first row is kept, as in dcgm-exporter. The notes name the repeated rows
// that have another type.
//
// It cannot use encoding/csv, because the help text may contain commas without quotes.
func parseCounters(text string) (rows []countersRow, notes []string, err error) {
	if strings.Contains(text, "\x00") {
		return nil, nil, errors.New("line 1: the file is UTF-16 or not text; save it as UTF-8")
	}
	type definition struct {
		line int
		kind string
	}
	first := map[string]definition{}
	hasMetric := false
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimRightFunc(trimBlanks(line), func(r rune) bool { return r == ',' || isBlank(r) })
		if content := strings.TrimLeft(line, `", `); content == "" || content[0] == '#' {
			continue
		}
		row, err := parseCountersRow(line)
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if earlier, repeated := first[row.name]; repeated {
			if earlier.kind != row.kind {
				notes = append(notes, fmt.Sprintf("line %d is ignored: line %d has already made %s a %s", i+1, earlier.line, row.name, earlier.kind))
			}
			continue
		}
		first[row.name] = definition{line: i + 1, kind: row.kind}
		rows = append(rows, row)
		hasMetric = hasMetric || row.kind != "label"
	}
	if !hasMetric {
		return nil, nil, errors.New("no line names a gauge or a counter; add one such as: DCGM_FI_DEV_GPU_TEMP, gauge, Temperature")
	}
	return rows, notes, nil
}

func parseCountersRow(line string) (countersRow, error) {
	name, rest, _ := strings.Cut(line, ",")
	kind, help, _ := strings.Cut(rest, ",")
	row := countersRow{name: unquote(name), kind: strings.ToLower(unquote(kind)), help: strings.ToValidUTF8(unquote(help), "?")}
	switch {
	case !isDCGMFieldName(row.name):
		return row, fmt.Errorf("%.60q is not the name of a DCGM field; write `field, type, help` with commas, or start the line with #", row.name)
	case row.kind != "gauge" && row.kind != "counter" && row.kind != "label":
		return row, fmt.Errorf("the type of %s is %.60q; write gauge, counter or label", row.name, row.kind)
	}
	return row, nil
}

func isDCGMFieldName(name string) bool {
	const maxLength = 128
	for _, r := range name {
		isWordCharacter := r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
		if r > unicode.MaxASCII || !isWordCharacter {
			return false
		}
	}
	return len(name) <= maxLength && strings.HasPrefix(strings.ToUpper(name), "DCGM_")
}

// unquote returns the text of a cell, which a spreadsheet may have put in quotes.
func unquote(cell string) string {
	cell = trimBlanks(cell)
	if len(cell) < 2 || cell[0] != '"' || cell[len(cell)-1] != '"' {
		return cell
	}
	return trimBlanks(strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`))
}

func trimBlanks(text string) string { return strings.TrimFunc(text, isBlank) }

// isBlank includes the byte order mark, which concatenated files also have in the middle.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }
