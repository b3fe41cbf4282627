package e2e

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/e2e/rig"
)

// An output is what one run published and printed.
type output struct {
	rig.Metrics
	t              *testing.T
	code           int
	stdout, stderr string
}

func (o *output) mismatch(line string) string {
	at := strings.LastIndexByte(line, ' ')
	want := rig.Get(strconv.ParseFloat(line[at+1:], 64))
	got := o.Select(line[:at])
	if len(got) == 1 && math.Abs(got[0].Value-want) <= 1e-12*math.Abs(want) {
		return ""
	}
	name, _, _ := strings.Cut(line[:at], "{")
	return fmt.Sprintf("want %s\n got %v", line, o.Select(name))
}

// has checks that each line, `name{some="labels"} value`, matches exactly one series.
func (o *output) has(lines ...string) *output {
	o.t.Helper()
	for _, line := range lines {
		if problem := o.mismatch(line); problem != "" {
			o.t.Error(problem)
		}
	}
	return o
}

func (o *output) lacks(selectors ...string) *output {
	o.t.Helper()
	for _, selector := range selectors {
		o.count(selector, 0)
	}
	return o
}

func (o *output) count(selector string, want int) *output {
	o.t.Helper()
	if got := o.Select(selector); len(got) != want {
		o.t.Errorf("%s: %d series, want %d: %.600s", selector, len(got), want, fmt.Sprint(got))
	}
	return o
}

// says checks that stderr is one line with all the parts or, without parts, is empty.
func (o *output) says(parts ...string) *output {
	o.t.Helper()
	if strings.Count(o.stderr, "\n") != min(len(parts), 1) {
		o.t.Errorf("stderr should be %d line with %q:\n%s", min(len(parts), 1), parts, o.stderr)
	}
	contains(o.t, o.stderr, parts...)
	return o
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// matches returns the first group of each match.
func matches(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for begin := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(begin) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
