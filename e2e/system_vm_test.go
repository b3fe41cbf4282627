//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// prepared returns a path that scripts/e2e.sh has set up.
func prepared(t *testing.T, variable string) string {
	if os.Getenv(variable) == "" {
		t.Fatalf("%s is not set; run make e2e", variable)
	}
	return os.Getenv(variable)
}

func TestSystemDeb(t *testing.T) { runVM(t, fillShare(t, "deb.sh")) }

func TestSystemRPM(t *testing.T) { runVM(t, fillShare(t, "rpm.sh")) }

// cores gives each VM one. Tests that mostly wait run beside them.
var cores = make(chan struct{}, runtime.NumCPU())

// runVM runs the script of a share from fillShare, beside other tests.
func runVM(t *testing.T, share string) {
	t.Parallel()
	cores <- struct{}{}
	defer func() { <-cores }()
	boot(t, share)
	t.Log("\n" + rig.ReadFile(share+"/log"))
	if status := strings.TrimSpace(rig.ReadFile(share + "/status")); status != "0" {
		t.Errorf("the script ended with status %q; the console said:\n%s", status, rig.ReadFile(share+"/console"))
	}
}

// fillShare returns the directory that the guest sees as /share.
func fillShare(t *testing.T, script string) string {
	share := t.TempDir()
	compiler := prepared(t, "E2E_ARM64_CC")
	rig.Output(rig.Repo(), "sh", "-ec", `
		cp -r e2e/vm/*.sh build/e2e/dist build/e2e/earlier build/e2e/later "$1"/* "$2"
		cp "e2e/vm/$3" "$2/test.sh"
		mkdir -p "$2/arm64/lib64" && ln -s lib64 "$2/arm64/lib"
		cd "$("$4" -print-sysroot)/lib64"
		cp -L ld-linux-aarch64.so.1 libc.so.6 libdl.so.2 libpthread.so.0 libresolv.so.2 libnss_files.so.2 "$2/arm64/lib64"`,
		"sh", buildDir+"/"+rig.Current, share, script, compiler)
	rig.BuildLibrary(compiler, "nvml", share+"/arm64/lib64/libnvidia-ml.so.1")
	rig.WriteFile(share+"/scenario", rig.ScenarioText(rig.Card("h100", 0), "energy_watts 300", rig.Card("h100", 1), "energy_watts 300"))
	return share
}

// quickGuest leaves out what is slow to emulate and no test needs. With a plain CPU model and no
// default devices, it halves the time of a boot and an install.
const quickGuest = "norandmaps mitigations=off systemd.mask=systemd-udev-trigger.service systemd.mask=modprobe@.service " +
	"systemd.mask=getty.target systemd.mask=systemd-logind.service systemd.mask=e2scrub_reap.service"

// boot runs a throw-away VM, without a network, until it powers off.
func boot(t *testing.T, share string) {
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Minute)
	defer cancel()
	image := prepared(t, "E2E_IMAGE")
	out, err := exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2048", "-nodefaults", "-nic", "none",
		"-display", "none", "-monitor", "none", "-serial", "file:"+share+"/console",
		"-kernel", image+"/kernel", "-initrd", image+"/initrd", "-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 "+quickGuest,
		"-drive", "file="+image+"/disk,format=raw,if=virtio,snapshot=on",
		"-virtfs", "local,path="+share+",mount_tag=share,security_model=none").CombinedOutput()
	if err != nil {
		t.Errorf("qemu: %v\n%s", err, out)
	}
}
