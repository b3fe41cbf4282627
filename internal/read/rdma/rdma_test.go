package rdma

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

type sysfs struct {
	t *testing.T
	Reader
}

func newSysfs(t *testing.T) *sysfs { return &sysfs{t: t, Reader: Reader{Root: host.Root(t.TempDir())}} }

func (s *sysfs) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *sysfs) write(path, text string) {
	s.must(os.MkdirAll(filepath.Dir(s.Root.Path(path)), 0o755))
	s.must(os.WriteFile(s.Root.Path(path), []byte(text+"\n"), 0o644))
}

func (s *sysfs) set(adapter, file, text string) {
	s.write(filepath.Join(classDir, adapter, file), text)
}

// add makes an adapter with one active port.
func (s *sysfs) add(name, address string) {
	s.set(name, "ports/1/state", "4: ACTIVE")
	s.set(name, "ports/1/link_layer", "InfiniBand")
	s.set(name, "ports/1/rate", "400 Gb/sec (4X NDR)")
	s.set(name, "ports/1/counters/link_downed", "2")
	s.set(name, "ports/1/counters/symbol_error", "N/A (no PMA)")
	if address != "" {
		s.write("sys/bus/pci/devices/"+address+"/vendor", "0x15b3")
		s.must(os.Symlink(s.Root.Path("sys/bus/pci/devices", address), s.Root.Path(classDir, name, "device")))
	}
}

func (s *sysfs) same(want, got any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("-want +got:\n%s", diff)
	}
}

func TestOnlyPhysicalComputeAdaptersAreRead(t *testing.T) {
	s := newSysfs(t)
	adapters, _, err := s.Read(nil, nil, time.Hour)
	s.must(err)
	s.same(0, len(adapters))

	s.add("mlx5_0", "0000:1a:00.0")
	s.add("mlx5_1", "0000:1b:00.0")
	s.set("mlx5_1", "ports/1/state", "1: DOWN")
	s.add("mlx5_2", "0000:1c:00.0")
	s.set("mlx5_2", "ports/1/link_layer", "Ethernet")
	s.set("mlx5_2", "ports/1/rate", "2.5 Gb/sec (1X SDR)")
	s.set("mlx5_2", "device/net/eth2/carrier_changes", "7")
	s.add("rxe0", "")
	s.add("virtual", "0000:1a:00.2")
	s.set("virtual", "device/physfn", "")
	// Only one function of a management adapter has the mark.
	s.add("bridge0", "0000:05:00.0")
	s.add("bridge1", "0000:05:00.1")
	s.set("bridge1", "device/vpd", "MLX:MN=MLNX:SMDL=SW_MNG")
	s.write("sys/bus/pci/devices/0000:1d:00.0/vendor", "0x15b3")
	s.must(os.Symlink("../../drivers/vfio-pci", s.Root.Path("sys/bus/pci/devices/0000:1d:00.0/driver")))

	expected := []Expected{{"mlx5_0", "00000000:1A:00.0", 1}, {"mlx5_2", "00000000:1C:00.0", 1}, {"passed", "00000000:1D:00.0", 1}, {"gone", "00000000:1E:00.0", 1}}
	adapters, _, err = s.Read(expected, nil, time.Hour)
	s.must(err)
	s.same([]observed.RDMAAdapter{
		{Name: "mlx5_0", Address: "00000000:1A:00.0", Ports: []observed.RDMAPort{{Number: 1, State: "ACTIVE", Rate: 400, Counters: map[string]uint64{"link_downed": 2}}}},
		{Name: "mlx5_1", Address: "00000000:1B:00.0", Ports: []observed.RDMAPort{{Number: 1, State: "DOWN"}}},
		{Name: "mlx5_2", Address: "00000000:1C:00.0", Ports: []observed.RDMAPort{{Number: 1, State: "ACTIVE", Ethernet: true, Rate: 2.5, Counters: map[string]uint64{"link_downed": 3}}}},
		{Name: "rxe0", Ports: []observed.RDMAPort{{Number: 1, State: "ACTIVE", Rate: 400}}},
		{Name: "passed", Address: "00000000:1D:00.0", GivenAway: true},
	}, adapters)
}

func TestAGarbledFileGivesNoValue(t *testing.T) {
	for file, want := range map[string]observed.RDMAPort{
		"state":                {Number: 1},
		"link_layer":           {Number: 1},
		"rate":                 {Number: 1, State: "ACTIVE", Garbled: true, Counters: map[string]uint64{"link_downed": 2}},
		"counters/link_downed": {Number: 1, State: "ACTIVE", Garbled: true, Rate: 400, Counters: map[string]uint64{}},
	} {
		for _, garbage := range []string{"", "\xff\x00", "NaN", "-1", "1e300"} {
			s := newSysfs(t)
			s.add("rxe0", "")
			s.set("rxe0", "ports/1/"+file, garbage)
			adapters, _, err := s.Read([]Expected{{Adapter: "rxe0", Port: 1}}, nil, time.Hour)
			s.same([]observed.RDMAPort{want}, adapters[0].Ports)
			if err == nil || !strings.Contains(err.Error(), file) {
				t.Errorf("%q in %s gave the error %v", garbage, file, err)
			}
		}
	}
}

func TestAFileThatGaveEINVALIsNotReadAgain(t *testing.T) {
	s := newSysfs(t)
	s.add("mlx5_0", "0000:1a:00.0")
	reads := 0
	s.readFile = func(path string, limit int) ([]byte, error) {
		if strings.HasSuffix(path, "/rate") {
			reads++
			return nil, unix.EINVAL
		}
		return host.ReadFile(path, limit)
	}
	_, memory, err := s.Read(nil, nil, time.Hour)
	s.must(err)
	adapters, _, err := s.Read(nil, memory, 2*time.Hour)
	s.must(err)
	s.same(1, reads)
	s.same([]observed.RDMAPort{{Number: 1, State: "ACTIVE"}}, adapters[0].Ports)
}

func TestAReadThatBlocksCostsOnlyItsAdapter(t *testing.T) {
	s := newSysfs(t)
	s.add("mlx5_0", "0000:1a:00.0")
	s.add("mlx5_1", "0000:1b:00.0")
	var blocked atomic.Int32
	release := make(chan struct{})
	s.readFile = func(path string, limit int) ([]byte, error) {
		if strings.HasSuffix(path, "mlx5_0/ports/1/state") {
			blocked.Add(1)
			<-release
		}
		return host.ReadFile(path, limit)
	}
	var memory Memory
	read := func(r *Reader, now time.Duration, unreadable bool) {
		t.Helper()
		adapters, next, err := r.Read(nil, memory, now)
		memory = next
		s.same(unreadable, err != nil)
		s.same(unreadable, adapters[0].Unreadable)
		s.same(true, adapters[1].Ports[0].Active())
	}
	read(&s.Reader, time.Hour, true)
	// Neither the same daemon nor the timer's next run adds a read to the one that is stuck.
	read(&s.Reader, time.Hour+retryAfter, true)
	nextRun := &Reader{Root: s.Root, readFile: s.readFile}
	read(nextRun, time.Hour+time.Minute, true)
	s.same(int32(1), blocked.Load())

	close(release)
	read(nextRun, time.Hour+retryAfter, false)
}
