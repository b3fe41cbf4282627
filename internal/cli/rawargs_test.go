package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestPositionalArgs(t *testing.T) {
	for line, want := range map[string]string{
		"--output.directory job --bogus":     "",
		"--output.directory=x job start":     "job start",
		"--output.directory check job start": "job start",
		"--output.stdout job start":          "job start",
		"--no-collector.xid check":           "check",
		"--format json check":                "check",
		"--bogus job start":                  "job start",
		"--bogus 5 job start":                "job start",
		"job --bogus start":                  "job start",
		"job start --state.directory end":    "job start",
		"usage --workload job -- check":      "usage",
	} {
		if got := positionalArgs(strings.Fields(line)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestArgumentsAfterTwoDashesAreNotChanged(t *testing.T) {
	args := strings.Fields("usage -- --defaults-file=nowhere --offset -5")
	expanded, _, err := expandDefaults(args)
	if got := joinNegativeValues(expanded); err != nil || !slices.Equal(got, args) {
		t.Errorf("got %q, %v", got, err)
	}
}
