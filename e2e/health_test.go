package e2e

import (
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

var backends = []string{"--backend=nvml", dcgm}

func TestNVLink(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.Card("h100", 0), "links_down 2",
				rig.Card("h100", 1), "link_replays !3", "link_packet_errors 400", rig.Card("h200-mig", 2))
			h.run(0, backend).count(`nvidia_nvlink_up{minor="0"}`, 18).lacks(`nvidia_nvlink_{minor="2"}`, "nvidia_read_failed").
				has(`nvidia_nvlink_up{minor="0",link="1"} 0`, `nvidia_nvlink_up{minor="0",link="2"} 1`,
					`nvidia_nvlink_transmit_bytes_total{minor="0",link="2"} 1024002048`, `nvidia_nvlink_receive_bytes_total{minor="0",link="2"} 2048002048`,
					`nvidia_nvlink_errors_total{minor="0",link="2",type="replay"} 102`, `nvidia_nvlink_errors_total{minor="1",link="2",type="packet"} 402`).
				count(`nvidia_nvlink_{minor="0",link="1"}`, 1).lacks(`nvidia_nvlink_errors_total{minor="1",type="crc"}`)
		})
	}
}

func TestProcessesAreTiedToTheirOwnMIGInstances(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.Card("h200-mig", 0), "process compute 7 100 2 1", "process compute 8 200 9 0")
			h.run(0, backend).says().has(
				`nvidia_mig_process_info{pid="7",gpu_instance="2",compute_instance="1"} 1`, `nvidia_mig_process_info{pid="8",gpu_instance="9",compute_instance="0"} 1`,
				`nvidia_mig_instance_info{gpu_instance="2",profile="3g.71gb"} 1`, `nvidia_mig_instance_info{gpu_instance="10",profile="1g.18gb"} 1`,
				`nvidia_mig_memory_used_bytes{gpu_instance="3"} 17825792`, `my_gpu_process_memory_used_bytes{pid="8"} 209715200`,
				"nvidia_power_usage 295010", "nvidia_temperatures 36", "nvidia_mig_mode_enabled 1").
				count("nvidia_mig_process_info", 2).count("nvidia_mig_memory_size_bytes", 4).lacks("my_gpu_process_sm_utilization_ratio")
		})
	}
}
