package collector

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const cleanCounters = `# field, type, help
DCGM_FI_DEV_GPU_TEMP, gauge, Heat, in "C"
DCGM_FI_DEV_PCIE_REPLAY_COUNTER, counter, Retries
DCGM_FI_DRIVER_VERSION, label
`

func TestCountersAsPeopleSaveThem(t *testing.T) {
	want := []countersRow{
		{"DCGM_FI_DEV_GPU_TEMP", "gauge", `Heat, in "C"`},
		{"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "counter", "Retries"},
		{"DCGM_FI_DRIVER_VERSION", "label", ""},
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCounters) }
	for name, text := range map[string]string{
		"clean":             cleanCounters,
		"BOM":               "\uFEFF" + cleanCounters,
		"BOM before a row":  with("# field, type, help\n", "\uFEFF"),
		"CRLF":              with("\n", "\r\n"),
		"CR":                with("\n", "\r"),
		"no last newline":   strings.TrimSpace(cleanCounters),
		"stray spaces":      with("DCGM", " \tDCGM", ", gauge,", " ,\u00a0gauge  ,", "\n", "  \n", "#", "  #"),
		"blank rows":        with("\n", "\n\n \t\n,,\n , ,\n"),
		"capitals":          with("gauge", "Gauge"),
		"a repeated field":  cleanCounters + "DCGM_FI_DEV_GPU_TEMP, gauge, Again\n",
		"two files, joined": cleanCounters + "\uFEFF" + cleanCounters,
		"a spreadsheet's": `"# field, type",,,` + "\r\n" + `DCGM_FI_DEV_GPU_TEMP,gauge," Heat, in ""C""",` + "\r\n" +
			`"DCGM_FI_DEV_PCIE_REPLAY_COUNTER","counter","Retries",` + "\r\n" + `"","",""` + "\r\nDCGM_FI_DRIVER_VERSION,label,,\r\n",
	} {
		if got, notes, err := parseCounters(text); err != nil || notes != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %q, %v", name, got, notes, err)
		}
	}

	got, notes, err := parseCounters(cleanCounters + "DCGM_FI_DEV_GPU_TEMP, counter, Again\n")
	if err != nil || !slices.Equal(got, want) || !slices.Equal(notes, []string{"line 5 is ignored: line 2 has already made DCGM_FI_DEV_GPU_TEMP a gauge"}) {
		t.Errorf("a repeat of another type: got %q, %q, %v", got, notes, err)
	}
}

func TestCountersErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"#\r\n\r\nDCGM_FI_DEV_GPU_TEMP, guage, x": `line 3: the type of DCGM_FI_DEV_GPU_TEMP is "guage"; write gauge`,
		"DCGM_FI_DEV_GPU_TEMP":                    `line 1: the type of DCGM_FI_DEV_GPU_TEMP is ""`,
		"\nDCGM_FI_DEV_GPU_TEMP;gauge;x":          `line 2: "DCGM_FI_DEV_GPU_TEMP;gauge;x" is not the name of a DCGM field; write ` + "`field, type, help` with commas",
		"field,type,help":                         `line 1: "field" is not the name`,
		", gauge, x":                              `line 1: "" is not the name`,
		"DCGM_\x1b[2J, gauge":                     `line 1: "DCGM_\x1b[2J" is not the name`,
		"\xff\xfeD\x00C\x00":                      "line 1: the file is UTF-16",
		"":                                        "no line names a gauge or a counter",
		"DCGM_FI_DRIVER_VERSION, label, x":        "no line names a gauge or a counter",
	} {
		if _, _, err := parseCounters(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// Every accepted row must be valid in a metrics file, because one bad line makes node_exporter drop the file.
func FuzzCounters(f *testing.F) {
	f.Add(cleanCounters)
	f.Add("\"DCGM_X\",\"gauge\",\"25 \xb0C\"\r")
	f.Fuzz(func(t *testing.T, text string) {
		rows, _, _ := parseCounters(text)
		seen := map[string]bool{}
		for _, row := range rows {
			if seen[row.name] || !utf8.ValidString(row.help) || strings.ContainsAny(row.name+row.help, "\r\n") || strings.ContainsAny(row.name, ` "{,`) {
				t.Errorf("accepted %q", row)
			}
			seen[row.name] = true
		}
	})
}
