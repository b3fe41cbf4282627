//go:build e2e

package e2e

import (
	"debug/elf"
	"slices"
	"strings"
	"sync"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// nvidiaLibraries returns the directory with NVIDIA's own 470 and 535.
var nvidiaLibraries = sync.OnceValue(func() string { return rig.Output(rig.Repo(), "scripts/nvidia-libraries.sh") })

func TestSystemNVIDIALibraryInTheSandbox(t *testing.T) {
	share := fillShare(t, "nvidia.sh")
	rig.Output(nvidiaLibraries(), "cp", "-r", "470", "535", share)
	rig.WriteFile(share+"/scenario", rig.RealHost{Name: "h100-x8"}.Scenario())
	rig.WriteFile(share+"/real.smi", rig.ReadFile(rig.Repo("testdata/cards/h100-x8.smi")))
	runVM(t, share)
}

func exports(library string) (names []string) {
	file := rig.Get(elf.Open(library))
	defer func() { rig.Must(file.Close()) }()
	for _, s := range rig.Get(file.DynamicSymbols()) {
		if s.Section != elf.SHN_UNDEF && strings.HasPrefix(s.Name, "nvml") {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A call of a function that the library lacks ends the worker. So the fake, cut down to what
// a real library exports, is taken along every route that the campaign uses to reach all calls.
func TestSystemExportTablesOfRealDrivers(t *testing.T) {
	for version, driver := range map[string]string{"470": "470.256.02", "535": "535.247.01"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			libraries := t.TempDir()
			exported := exports(nvidiaLibraries() + "/" + version + "/" + nvmlLibrary)
			cut := libraries + "/" + version + "/" + nvmlLibrary
			rig.WriteFile(libraries+"/map", "{ global: "+strings.Join(exported, "; ")+"; local: *; };")
			rig.BuildLibrary("gcc", "nvml", cut, "-Wl,--version-script="+libraries+"/map", "-Wl,--undefined-version")
			rig.WriteFile(libraries+"/"+version+"/"+dcgmLibrary, fakeLibrary(dcgmLibrary))
			if version == rig.Old470 {
				same(t, exports(cut), exports(buildDir+"/"+rig.Old470+"/"+nvmlLibrary))
			}
			for _, name := range notCalled {
				if strings.HasPrefix(name, "nvml") && !slices.Contains(exported, name) {
					t.Errorf("%s is not exported, and no route shows that it is guarded", name)
				}
			}
			for _, r := range routes {
				r.set = version
				r.driver += "\ndriver " + driver
				h := r.host(t)
				h.Libraries = libraries
				r.publish(h, "").has(`nvidia_temperatures{minor="0"} 59`, `nvidia_compute_processes{minor="0"} 1`).
					count("nvidia_mig_instance_info", 4).lacks("nvidia_error", "nvidia_read_failed")
			}
		})
	}
}
