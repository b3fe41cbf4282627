package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/e2e/rig"
)

const standIn = "--collector.dcgm-exporter"

// counters writes a counters file, and returns its flag.
func (h *host) counters(lines ...string) string {
	rig.WriteFile(h.Dir+"/counters.csv", strings.Join(lines, "\n"))
	return standIn + ".counters=" + h.Dir + "/counters.csv"
}

// allCounters has every field of the catalogue, under its name up to 4.8 or from 4.9.
func (h *host) allCounters(release string) string {
	row := regexp.MustCompile("(?m)^\\| [*`]+(DCGM_\\w+)[*`]+ \\| [*`]+(DCGM_\\w+)[*`]+ \\| (\\w+) \\|")
	column := map[string]int{"4.8": 1, "4.9": 2}[release]
	var lines []string
	for _, cells := range row.FindAllStringSubmatch(collector.Catalogue(), -1) {
		lines = append(lines, cells[column]+", "+cells[3])
	}
	return h.counters(lines...)
}

// dcgmFigures has a line of the scenario, and the series that it gives up to 4.8 and from 4.9.
// All figures differ, which shows a swapped field or a wrong unit.
var dcgmFigures = []struct{ scenario, old, new string }{
	{"clock_sm 1002", "DEV_SM_CLOCK 1002", "DEV_SM_CLOCK_HERTZ 1002e6"},
	{"clock_memory 1003", "DEV_MEM_CLOCK 1003", "DEV_MEMORY_CLOCK_HERTZ 1003e6"},
	{"clock_sm_max 2002", "DEV_MAX_SM_CLOCK 2002", "DEV_SM_MAX_CLOCK_HERTZ 2002e6"},
	{"clock_memory_max 2003", "DEV_MAX_MEM_CLOCK 2003", "DEV_MEMORY_MAX_CLOCK_HERTZ 2003e6"},
	{"temperature 61", "DEV_GPU_TEMP 61", "DEV_GPU_TEMP_CELSIUS 61"},
	{"temperature_memory 62", "DEV_MEMORY_TEMP 62", "DEV_MEMORY_TEMP_CELSIUS 62"},
	{"slowdown 93", "DEV_SLOWDOWN_TEMP 93", "DEV_GPU_TEMP_SLOWDOWN_CELSIUS 93"},
	{"shutdown 96", "DEV_SHUTDOWN_TEMP 96", "DEV_GPU_TEMP_SHUTDOWN_CELSIUS 96"},
	{"power_mw 123457", "DEV_POWER_USAGE 123.457", "DEV_BOARD_POWER_WATTS 123.457"},
	{"energy_mj 5000000001", "DEV_TOTAL_ENERGY_CONSUMPTION 5000000001", "DEV_GPU_ENERGY_JOULES_TOTAL 5000000.001"},
	{"power_limit_mw 500000", "DEV_ENFORCED_POWER_LIMIT 500", "DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS 500"},
	{"power_default_mw 600000", "DEV_POWER_MGMT_LIMIT_DEF 600", "DEV_BOARD_POWER_LIMIT_DEFAULT_WATTS 600"},
	{"utilization 71", "DEV_GPU_UTIL 71", "DEV_GPU_UTIL_RATIO 0.71"},
	{"utilization_memory 72", "DEV_MEM_COPY_UTIL 72", "DEV_MEMORY_UTIL_RATIO 0.72"},
	{"encoder 73", "DEV_ENC_UTIL 73", "DEV_ENC_UTIL_RATIO 0.73"},
	{"decoder 74", "DEV_DEC_UTIL 74", "DEV_DEC_UTIL_RATIO 0.74"},
	{"memory_total 102", "DEV_FB_TOTAL 102", "DEV_FB_CAPACITY_BYTES 106954752"},
	{"memory_used 10", "DEV_FB_USED 10", "DEV_FB_USED_BYTES 10485760"},
	{"memory_free 90", "DEV_FB_FREE 90", "DEV_FB_FREE_BYTES 94371840"},
	{"memory_reserved 2", "DEV_FB_RESERVED 2", "DEV_FB_RESERVED_BYTES 2097152"},
	{"fan 104", "DEV_FAN_SPEED 104", "DEV_FAN_SPEED_RATIO 1.04"},
	{"pstate 8", "DEV_PSTATE 8", "DEV_GPU_PSTATE 8"},
	{"clock_events 0x44", "DEV_CLOCK_THROTTLE_REASONS 68", "DEV_CLOCKS_EVENT_REASONS 68"},
	{"compute_mode 3", "DEV_COMPUTE_MODE 3", "DEV_GPU_COMPUTE_MODE 3"},
	{"persistence 1", "DEV_PERSISTENCE_MODE 1", "DEV_GPU_PERSISTENCE_MODE 1"},
	{"licensed 1", "DEV_VGPU_LICENSE_STATUS 1", "DEV_VGPU_LICENSE_STATUS 1"},
	{"time_power_ns 1e9", "DEV_POWER_VIOLATION 1e9", "DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL 1"},
	{"time_thermal_ns 2e9", "DEV_THERMAL_VIOLATION 2e9", "DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL 2"},
	{"time_sync_ns 3e9", "DEV_SYNC_BOOST_VIOLATION 3e9", "DEV_GPU_SYNC_BOOST_THROTTLE_SECONDS_TOTAL 3"},
	{"time_board_ns 4e9", "DEV_BOARD_LIMIT_VIOLATION 4e9", "DEV_GPU_LIMIT_THROTTLE_SECONDS_TOTAL 4"},
	{"time_low_ns 5e9", "DEV_LOW_UTIL_VIOLATION 5e9", "DEV_GPU_LOW_UTIL_THROTTLE_SECONDS_TOTAL 5"},
	{"time_reliability_ns 6e9", "DEV_RELIABILITY_VIOLATION 6e9", "DEV_GPU_RELIABILITY_THROTTLE_SECONDS_TOTAL 6"},
	{"pcie_gen 3", "DEV_PCIE_LINK_GEN 3", "DEV_PCIE_LINK_GEN 3"},
	{"pcie_gen_max 4", "DEV_PCIE_MAX_LINK_GEN 4", "DEV_PCIE_MAX_LINK_GEN 4"},
	{"pcie_width 8", "DEV_PCIE_LINK_WIDTH 8", "DEV_PCIE_LINK_WIDTH 8"},
	{"pcie_width_max 16", "DEV_PCIE_MAX_LINK_WIDTH 16", "DEV_PCIE_MAX_LINK_WIDTH 16"},
	{"pcie_replays 33", "DEV_PCIE_REPLAY_COUNTER 33", "DEV_PCIE_REPLAY_TOTAL 33"},
	{"ecc 1", "DEV_ECC_CURRENT 1", "DEV_ECC_MODE 1"},
	{"ecc_pending 0", "DEV_ECC_PENDING 0", "DEV_ECC_PENDING 0"},
	{"ecc_corrected 41", "DEV_ECC_SBE_AGG_TOTAL 41", "DEV_ECC_SBE_AGG_TOTAL 41"},
	{"ecc_uncorrected 42", "DEV_ECC_DBE_AGG_TOTAL 42", "DEV_ECC_DBE_AGG_TOTAL 42"},
	{"ecc_corrected_volatile 43", "DEV_ECC_SBE_VOL_TOTAL 43", "DEV_ECC_SBE_VOL_TOTAL 43"},
	{"ecc_uncorrected_volatile 44", "DEV_ECC_DBE_VOL_TOTAL 44", "DEV_ECC_DBE_VOL_TOTAL 44"},
	{"remapped_correctable 45", "DEV_CORRECTABLE_REMAPPED_ROWS 45", "DEV_ROW_REMAP_CORRECTABLE_TOTAL 45"},
	{"remapped_uncorrectable 46", "DEV_UNCORRECTABLE_REMAPPED_ROWS 46", "DEV_ROW_REMAP_UNCORRECTABLE_TOTAL 46"},
	{"remap_pending 0", "DEV_ROW_REMAP_PENDING 0", "DEV_ROW_REMAP_PENDING 0"},
	{"remap_failed 1", "DEV_ROW_REMAP_FAILURE 1", "DEV_ROW_REMAP_FAILED 1"},
	{"retired_single_bit 47", "DEV_RETIRED_SBE 47", "DEV_PAGE_RETIRED_SBE_TOTAL 47"},
	{"retired_double_bit 48", "DEV_RETIRED_DBE 48", "DEV_PAGE_RETIRED_DBE_TOTAL 48"},
	{"retired_pending 1", "DEV_RETIRED_PENDING 1", "DEV_PAGE_RETIRED_PENDING 1"},
	{"links_flit_errors 11", "DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL 11", "DEV_NVLINK_CRC_FLIT_ERROR_TOTAL 11"},
	{"links_data_errors 12", "DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL 12", "DEV_NVLINK_CRC_DATA_ERROR_TOTAL 12"},
	{"links_replays 13", "DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL 13", "DEV_NVLINK_REPLAY_ERROR_TOTAL 13"},
	{"links_recoveries 14", "DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL 14", "DEV_NVLINK_RECOVERY_ERROR_TOTAL 14"},
	{"link_tx_kib 1", "DEV_NVLINK_BANDWIDTH_TOTAL 0", "DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND 0"},
	{"link_rx_kib 1", "DEV_NVLINK_BANDWIDTH_L0 0", "DEV_NVLINK_THROUGHPUT_L0_BYTES_PER_SECOND 0"},
	{"activity_graphics 81", "PROF_GR_ENGINE_ACTIVE 0.81", "PROF_GR_ENGINE_UTIL_RATIO 0.81"},
	{"activity_sm 82", "PROF_SM_ACTIVE 0.82", "PROF_SM_UTIL_RATIO 0.82"},
	{"activity_occupancy 83", "PROF_SM_OCCUPANCY 0.83", "PROF_SM_OCCUPANCY_RATIO 0.83"},
	{"activity_tensor 84", "PROF_PIPE_TENSOR_ACTIVE 0.84", "PROF_TENSOR_UTIL_RATIO 0.84"},
	{"activity_memory 85", "PROF_DRAM_ACTIVE 0.85", "PROF_DRAM_UTIL_RATIO 0.85"},
	{"activity_fp64 64", "PROF_PIPE_FP64_ACTIVE 0.64", "PROF_FP64_UTIL_RATIO 0.64"},
	{"activity_fp32 32", "PROF_PIPE_FP32_ACTIVE 0.32", "PROF_FP32_UTIL_RATIO 0.32"},
	{"activity_fp16 16", "PROF_PIPE_FP16_ACTIVE 0.16", "PROF_FP16_UTIL_RATIO 0.16"},
	{"traffic_tx_mib 1\npcie_tx 1024", "PROF_PCIE_TX_BYTES 1048576", "PROF_PCIE_TX_BYTES 1048576"},
	{"traffic_rx_mib 2\npcie_rx 2048", "PROF_PCIE_RX_BYTES 2097152", "PROF_PCIE_RX_BYTES 2097152"},
	{"links_tx_mib 3", "PROF_NVLINK_TX_BYTES 3145728", "PROF_NVLINK_TX_BYTES 3145728"},
	{"links_rx_mib 4", "PROF_NVLINK_RX_BYTES 4194304", "PROF_NVLINK_RX_BYTES 4194304"},
	{"", "DEV_XID_ERRORS 0", "DEV_XID_ERROR 0"},
	{"", "DEV_MIG_MODE 0", "DEV_MIG_MODE 0"},
	{"", "DEV_FB_USED_PERCENT 0.1", "DEV_FB_USED_RATIO 0.1"},
	{"", "DEV_COUNT 1", "SYSTEM_GPU_QUANTITY 1"},
	{"recovery 2", "DEV_GET_GPU_RECOVERY_ACTION 2", "DEV_GPU_RECOVERY_ACTION 2"},
	{"", "DEV_PCIE_TX_THROUGHPUT 1024", "DEV_PCIE_TX_THROUGHPUT 1024"},
	{"", "DEV_PCIE_RX_THROUGHPUT 2048", "DEV_PCIE_RX_THROUGHPUT 2048"},
	{"clock_video 1004", "DEV_VIDEO_CLOCK 1004", "DEV_VIDEO_CLOCK_HERTZ 1004e6"},
	{"thermal_margin 29", "DEV_GPU_TEMP_LIMIT 29", "DEV_GPU_TEMP_MARGIN_CELSIUS 29"},
	{"power_instant_mw 130000", "DEV_POWER_USAGE_INSTANT 130", "DEV_BOARD_POWER_RAW_WATTS 130"},
	{"power_requested_mw 550000", "DEV_POWER_MGMT_LIMIT 550", "DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS 550"},
	{"power_min_mw 200000", "DEV_POWER_MGMT_LIMIT_MIN 200", "DEV_BOARD_POWER_LIMIT_MIN_WATTS 200"},
	{"power_max_mw 700000", "DEV_POWER_MGMT_LIMIT_MAX 700", "DEV_BOARD_POWER_LIMIT_MAX_WATTS 700"},
	{"bar1_total 256", "DEV_BAR1_TOTAL 256", "DEV_BAR1_CAPACITY_BYTES 268435456"},
	{"bar1_used 6", "DEV_BAR1_USED 6", "DEV_BAR1_USED_BYTES 6291456"},
	{"", "DEV_BAR1_FREE 250", "DEV_BAR1_FREE_BYTES 262144000"},
	{"spare_rows_none 7", "DEV_BANKS_REMAP_ROWS_AVAIL_NONE 7", "DEV_BANK_REMAP_AVAIL_NONE 7"},
	{"sram_threshold 1", "DEV_THRESHOLD_SRM 1", "DEV_SRAM_EXCEEDED 1"},
	{"unrepairable 0", "DEV_MEMORY_UNREPAIRABLE_FLAG 0", "DEV_MEMORY_UNREPAIRABLE 0"},
	{"fabric_health 170", "DEV_FABRIC_HEALTH_MASK 170", "DEV_FABRIC_HEALTH_MASK 170"},
	{"fabric_summary 3", "DEV_FABRIC_HEALTH_SUMMARY 3", "DEV_FABRIC_HEALTH_SUMMARY 3"},
}

// dcgmLabels has the name of each label row up to 4.8 and from 4.9, and its value.
var dcgmLabels = []struct{ old, new, value string }{
	{"DRIVER_VERSION", "SYSTEM_DRIVER_VERSION", "590.48.01"},
	{"NVML_VERSION", "SYSTEM_NVML_VERSION", "13.590"},
	{"DEV_NAME", "DEV_GPU_NAME", "NVIDIA H100 80GB HBM3"},
	{"DEV_MINOR_NUMBER", "DEV_GPU_MINOR_NUMBER", "5"},
	{"DEV_BRAND", "DEV_GPU_BRAND", "NVIDIA"},
	{"DEV_SERIAL", "DEV_BOARD_SERIAL", "1650000000001"},
	{"DEV_VBIOS_VERSION", "DEV_VBIOS_VERSION", "96.00.A5.00.01"},
	{"DEV_OEM_INFOROM_VER", "DEV_INFOROM_OEM_VERSION", "2.1"},
	{"DEV_ECC_INFOROM_VER", "DEV_INFOROM_ECC_VERSION", "7.16"},
	{"DEV_POWER_INFOROM_VER", "DEV_INFOROM_POWER_VERSION", "3.3"},
	{"DEV_INFOROM_IMAGE_VER", "DEV_INFOROM_IMAGE_VERSION", "G520.0200.00.05"},
}

func TestDCGMExporterFieldsHaveDCGMsUnits(t *testing.T) {
	for _, c := range []struct{ release, backend string }{{"4.8", backends[0]}, {"4.8", dcgm}, {"4.9", backends[0]}} {
		t.Run(c.release+c.backend, func(t *testing.T) {
			t.Parallel()
			inRelease := func(name48, name49 string) string {
				return "DCGM_FI_" + map[string]string{"4.8": name48, "4.9": name49}[c.release]
			}
			scenario := []string{"nvml 13.590", rig.Card("h100", 0), "minor 5", "inforom_power 3.3"}
			var want []string
			for _, figure := range dcgmFigures {
				scenario = append(scenario, figure.scenario)
				want = append(want, inRelease(figure.old, figure.new))
			}
			wantLabels := map[string]string{
				"gpu": "0", "device": "nvidia0", "UUID": rig.UUID(0), "pci_bus_id": "00000000:3B:00.0", "modelName": "NVIDIA H100 80GB HBM3",
				"Hostname": "node-7", "hostname": "node-7",
			}
			for _, label := range dcgmLabels {
				wantLabels[inRelease(label.old, label.new)] = label.value
			}

			h := newHost(t, scenario...)
			h.Env = append(h.Env, "NODE_NAME=node-7")
			d := h.daemon(c.backend, "--backend.keep-open", "--collector.disable-defaults", standIn, h.allCounters(c.release))
			got := h.await(inRelease("DEV_NVLINK_BANDWIDTH_TOTAL 0", "DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND 0"), inRelease("PROF_SM_ACTIVE 0.82", "PROF_SM_UTIL_RATIO 0.82"))
			got.has(want...).count("DCGM_", len(want))
			same(t, wantLabels, got.Select("DCGM_FI_DEV_MIG_MODE")[0].Labels)
			same(t, nil, matches(`(no DCGM.*)`, d.stop()))
		})
	}
}

func TestDCGMExporterNamesChooseTheDefaultList(t *testing.T) {
	t.Parallel()
	const names = standIn + ".names="
	h := newHost(t, rig.H100s(1))
	h.run(0, standIn).has(`DCGM_FI_DEV_GPU_UTIL{DCGM_FI_SYSTEM_DRIVER_VERSION=""} 100`).lacks("DCGM_FI_DEV_GPU_UTIL_RATIO")
	h.run(0, standIn, names+"4.9").lacks("DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_XID_ERRORS").
		has(`DCGM_FI_DEV_GPU_UTIL_RATIO{DCGM_FI_DRIVER_VERSION="",DCGM_FI_SYSTEM_DRIVER_VERSION="590.48.01"} 1`, `DCGM_FI_DEV_XID_ERROR{err_code="0"} 0`)
	h.run(0, standIn, names+"both", "--no-collector.xid").lacks("DCGM_FI_DEV_XID_ERRORS", "DCGM_FI_DEV_XID_ERROR").
		has("DCGM_FI_DEV_GPU_UTIL 100", `DCGM_FI_DEV_GPU_UTIL_RATIO{DCGM_FI_DRIVER_VERSION="590.48.01",DCGM_FI_SYSTEM_DRIVER_VERSION="590.48.01"} 1`)
	h.checkServed()

	mixed := h.counters("DCGM_FI_DEV_SM_CLOCK, gauge", "DCGM_FI_DEV_SM_CLOCK_HERTZ, gauge")
	h.run(0, standIn, names+"4.9", mixed).count("DCGM_", 2).has("DCGM_FI_DEV_SM_CLOCK 1980", "DCGM_FI_DEV_SM_CLOCK_HERTZ 1980e6")
	h.run(2, names+"4.9").says("needs --collector.dcgm-exporter")
	h.run(2, standIn, names+"5").says("4.8,4.9,both")
}

func TestDCGMExporterRefusesAFileThatGivesNoSeries(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.Card("geforce", 0))
	h.run(2, standIn, h.counters("DCGM_EXP_P2P_STATUS, gauge", "DCGM_FI_DRIVER_VERSION, label")).
		says("counters.csv: it gives no series: no DCGM_EXP_P2P_STATUS: this program has no such field")
	profiling := h.counters("DCGM_FI_PROF_SM_UTIL_RATIO, gauge")
	h.run(2, standIn, profiling, "--no-collector.profiling").says("it gives no series", "--no-collector.profiling is given")

	const unsupported = "no GPU here supports any of its fields"
	contains(t, h.finish(h.Command("doctor", standIn, profiling)).stdout, unsupported)
	h.Scenario(rig.Card("geforce", 0), rig.Card("h100", 1))
	same(t, nil, matches("("+unsupported+")", h.finish(h.Command("doctor", standIn, profiling)).stdout))
}

func TestDCGMExporterCostsOneFlagAndNothingWithoutIt(t *testing.T) {
	t.Parallel()
	h := newHost(t, allCards())
	h.logCalls()
	const sample, licence = "nvmlGpmSampleGet", "nvmlDeviceGetGridLicensableFeatures_v4"
	off := h.run(0).lacks("DCGM_")
	same(t, 0, h.countCalls(sample)+h.countCalls(licence))
	h.run(0, standIn, "--no-collector.profiling").lacks("DCGM_FI_PROF_").has(`DCGM_FI_DEV_GPU_TEMP{gpu="0"} 59`)
	same(t, []int{0, 4}, []int{h.countCalls(sample), h.countCalls(licence)})

	on := h.run(0, standIn).has(`DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="0",DCGM_FI_DRIVER_VERSION="610.57.04"} 1`).lacks("nvidia_profiling_", "DCGM_FI_PROF_SM_ACTIVE")
	same(t, off.Select("nvidia_memory_").ByID(), on.Select("nvidia_memory_").ByID())
	// The GeForce has a placeholder under the established name, and no profiling. GPU 3's read fails.
	on.has(`nvidia_ecc_errors_corrected_total{minor="1"} 0`, `nvidia_read_failed{minor="3",metric="DCGM_FI_DEV_GPU_TEMP"} 1`).
		lacks(`DCGM_FI_PROF_{gpu="1"}`, `DCGM_FI_DEV_MEMORY_TEMP{gpu="1"}`, `DCGM_FI_DEV_ROW_REMAP_FAILURE{gpu="1"}`, `DCGM_FI_DEV_GPU_TEMP{gpu="3"}`)
	contains(t, h.Text(), "# TYPE DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION counter", "# TYPE DCGM_FI_DEV_POWER_USAGE gauge")
}

func TestDCGMExporterNamesEachMissingFieldOnce(t *testing.T) {
	t.Parallel()
	cards := rig.Card("h100", 0) + rig.Card("geforce", 1)
	h := newHost(t, cards)
	h.underSystemd()
	args := []string{standIn, h.counters("DCGM_FI_DEV_GPU_TEMP, gauge, Heat, mostly", "DCGM_FI_DEV_GPU_TEMP, counter", "DCGM_EXP_P2P_STATUS, counter, x",
		"DCGM_FI_DEV_SERIAL, gauge, x", "DCGM_FI_PROF_SM_ACTIVE, gauge, x", "DCGM_FI_DEV_PSTATE, label, x")}
	want := []string{
		"line 2 is ignored", "no DCGM_EXP_P2P_STATUS: this program has no such field", "no DCGM_FI_DEV_SERIAL: a text cannot be a metric",
		"no DCGM_FI_PROF_SM_ACTIVE: not supported on NVIDIA GeForce RTX 2080 SUPER; before Hopper",
	}
	first := h.run(0, args...).count("DCGM_", 3).has(`DCGM_FI_DEV_GPU_TEMP{gpu="0",DCGM_FI_DEV_PSTATE="0",DCGM_FI_DRIVER_VERSION=""} 59`)
	contains(t, first.stderr, want...)
	contains(t, h.Text(), "# HELP DCGM_FI_DEV_GPU_TEMP Heat, mostly\n")
	h.run(0, args...).says()
	contains(t, h.finish(h.Command(append(args, "doctor")...)).stdout, want...)

	for _, fault := range []string{"fault * 15", ""} {
		h.Scenario(cards, fault)
		same(t, nil, matches(`(DCGM_.*)`, h.finish(h.Command(args...)).stderr))
	}
	contains(t, newHost(t, cards).run(0, dcgm, standIn).lacks("DCGM_FI_PROF_").stderr, "no DCGM_FI_PROF_GR_ENGINE_ACTIVE, ", "run the daemon with --backend.keep-open")
}

func TestDCGMExporterRefusesABadCountersFile(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	bad := h.counters("# Heat", "DCGM_FI_DEV_GPU_TEMP, guage, x")
	h.run(2, standIn, bad).says("counters.csv: line 2: the type of DCGM_FI_DEV_GPU_TEMP")
	h.run(2, bad).says("needs --collector.dcgm-exporter")
	h.run(0, "where", standIn, bad)
	h.run(2, standIn, standIn+".counters="+h.Dir+"/none").says("/none: no such file")
	h.run(2, standIn, h.counters(strings.Repeat("#\n", collector.CountersLimit))).says("larger than the limit of 256 KiB")
}

func TestDCGMExporterGivesTheLastXidEvenOfALostGPU(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	log := func(codes ...int) {
		var text string
		for i, code := range codes {
			text += fmt.Sprintf("3,%d,1000,-;NVRM: Xid (PCI:0000:3b:00): %d, pid=1, text\n", i, code)
		}
		h.Write("dev/kmsg", text)
	}
	log(13, 48, 13)
	h.run(0, standIn).has(`DCGM_FI_DEV_XID_ERRORS{gpu="0",err_code="13"} 13`, `DCGM_FI_DEV_XID_ERRORS{gpu="1",err_code="0",err_msg="No Error"} 0`)

	log(13, 48, 13, 79)
	h.Scenario(rig.Card("h100", 0), "fault * 15", rig.Card("h100", 1))
	h.run(3, standIn).count(`DCGM_{gpu="0"}`, 1).has(`DCGM_FI_DEV_XID_ERRORS{gpu="0",UUID="` + rig.UUID(0) + `",err_msg="the GPU fell off the bus"} 79`)

	h.Scenario(rig.H100s(2))
	h.run(0, standIn, "--no-collector.xid").lacks("DCGM_FI_DEV_XID_ERRORS")
	same(t, 0, h.finish(h.Command("acknowledge", "0")).code)
	h.run(0, standIn).has(`DCGM_FI_DEV_XID_ERRORS{gpu="0"} 0`)

	h.Remove("dev/kmsg")
	h.run(0, standIn).lacks("DCGM_FI_DEV_XID_ERRORS")
}
