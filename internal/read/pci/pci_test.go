package pci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// plug takes files as "name=text", or "name>target" for a link.
func plug(t *testing.T, root host.Root, name string, files ...string) {
	for _, file := range files {
		at := strings.IndexAny(file, "=>")
		path := root.Path(devicesDir, name, file[:at])
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && file[at] == '>' {
			err = os.Symlink(file[at+1:], path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(file[at+1:]+"\n"), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

const nvidia, gpu, bound = "vendor=0x10de", "class=0x030200", "driver>../../drivers/nvidia"

func TestOnlyPhysicalGPUsAreFound(t *testing.T) {
	root := host.Root(t.TempDir())
	if bus, err := Read(root, observed.Bus{}, true); err != nil || bus.Stamp != "" {
		t.Errorf("without sysfs: %+v, %v", bus, err)
	}
	plug(t, root, "0000:01:00.0", nvidia, "class=0x030000", bound, "power/control=auto", "power/runtime_status=suspended")
	plug(t, root, "0000:01:00.1", nvidia, "class=0x040300")
	plug(t, root, "0000:02:00.0", "vendor=0x1a03", "class=0x030000")
	plug(t, root, "0000:3b:00.0", nvidia, gpu, bound, "power/control=on", "aer_dev_fatal=DLP 1\nTOTAL_ERR_FATAL 1", "aer_dev_nonfatal=CmpltTO 2\nTOTAL_ERR_NONFATAL 2")
	plug(t, root, "0000:3b:00.4", nvidia, gpu, "physfn>../0000:3b:00.0")
	plug(t, root, "0000:3c:00.0", nvidia, gpu, "driver>../vfio-pci", "aer_dev_fatal=TOTAL_ERR_FATAL 1")
	plug(t, root, "0000:3d:00.0", nvidia, gpu, "driver_override=vfio-pci")
	plug(t, root, "0000:c4:00.0", nvidia, "class=0x068000")
	plug(t, root, "10000:0a:00.0", nvidia, gpu, "driver_override=(null)", "power/control=auto", "power/runtime_status=active")
	want := []observed.BusGPU{
		{Address: "00000000:01:00.0", Driver: "nvidia", MaySleep: true, Suspended: true},
		{Address: "00000000:3B:00.0", Driver: "nvidia", Errors: 3},
		{Address: "00000000:3C:00.0", Driver: "vfio-pci"},
		{Address: "00000000:3D:00.0", Driver: "vfio-pci"},
		{Address: "00010000:0A:00.0", MaySleep: true},
	}
	var bus observed.Bus
	read := func() {
		t.Helper()
		var err error
		if bus, err = Read(root, bus, true); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, bus.GPUs); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
		if !bus.HasSwitches() {
			t.Error("the NVSwitch was not found")
		}
	}
	read()

	// The other devices are not read again until one comes or goes.
	plug(t, root, "0000:02:00.0", "vendor="+strings.Repeat("x", fileLimit))
	read()
	plug(t, root, "0000:00:01.0", nvidia, gpu)
	if _, err := Read(root, bus, true); err == nil || !strings.Contains(err.Error(), "larger than the limit") {
		t.Errorf("an oversized file gave %v", err)
	}
	plug(t, root, "0000:02:00.0", "vendor=0x1a03")
	want = append([]observed.BusGPU{{Address: "00000000:00:01.0"}}, want...)
	read()
}

// plugBelowBridges puts a GPU under a switch's port and a root port, as the kernel's tree of devices does.
func plugBelowBridges(t *testing.T, root host.Root) (rootPort, switchPort string) {
	const tree = "../../../devices/pci0000:38/"
	rootPort = tree + "0000:38:01.0"
	switchPort = rootPort + "/0000:3a:00.0"
	plug(t, root, switchPort+"/0000:3b:00.0", nvidia, gpu, bound)
	plug(t, root, "", "0000:3b:00.0>"+switchPort+"/0000:3b:00.0")
	return rootPort, switchPort
}

func TestErrorsOfTheBridgesAboveAGPU(t *testing.T) {
	for name, c := range map[string]struct {
		rootPort, switchPort string
		errors               uint64
		unreadable           bool
	}{
		"none":                 {"aer_dev_fatal=TOTAL_ERR_FATAL 0", "aer_dev_nonfatal=TOTAL_ERR_NONFATAL 0", 0, false},
		"on both":              {"aer_dev_fatal=SDES 1\nTOTAL_ERR_FATAL 1", "aer_dev_nonfatal=TOTAL_ERR_NONFATAL 2", 3, false},
		"seen by the root":     {"aer_rootport_total_err_fatal=4", "vendor=0x1000", 4, false},
		"from scanning a bus":  {"vendor=0x8086", "aer_dev_nonfatal=UnsupReq 5\nTOTAL_ERR_NONFATAL 5", 0, false},
		"a count that is none": {"aer_dev_fatal=TOTAL_ERR_FATAL x", "vendor=0x1000", 0, true},
	} {
		root := host.Root(t.TempDir())
		rootPort, switchPort := plugBelowBridges(t, root)
		plug(t, root, rootPort, c.rootPort)
		plug(t, root, switchPort, c.switchPort)
		bus, err := Read(root, observed.Bus{}, false)
		if err != nil || bus.GPUs[0].BridgeErrors != c.errors || bus.GPUs[0].ErrorsUnreadable != c.unreadable {
			t.Errorf("%s: %+v, %v", name, bus.GPUs, err)
		}
	}
}

func TestPeerSetup(t *testing.T) {
	config := func(control byte) string {
		space := make([]byte, 0x200)
		copy(space[0x100:], []byte{0x01, 0x00, 0x01, 0x14}) // AER, and the next capability at 0x140
		copy(space[0x140:], []byte{0x0d, 0x00, 0x01, 0x00, 0x1f, 0x00, control})
		return "config=" + string(space)
	}
	root := host.Root(t.TempDir())
	rootPort, switchPort := plugBelowBridges(t, root)
	bus := observed.Bus{GPUs: []observed.BusGPU{{Address: "00000000:3B:00.0"}}}
	expect := func(want PeerSetup) {
		t.Helper()
		if diff := cmp.Diff(want, ReadPeerSetup(root, bus)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
	plug(t, root, rootPort, config(0x1d)) // it is not between two peers
	plug(t, root, switchPort, config(0))
	plug(t, root, "0000:3b:00.0", "iommu_group/type=identity")
	expect(PeerSetup{})
	plug(t, root, switchPort, config(0x1d))
	plug(t, root, "0000:3b:00.0", "iommu_group/type=DMA-FQ")
	expect(PeerSetup{ACSBridges: []string{"0000:3a:00.0"}, TranslatedGPUs: 1})
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"0000:3b:00.0", "10000:0a:00.7", "0000:00:00", "0:0:0:0", "3b:00.0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		Dir("/", s) // a state may hold anything
		if address, ok := observed.PCIAddress(s); ok {
			name := filepath.Base(Dir("/", address))
			if again, _ := observed.PCIAddress(name); again != address || len(name) < len("0000:00:00.0") {
				t.Errorf("%q is %q, in sysfs %q, and then %q", s, address, name, again)
			}
		}
	})
}

func TestAGarbledIDIsAnErrorAndNoEmptyBus(t *testing.T) {
	for _, garbled := range []string{"vendor=junk", "class=junk"} {
		root := host.Root(t.TempDir())
		plug(t, root, "0000:3b:00.0", nvidia, gpu, garbled)
		if _, err := Read(root, observed.Bus{}, false); err == nil || !strings.Contains(err.Error(), "not in the kernel's format") {
			t.Errorf("%s: %v", garbled, err)
		}
	}
}
