//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

const product = "gpu-textfile-collector"

func packages(t *testing.T, pattern string) []string {
	found := rig.Get(filepath.Glob(rig.Repo("build/e2e/dist", pattern)))
	if len(found) != 2 {
		t.Fatalf("want %s for two architectures, found %v; run make e2e", pattern, found)
	}
	return found
}

// attempt runs a command in the repository, and returns its exit status and all that it printed.
func attempt(name string, args ...string) (int, string) {
	cmd := exec.Command(name, args...)
	cmd.Dir = rig.Repo()
	out, err := cmd.CombinedOutput()
	return exitCode(err), string(out)
}

func succeeds(t *testing.T, name string, args ...string) string {
	t.Helper()
	code, out := attempt(name, args...)
	if code != 0 {
		t.Errorf("%s %v: exit status %d\n%s", name, args, code, out)
	}
	return out
}

// payload holds the ends of the paths that every install has.
var payload = []string{
	"/bin/" + product, "/etc/default/" + product, "/man8/" + product + ".8.gz", "/completions/" + product, "/_" + product,
	"/" + product + ".service", "/" + product + ".timer", "/" + product + "-daemon.service", "/" + product + "-clean.service",
	"/alerts.yml", "/records.yml", "/dashboard.json", "/runbook.md",
}

func TestSystemPackages(t *testing.T) {
	for _, deb := range packages(t, "*.deb") {
		contains(t, succeeds(t, "dpkg-deb", "--contents", deb), payload...)
		same(t, "/etc/default/"+product+"\n", succeeds(t, "dpkg-deb", "--info", deb, "conffiles"))
		same(t, "libc6", strings.Fields(succeeds(t, "dpkg-deb", "--field", deb, "Depends"))[0])
		same(t, 0, strings.Count(succeeds(t, "dpkg-deb", "--field", deb, "Depends", "Pre-Depends", "Recommends"), "nvidia"))
		succeeds(t, "lintian", "--fail-on=error,warning", deb)
	}
	for _, rpm := range packages(t, "*.rpm") {
		contains(t, succeeds(t, "rpm", "-qpl", rpm), payload...)
		same(t, "/etc/default/"+product+"\n", succeeds(t, "rpm", "-qpc", rpm))
		same(t, 0, strings.Count(succeeds(t, "rpm", "-qpR", rpm), "nvidia"))
		contains(t, succeeds(t, "rpmlint", "--config", "packaging/rpmlint.toml", rpm), " 0 errors")
	}
	same(t, 4, strings.Count(rig.Output(rig.Repo("build/e2e/dist"), "sha256sum", "--check", "SHA256SUMS"), ": OK"))
}

func TestSystemBuildRefusesAnUnfitBinary(t *testing.T) {
	dir := t.TempDir()
	rig.WriteFile(dir+"/main.c", "int main(void) { return 0; }\n")
	for flag, cause := range map[string]string{"-Wl,-rpath,/opt": "RPATH", "-Wl,-z,now": "binds its symbols", "-O1": "newer than 2.28"} {
		rig.Output(dir, "gcc", flag, "main.c")
		code, out := attempt("scripts/check-binary.sh", dir+"/a.out", "2.28")
		same(t, 1, code)
		contains(t, out, cause)
	}
}

func TestSystemMakeInstall(t *testing.T) {
	dir := t.TempDir()
	rig.WriteFile(dir+"/etc/default/"+product, "ARGS=--output.split\n")
	succeeds(t, "make", "install", "DESTDIR="+dir, "PREFIX=/opt/gpu")
	contains(t, succeeds(t, "find", dir, "-type", "f", "-size", "+0"), payload...)
	contains(t, rig.ReadFile(dir+"/opt/gpu/lib/systemd/system/"+product+".service"), "ExecStart=/opt/gpu/bin/"+product)
	same(t, "ARGS=--output.split\n", rig.ReadFile(dir+"/etc/default/"+product))
	contains(t, succeeds(t, dir+"/opt/gpu/bin/"+product, "--backend=demo"), "nvidia_up 1")
}

func TestSystemUnitsShareOneSandbox(t *testing.T) {
	sandbox := func(unit string) string {
		return regexp.MustCompile(`(?s)RuntimeDirectory=.*LockPersonality=yes`).FindString(rig.ReadFile(rig.Repo("systemd", unit)))
	}
	contains(t, sandbox(product+".service"), "ProtectSystem=full", "RuntimeDirectoryPreserve=yes", "KillMode=process")
	same(t, sandbox(product+".service"), sandbox(product+"-daemon.service"))
}
