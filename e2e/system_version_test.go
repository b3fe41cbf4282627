//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func TestSystemVersionsSortByAge(t *testing.T) {
	repo := t.TempDir()
	git := func(args ...string) {
		rig.Output(repo, "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	git("init")
	rig.WriteFile(repo+"/scripts/version.sh", rig.ReadFile(rig.Repo("scripts/version.sh")))
	for range 7 { // so that the count goes from one digit to two
		git("commit", "--allow-empty", "--message=change")
	}

	// The packages of releases 0.1.0 and 0.2.0 had no version number.
	versions := []string{"0.0.0", "0.0.0+26.g0e6c80d", "0.0.0+120.gb9dfac2"}
	for i, step := range []struct{ heading, want string }{
		{"0.3.0 (unreleased)", `0\.3\.0~dev\.8\.g\w+`},
		{"0.3.0 (unreleased)", `0\.3\.0~dev\.9\.g\w+`},
		{"0.3.0 (unreleased)", `0\.3\.0~dev\.10\.g\w+`},
		{"0.3.0 (2027-01-31)", `0\.3\.0`},
		{"0.3.0 (2027-01-31)", `0\.3\.0\+12\.g\w+`},
		{"0.3.1 (unreleased)", `0\.3\.1~dev\.13\.g\w+`},
		{"0.10.0 (2027-02-28)", `0\.10\.0`},
	} {
		rig.WriteFile(repo+"/CHANGELOG.md", fmt.Sprintf("# Changelog\n\n## %s\n\n- Change %d.\n", step.heading, i))
		git("add", ".")
		git("commit", "--message=change")
		version := rig.Output(repo, "sh", "scripts/version.sh")
		if !regexp.MustCompile("^" + step.want + "$").MatchString(version) {
			t.Errorf("%s: got %s, want %s", step.heading, version, step.want)
		}
		versions = append(versions, version)
	}

	for i := 1; i < len(versions); i++ {
		older := versions[i-1] + "-1"
		newer := versions[i] + "-1"
		succeeds(t, "dpkg", "--compare-versions", older, "lt", newer)
		same(t, "-1\n", succeeds(t, "rpm", "--eval", fmt.Sprintf("%%{lua: print(rpm.vercmp(%q, %q))}", older, newer)))
	}

	rig.WriteFile(repo+"/CHANGELOG.md", "# Changelog\n\n## Next\n")
	code, out := attempt("sh", repo+"/scripts/version.sh")
	same(t, 1, code)
	contains(t, out, "CHANGELOG.md", "'## Next'")
}
