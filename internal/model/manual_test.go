package model

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in the manual")

// With -update, as in `make generate`, it rewrites the tables.
func TestTheManualListsEveryKey(t *testing.T) {
	const path = "../../docs/usage-records.md"
	var names, figures strings.Builder
	for _, label := range Labels {
		if LabelHelp[label.Key] == "" {
			t.Errorf("the label %s has no help", label.Key)
		}
		fmt.Fprintf(&names, "| `%s` | %s |\n", label.Key, LabelHelp[label.Key])
	}
	for _, spec := range Columns {
		where := "both"
		if spec.RecordOnly {
			where = "records"
		} else if spec.Derive != nil {
			where = "rows"
		}
		fmt.Fprintf(&figures, "| `%s` | %s | %s |\n", spec.Key, where, spec.Help)
	}

	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want := string(page)
	for titles, rows := range map[string]string{
		"| Name | Meaning |\n|---|---|\n":            names.String(),
		"| Figure | In | Meaning |\n|---|---|---|\n": figures.String(),
	} {
		table := regexp.MustCompile(regexp.QuoteMeta(titles) + `(\|.*\n)*`)
		if !table.MatchString(want) {
			t.Fatalf("%s lacks the table %q", path, titles)
		}
		want = table.ReplaceAllLiteralString(want, titles+rows)
	}
	if *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	} else if want != string(page) {
		t.Errorf("%s is out of date; run make generate", path)
	}
	if err != nil {
		t.Fatal(err)
	}
}
