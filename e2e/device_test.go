package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/e2e/rig"
)

// captured holds the processes that ran on each card when its figures were taken.
var captured = map[string]string{
	"h100":     "process compute 11327 2566\nprocess compute 11328 1542\nprocess compute 11345 15690\nsample 11345 99 11",
	"geforce":  "process graphics 1720 173\nprocess graphics 4556 3\nprocess compute 28511 230\nprocess compute 28512 370\nsample 28511 3 1\nsample 28512 4 1\n[driver]\ndriver 610.57.04\ncuda 13030",
	"h200-mig": "process compute 12249 2194 2 1\nprocess compute 12250 1170 2 1\nprocess compute 12267 13526 2 1",
}

func TestGoldenFilesAreServedByNodeExporter(t *testing.T) {
	for card, processes := range captured {
		t.Run(card, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.Card(card, 0), processes)
			for _, pid := range []int{1720, 4556, 11327, 11328, 11345, 12249, 12250, 12267, 28511, 28512} {
				h.Start(rig.Process{PID: pid, UID: 1001, Start: pid, Name: "work", Cgroup: session})
			}
			h.run(0, "--collector.profiling").says()
			got := regexp.MustCompile(`(?m)^(`+strings.Join(varying, "|")+`).*\n`).ReplaceAllString(h.Text(), "")
			golden := rig.Repo("testdata/golden", card+".prom")
			if *update {
				rig.WriteFile(golden, got)
			}
			same(t, rig.ReadFile(golden), got)
			h.checkServed()
		})
	}
}

// The cards have many equal figures, which would hide two swapped fields. Here all differ.
func TestEachReadingReachesItsOwnMetric(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			scenario := []string{rig.Card("h100", 0), "minor 5", "process compute 1 1", "process compute 2 1", "process graphics 3 1"}
			want := []string{
				"nvidia_up 1", `nvidia_driver_info{version="590.48.01"} 1`, `nvidia_cuda_info{version="13.1"} 1`, "nvidia_device_count 1",
				`nvidia_info{index="0",minor="5",uuid="` + rig.UUID(0) + `",name="NVIDIA H100 80GB HBM3"} 1`,
				`nvidia_compute_processes{minor="5"} 2`, `nvidia_graphics_processes{minor="5"} 1`,
				`nvidia_clock_event_active{reason="sw_power_cap"} 1`, `nvidia_clock_event_active{reason="hw_thermal_slowdown"} 1`,
				`nvidia_clock_event_active{reason="sw_thermal_slowdown"} 0`, `nvidia_clock_event_active{reason="gpu_idle"} 0`,
			}
			for key, line := range map[string]string{
				"temperature 61": "nvidia_temperatures 61", "temperature_memory 62": "nvidia_memory_temperature_celsius 62",
				"slowdown 93":                    `nvidia_temperature_threshold_celsius{threshold="slowdown"} 93`,
				"shutdown 96":                    `nvidia_temperature_threshold_celsius{threshold="shutdown"} 96`,
				"fan 104":                        "nvidia_fanspeed 104",
				"memory_total 100":               "nvidia_memory_total 104857600",
				"memory_used 10":                 "nvidia_memory_used 10485760",
				"memory_free 89":                 "nvidia_memory_free_bytes 93323264",
				"memory_reserved 1":              "nvidia_memory_reserved_bytes 1048576",
				"utilization 71":                 "nvidia_utilization_gpu 71",
				"utilization_memory 72":          "nvidia_utilization_memory 72",
				"utilization_samples 10 20 60 9": "nvidia_utilization_gpu_average 30",
				"encoder 73":                     "nvidia_encoder_utilization 73",
				"decoder 74":                     "nvidia_decoder_utilization 74",
				"power_mw 123457":                "nvidia_power_usage 123457",
				"power_samples 1000 3000":        "nvidia_power_usage_average 2000",
				"power_limit_mw 500000":          "nvidia_power_limit_milliwatts 500000",
				"power_default_mw 600000":        "nvidia_power_limit_default_milliwatts 600000",
				"energy_mj 5000000001":           "nvidia_energy_joules_total 5000000.001",
				"compute_mode 3":                 "nvidia_compute_mode 3",
				"recovery 2":                     "nvidia_recovery_action 2",
				"clock_graphics 1001":            "nvidia_clock_graphics_mhz 1001",
				"clock_sm 1002":                  "nvidia_clock_sm_mhz 1002",
				"clock_memory 1003":              "nvidia_clock_memory_mhz 1003",
				"clock_graphics_max 2001":        "nvidia_clock_graphics_max_mhz 2001",
				"clock_sm_max 2002":              "nvidia_clock_sm_max_mhz 2002",
				"clock_memory_max 2003":          "nvidia_clock_memory_max_mhz 2003",
				"pstate 8":                       "nvidia_performance_state 8",
				"clock_events 0x444":             `nvidia_clock_event_active{reason="reliability"} 1`,
				"time_power_ns 1e9":              `nvidia_clock_event_seconds_total{reason="sw_power_cap"} 1`,
				"time_thermal_ns 2e9":            `nvidia_clock_event_seconds_total{reason="thermal"} 2`,
				"time_sync_ns 3e9":               `nvidia_clock_event_seconds_total{reason="sync_boost"} 3`,
				"time_board_ns 4e9":              `nvidia_clock_event_seconds_total{reason="board_limit"} 4`,
				"time_low_ns 5e9":                `nvidia_clock_event_seconds_total{reason="low_utilization"} 5`,
				"time_reliability_ns 6e9":        `nvidia_clock_event_seconds_total{reason="reliability"} 6`,
				"time_sw_thermal_ns 7e9":         `nvidia_clock_event_seconds_total{reason="sw_thermal_slowdown"} 7`,
				"time_hw_thermal_ns 8e9":         `nvidia_clock_event_seconds_total{reason="hw_thermal_slowdown"} 8`,
				"time_brake_ns 9e9":              `nvidia_clock_event_seconds_total{reason="hw_power_brake_slowdown"} 9`,
				"pcie_gen 3":                     "nvidia_pcie_link_generation 3",
				"pcie_gen_max 4":                 "nvidia_pcie_link_generation_max 4",
				"pcie_width 8":                   "nvidia_pcie_link_width 8",
				"pcie_width_max 16":              "nvidia_pcie_link_width_max 16",
				"pcie_tx 31":                     "nvidia_pcie_tx_throughput_kb 31",
				"pcie_rx 32":                     "nvidia_pcie_rx_throughput_kb 32",
				"pcie_replays 33":                "nvidia_pcie_replays_total 33",
				"ecc_corrected 41":               "nvidia_ecc_errors_corrected_total 41",
				"ecc_uncorrected 42":             "nvidia_ecc_errors_uncorrected_total 42",
				"ecc_corrected_volatile 43":      "nvidia_ecc_volatile_errors_corrected_total 43",
				"ecc_uncorrected_volatile 44":    "nvidia_ecc_volatile_errors_uncorrected_total 44",
				"ecc 1":                          "nvidia_ecc_mode_enabled 1",
				"ecc_pending 0":                  "nvidia_ecc_mode_pending_enabled 0",
				"remapped_correctable 45":        `nvidia_remapped_rows_total{cause="correctable"} 45`,
				"remapped_uncorrectable 46":      `nvidia_remapped_rows_total{cause="uncorrectable"} 46`,
				"remap_pending 1":                "nvidia_row_remap_pending 1",
				"remap_failed 0":                 "nvidia_row_remap_failed 0",
				"retired_single_bit 47":          `nvidia_retired_pages_total{cause="single_bit"} 47`,
				"retired_double_bit 48":          `nvidia_retired_pages_total{cause="double_bit"} 48`,
				"retired_pending 1":              "nvidia_page_retirement_pending 1",
				"mig_pending 1":                  "nvidia_mig_mode_pending_enabled 1",
				"fabric 4":                       "nvidia_fabric_state 4",
			} {
				scenario = append(scenario, key)
				want = append(want, line)
			}
			newHost(t, scenario...).run(0, backend).has(want...).lacks("nvidia_unsupported", "nvidia_read_failed")
		})
	}
}

func TestUnsupportedIsAPlaceholderAndFailedIsAbsent(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.Card("h100", 0), "temperature !999", "power_mw !4", "pstate 32", "utilization 101", "temperature_memory 0", "memory_used 99999")
			h.run(0, backend).says().
				has(`nvidia_fanspeed 0`, `nvidia_unsupported{minor="0",metric="nvidia_fanspeed"} 1`,
					`nvidia_read_failed{minor="0",metric="nvidia_temperatures",reason="failed"} 1`,
					`nvidia_read_failed{metric="nvidia_power_usage",reason="no_permission"} 1`,
					`nvidia_read_failed{metric="nvidia_performance_state"} 1`, `nvidia_read_failed{metric="nvidia_utilization_gpu"} 1`).
				lacks("nvidia_temperatures", "nvidia_power_usage", "nvidia_performance_state", "nvidia_utilization_gpu", "nvidia_memory_used",
					"nvidia_memory_temperature_celsius", "nvidia_temperature_threshold_celsius").
				count("nvidia_read_failed", 5).count("nvidia_unsupported", 1)
			h.run(0, backend, "--unsupported=omit").lacks("nvidia_fanspeed").count("nvidia_unsupported", 1)
		})
	}
}

func TestDriversThatLackSymbols(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.Card("h100", 0), "clock_events 4", "process compute 7 100", "[driver]\ndriver 470.256.02")
	h.Set = rig.Old470
	h.run(0, "--collector.profiling").says().
		has("nvidia_memory_used 21282947072", `nvidia_clock_event_active{reason="sw_power_cap"} 1`, "nvidia_temperatures 59",
			`my_gpu_process_memory_used_bytes{pid="7"} 104857600`, `nvidia_nvlink_errors_total{link="2",type="crc"} 302`).
		lacks("nvidia_memory_reserved_bytes", "nvidia_fabric_state", "nvidia_recovery_action", "nvidia_profiling_", "nvidia_read_failed")

	h = newHost(t, rig.Card("h100", 0), "process compute 7 100")
	want := h.run(0).ByID(varying...)
	h = newHost(t, rig.Card("h100", 0), "process compute 7 100")
	h.Set = rig.Future
	same(t, want, h.run(0).ByID(varying...))

	h.Set = rig.Bare
	h.run(0, "--collector.profiling").has("nvidia_up 1", `nvidia_device_up{minor="0"} 1`, `nvidia_unsupported{metric="nvidia_temperatures"} 1`)
}

func TestSlowdownTimesAreNotReadWhereTheirIdsMeanSomethingElse(t *testing.T) {
	t.Parallel()
	const series = `nvidia_clock_event_seconds_total{reason="hw_thermal_slowdown"}`
	newHost(t, rig.H100s(1), "[driver]\ndriver 580.76.05").run(0).lacks(series, "nvidia_read_failed")
	newHost(t, rig.H100s(1), "[driver]\ndriver 580.82.07").run(0).has(series + " 0")
}

func TestIndexStandsInForAMissingMinorNumber(t *testing.T) {
	t.Parallel()
	newHost(t, rig.H100s(2), "minor !3").run(0).has(`nvidia_info{index="1",minor="1"} 1`, `nvidia_temperatures{minor="1"} 59`)
}

func TestSamplesThatOutgrowTheirBuffer(t *testing.T) {
	t.Parallel()
	newHost(t, rig.H100s(1), "samples_grow 1").run(0).has("nvidia_utilization_gpu_average 97")
	newHost(t, rig.H100s(1), "samples_grow 9").run(0).lacks("nvidia_utilization_gpu_average").has("nvidia_temperatures 59")
}

func TestMeanPowerComesFromTheEnergyCounterOfAnEarlierRun(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.Card("h100", 0), "energy_watts 300", rig.Card("h100", 1), "energy_watts 300", "persistence 0")
	h.run(0).has(`nvidia_power_usage_average{minor="0"} 632000`)
	time.Sleep(5100 * time.Millisecond)
	o := h.run(0).has(`nvidia_power_usage_average{minor="1"} 632000`)
	if got := o.Sum(`nvidia_power_usage_average{minor="0"}`); got < 270000 || got > 330000 {
		t.Errorf("mean power is %v mW, want about 300000", got)
	}
}

func TestACollectorThatIsOffMakesNoDriverCall(t *testing.T) {
	identity := []string{"nvmlInit_v2", "nvmlShutdown", "nvmlDeviceGetCount_v2", "nvmlSystemGetDriverVersion",
		"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID", "nvmlDeviceGetName", "nvmlDeviceGetMinorNumber", "nvmlDeviceGetPciInfo_v3"}
	const processes = "RunningProcesses|ProcessUtilization|MigMode"
	allowed := map[string]string{
		"device":        "Temperature|Fan|Memory|UtilizationRates|coderUtil|Power|Energy|Samples|Serial|Vbios|Cuda|PersistenceMode|ComputeMode|FieldValues",
		"clocks":        "Clock|PerformanceState|FieldValues",
		"pcie":          "Pcie",
		"ecc":           "Ecc|Remap|[Rr]epair|Inforom|FieldValues",
		"process":       processes,
		"energy":        processes + "|Energy|EnforcedPowerLimit",
		"workload":      processes + "|Energy|EnforcedPowerLimit",
		"metagpu":       processes + "|MemoryInfo",
		"xid":           "^$",
		"nvlink":        "NvLink|Fabric|MigMode|FieldValues",
		"mig":           "Mig|RunningProcesses",
		"profiling":     "Gpm|MigMode",
		"health":        "Excluded",
		"rdma":          "^$",
		"allocation":    processes + "|Energy|EnforcedPowerLimit",
		"dcgm-exporter": processes + "|Temperature|Fan|Memory|UtilizationRates|coderUtil|Power|Energy|Samples|Serial|Vbios|Cuda|Mode|FieldValues|Clock|PerformanceState|Pcie|Ecc|Remap|[Rr]epair|Inforom|NvLink|Fabric|Gpm|Licensable",
	}
	for _, c := range collector.All() {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1))
			h.logCalls()
			h.run(0, "--collector.disable-defaults", "--collector."+c.Name).
				has("nvidia_up 1", `gpu_textfile_collector_success{collector="`+c.Name+`"} 1`).count("gpu_textfile_collector_success", 1)
			own := regexp.MustCompile(allowed[c.Name])
			for _, call := range h.calls() {
				if allowed[c.Name] == "" || (!slices.Contains(identity, call.name) && !own.MatchString(call.name)) {
					t.Errorf("needless call of %s", call.name)
				}
			}
			same(t, 1, h.countCalls("nvmlDeviceGetUUID"))
		})
	}
	t.Run("switched off", func(t *testing.T) {
		t.Parallel()
		h := newHost(t, rig.H100s(1))
		h.logCalls()
		h.run(0, "--no-collector.pcie").lacks("nvidia_pcie_").has("nvidia_temperatures 59")
		same(t, 0, h.countCalls("nvmlDeviceGetPcieThroughput"))
	})
}
