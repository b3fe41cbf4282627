package collector

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The default lists of dcgm-exporter, without DCGM_FI_. A field with no type is a gauge.
const (
	defaults48 = `
		DEV_SM_CLOCK DEV_MEM_CLOCK DEV_MEMORY_TEMP DEV_GPU_TEMP DEV_POWER_USAGE DEV_TOTAL_ENERGY_CONSUMPTION:counter
		DEV_PCIE_REPLAY_COUNTER:counter DEV_GPU_UTIL DEV_MEM_COPY_UTIL DEV_ENC_UTIL DEV_DEC_UTIL DEV_XID_ERRORS
		DEV_FB_FREE DEV_FB_USED DEV_FB_RESERVED DEV_NVLINK_BANDWIDTH_TOTAL:counter DEV_VGPU_LICENSE_STATUS
		DEV_UNCORRECTABLE_REMAPPED_ROWS:counter DEV_CORRECTABLE_REMAPPED_ROWS:counter DEV_ROW_REMAP_FAILURE DRIVER_VERSION:label
		PROF_GR_ENGINE_ACTIVE PROF_PIPE_TENSOR_ACTIVE PROF_DRAM_ACTIVE PROF_PCIE_TX_BYTES PROF_PCIE_RX_BYTES`
	defaults49 = `
		DEV_SM_CLOCK_HERTZ DEV_MEMORY_CLOCK_HERTZ DEV_MEMORY_TEMP_CELSIUS DEV_GPU_TEMP_CELSIUS DEV_BOARD_POWER_WATTS
		DEV_GPU_ENERGY_JOULES_TOTAL:counter DEV_PCIE_REPLAY_TOTAL:counter DEV_GPU_UTIL_RATIO DEV_MEMORY_UTIL_RATIO DEV_ENC_UTIL_RATIO
		DEV_DEC_UTIL_RATIO DEV_XID_ERROR DEV_FB_CAPACITY_BYTES DEV_FB_FREE_BYTES DEV_FB_USED_BYTES DEV_FB_RESERVED_BYTES
		DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND DEV_VGPU_LICENSE_STATUS DEV_ROW_REMAP_UNCORRECTABLE_TOTAL:counter
		DEV_ROW_REMAP_CORRECTABLE_TOTAL:counter DEV_ROW_REMAP_FAILED SYSTEM_DRIVER_VERSION:label PROF_GR_ENGINE_UTIL_RATIO
		PROF_TENSOR_UTIL_RATIO PROF_DRAM_UTIL_RATIO PROF_PCIE_TX_BYTES PROF_PCIE_RX_BYTES`
)

func TestDefaultListsAreThoseOfDCGMExporter(t *testing.T) {
	for names, fields := range map[DCGMNames]string{DCGMNames48: defaults48, DCGMNames49: defaults49, DCGMNamesBoth: defaults48 + defaults49} {
		want := slices.Compact(slices.Sorted(strings.FieldsSeq(fields)))
		list := DefaultDCGMListOf(names)
		var got []string
		for _, f := range slices.Concat(list.metrics, list.labels) {
			got = append(got, strings.TrimSuffix(strings.TrimPrefix(f.name, "DCGM_FI_")+":"+f.kind, ":gauge"))
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", names, diff)
		}
	}
}
