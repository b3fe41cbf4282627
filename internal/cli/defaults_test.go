package cli

import (
	"slices"
	"strings"
	"testing"
)

func FuzzDefaults(f *testing.F) {
	for _, seed := range []string{"", "# it's\n", "ARGS=\"--a # why \\\n--b\"", "ARGS='--a\n", "export ARGS = --a\\ b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		flags, err := parseDefaults(text)
		if err != nil && !strings.HasPrefix(err.Error(), "line ") && !strings.Contains(err.Error(), "UTF-8") {
			t.Errorf("the error names no line: %v", err)
		}
		if again, _ := parseDefaults("# it's a \"comment\\\n" + text); !slices.Equal(flags, again) {
			t.Errorf("a comment before it turned %q into %q", flags, again)
		}
	})
}
