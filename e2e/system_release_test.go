//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// Routes, silences and dashboards select by these names.
func TestSystemEveryReleasedRuleAndAlertKeepsItsName(t *testing.T) {
	const rule = `- ((?:alert|record): \S+)`
	for _, release := range releases() {
		for _, file := range []string{"packaging/prometheus/alerts.yml", "packaging/prometheus/records.yml"} {
			now := matches(rule, rig.ReadFile(rig.Repo(file)))
			released := matches(rule, rig.Output(rig.Repo(), "git", "show", release+":"+file))
			if len(released) == 0 {
				t.Errorf("%s of %s has no rules", file, release)
			}
			same(t, []string{}, slices.DeleteFunc(released, func(name string) bool { return slices.Contains(now, name) }))
		}
	}
}
