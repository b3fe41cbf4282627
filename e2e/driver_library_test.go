package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

const nvmlLibrary, dcgmLibrary = "libnvidia-ml.so.1", "libdcgm.so.4"

var libDir = "usr/lib/" + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "-linux-gnu/"

func fakeLibrary(name string) string { return rig.ReadFile(filepath.Join(buildDir, rig.Current, name)) }

// hostWithoutLibraries has a GPU, and nothing on the loader's path.
func hostWithoutLibraries(t *testing.T) *host {
	h := newHost(t, rig.H100s(1))
	h.Set = rig.NoDriver
	return h
}

func TestLibraryIsFoundOffTheLoadersPath(t *testing.T) {
	for _, dir := range []string{"run/nvidia/driver/" + libDir, "run/nvidia/driver/usr/lib64/", "home/kubernetes/bin/nvidia/lib64/", "usr/lib64/"} {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			h := hostWithoutLibraries(t)
			h.Write(dir+"libnvidia-ml.so.590.48.01", fakeLibrary(nvmlLibrary))
			h.Link(dir+nvmlLibrary, "libnvidia-ml.so.590.48.01")
			h.Write(dir+"libc.so.6", "another system's, which must not be loaded")
			h.Write(libDir+dcgmLibrary, fakeLibrary(dcgmLibrary))
			for _, backend := range backends {
				h.run(0, backend).has("nvidia_temperatures 59", "nvidia_clock_graphics_mhz 1980")
			}
			contains(t, h.finish(h.Command("doctor", dcgm)).stdout, "/root/"+dir+"libnvidia-ml.so.590.48.01\n", "/root/"+libDir+dcgmLibrary+"\n")
		})
	}
}

func TestLibraryPathWinsAndNeverFallsBack(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	flag := "--backend.library-path=" + h.Dir + "/lib"
	for _, backend := range backends {
		h.run(3, flag, backend).driverDown("library_not_found").says(h.Dir+"/lib", "no such file")
	}
	rig.WriteFile(h.Dir+"/lib/"+nvmlLibrary, rig.ReadFile(filepath.Join(buildDir, rig.Old470, nvmlLibrary)))
	h.run(0, flag).has("nvidia_temperatures 59").lacks("nvidia_memory_reserved_bytes")
	contains(t, h.finish(h.Command("doctor", flag, dcgm)).stdout, "/lib/"+nvmlLibrary+"\n")
}

func TestDaemonFollowsADriverThatComesAndIsUpgraded(t *testing.T) {
	for _, mode := range []string{"--no-backend.keep-open", "--backend.keep-open"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			h := hostWithoutLibraries(t)
			d := h.daemon(mode)
			h.await(`nvidia_error{reason="library_not_found"} 1`)
			library := "run/nvidia/driver/" + libDir + nvmlLibrary
			h.Write(library, rig.ReadFile(filepath.Join(buildDir, rig.Old470, nvmlLibrary)))
			h.await("nvidia_temperatures 59").lacks("nvidia_memory_reserved_bytes")

			h.Scenario("fault nvmlDeviceGetCount_v2 18", rig.H100s(1))
			h.await(`nvidia_error{reason="version_mismatch"} 1`)
			h.Write(library, fakeLibrary(nvmlLibrary))
			h.awaitCycles(2)
			h.Scenario(rig.H100s(1))
			h.await("nvidia_memory_reserved_bytes 502267904")
			d.stop()
		})
	}
}

func TestOnlyRootRefusesALibraryThatOthersCanReplace(t *testing.T) {
	t.Parallel()
	h := hostWithoutLibraries(t)
	h.Write("run/nvidia/driver/usr/lib64/"+nvmlLibrary, fakeLibrary(nvmlLibrary))
	rig.Must(os.Chmod(h.Root+"/run/nvidia", 0o777))
	if os.Geteuid() == 0 {
		h.run(3).driverDown("library_not_found").says("/run/nvidia, so root runs no code from there")
	} else {
		h.run(0).has("nvidia_temperatures 59")
	}
}
