# For promtool: hosts whose health collector is off, and the alerts that do not rest on the verdict.
# Each test expects every alert that fired, with the number of minutes for which it did.
rule_files: [../../packaging/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: the file freezes
    interval: 1m
    input_series:
      - &up {series: 'nvidia_up{job="node", instance="h"}', values: 1x130}
      - {series: 'gpu_textfile_last_run_timestamp_seconds{job="node", instance="h"}', values: 0+60x5 300x9 960+60x5}
    promql_expr_test:
      - expr: &fired max without (alertstate, job) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="GPUMetricsStale", instance="h", severity="critical"}', value: 7}

  - name: the file goes, and later the whole host
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x4 stale _x9 1x4 stale}
      - {series: 'up{job="node", instance="h"}', values: 1x19 0x20}
      - {series: 'node_textfile_scrape_error{job="node", instance="h"}', values: 0x19 stale}
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x40}
    promql_expr_test:
      - expr: *fired
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="GPUMetricsAbsent", instance="h", severity="critical"}', value: 5}

  - name: a collector fails
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="xid"}', values: 0x20 1}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x25}
    promql_expr_test:
      - expr: *fired
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="GPUCollectorFailing", collector="xid", instance="h", severity="warning"}', value: 6}

  - name: the driver fails, and then one GPU
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1 0x5 1x12}
      - {series: 'nvidia_device_up{job="node", instance="h", minor="0", index="3"}', values: 1 0x10 1x5}
    promql_expr_test:
      - expr: *fired
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="GPUDown", instance="h", problem="gpu_down", severity="critical"}', value: 4}
          - {labels: '{alertname="GPUDriverDown", instance="h", problem="driver_down", severity="critical"}', value: 4}

  - name: the first Xid
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="00000000:3B:00.0", xid="79", class="hardware"}', values: _x5 290x70}
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="00000000:3B:00.0", xid="13", class="application"}', values: 0+60x70}
    promql_expr_test:
      - expr: *fired
        eval_time: 66m
        exp_samples:
          - {labels: '{alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical"}', value: 60}

  - name: a fatal SXid
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_sxid_last_timestamp_seconds{job="node", instance="h", pci_bus_id="00000000:3B:00.0", xid="20034", class="hardware"}', values: _x5 290x70}
    promql_expr_test:
      - expr: *fired
        eval_time: 66m
        exp_samples:
          - {labels: '{alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical"}', value: 60}

  - name: an ECC error, until the reset
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_ecc_volatile_errors_uncorrected_total{job="node", instance="h", minor="0"}', values: 0x3 1x3 0x3}
    promql_expr_test:
      - expr: *fired
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="GPUUncorrectedECC", instance="h", problem="uncorrected_ecc", severity="critical"}', value: 4}

  - name: an ECC error without persistence mode
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_ecc_errors_uncorrected_total{job="node", instance="h", minor="0"}', values: 4x3 5x70}
    promql_expr_test:
      - expr: *fired
        eval_time: 66m
        exp_samples:
          - {labels: '{alertname="GPUUncorrectedECC", instance="h", problem="uncorrected_ecc", severity="critical"}', value: 60}

  - name: row remaps
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_row_remap_failed{job="node", instance="h", minor="0"}', values: 0 1 0}
      - {series: 'nvidia_row_remap_pending{job="node", instance="h", minor="1"}', values: 0 1 0}
    promql_expr_test:
      - expr: *fired
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="GPURowRemapFailed", instance="h", problem="row_remap_failed", severity="critical"}', value: 1}
          - {labels: '{alertname="GPURowRemapPending", instance="h", problem="row_remap_pending", severity="warning"}', value: 1}

  - name: slowdowns
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_clock_event_active{job="node", instance="h", minor="0", reason="sw_thermal_slowdown"}', values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0x10}
      - {series: 'nvidia_clock_event_active{job="node", instance="h", minor="0", reason="hw_power_brake_slowdown"}', values: 1x6 0x20}
      - {series: 'nvidia_clock_event_active{job="node", instance="h", minor="0", reason="sw_power_cap"}', values: 1x30}
    promql_expr_test:
      - expr: *fired
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="GPUPowerBrake", instance="h", problem="power_brake", severity="warning"}', value: 5}
          - {labels: '{alertname="GPUThermalSlowdown", instance="h", problem="thermal_slowdown", severity="warning"}', value: 6}

  - name: a narrow link, idle and then under load
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="0"}', values: 16 8x29 16x5}
      - {series: 'nvidia_pcie_link_width_max{job="node", instance="h", minor="0"}', values: 16x36}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 0x15 90x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 32m
        exp_samples:
          - {labels: '{alertname="GPUPCIeLinkDegraded", instance="h", problem="pcie_degraded", severity="warning"}', value: 5}

  - name: a slow link under MIG
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_pcie_link_generation{job="node", instance="h", minor="0"}', values: 5 3x12 5x5}
      - {series: 'nvidia_pcie_link_generation_max{job="node", instance="h", minor="0"}', values: 5x20}
      - {series: 'nvidia_power_usage{job="node", instance="h", minor="0"}', values: 500000x20}
      - {series: 'nvidia_power_limit_milliwatts{job="node", instance="h", minor="0"}', values: 700000x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUPCIeLinkDegraded", instance="h", problem="pcie_degraded", severity="warning"}', value: 3}

  - name: a busy GB10 with its stand-in link, and a cloud T4 on half its lanes
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x30}
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="0"}', values: 1x30}
      - {series: 'nvidia_pcie_link_width_max{job="node", instance="h", minor="0"}', values: 16x30}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 95x30}
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="1"}', values: 8x30}
      - {series: 'nvidia_pcie_link_width_max{job="node", instance="h", minor="1"}', values: 16x30}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="1"}', values: 95x30}
    promql_expr_test:
      - expr: *fired
        eval_time: 30m
        exp_samples: []

  - name: the driver asks for a reset, and the fabric fails
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_recovery_action{job="node", instance="h", minor="0"}', values: 0 1 0}
      - {series: 'nvidia_fabric_state{job="node", instance="h", minor="0"}', values: 2x3 4x2 3}
    promql_expr_test:
      - expr: *fired
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="GPUFabricFailed", instance="h", problem="fabric_failed", severity="critical"}', value: 2}
          - {labels: '{alertname="GPURecoveryRequested", instance="h", problem="recovery_requested", severity="critical"}', value: 1}

  - name: a notebook is left open
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_workload_memory_used_bytes{job="node", instance="h", minor="0", workload="notebook"}', values: 8e9+0x80}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 0x70 80x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 72m
        exp_samples:
          - {labels: '{alertname="GPUIdleButHeld", instance="h", minor="0", severity="info", workload="notebook"}', value: 11}

  - name: a pod holds a MIG instance and runs nothing, beside a job that works every few minutes
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_allocation_idle_seconds{job="node", instance="h", minor="0", gpu_instance="2", workload="idle", namespace="ml"}', values: 0+60x70 0x5}
      - {series: 'nvidia_allocation_idle_seconds{job="node", instance="h", minor="1", workload="bursts"}', values: 30+60x30 30+60x30 30+60x30}
    promql_expr_test:
      - expr: *fired
        eval_time: 72m
        exp_samples:
          - {labels: '{alertname="GPUIdleButHeld", gpu_instance="2", instance="h", minor="0", namespace="ml", severity="info", workload="idle"}', value: 5}

  - name: a pod holds an idle GPU both by its grant and by its memory
    interval: 1m
    input_series:
      - *up
      - {series: 'nvidia_allocation_idle_seconds{job="node", instance="h", minor="0", workload="notebook", source="kubelet"}', values: 0+60x70}
      - {series: 'nvidia_workload_memory_used_bytes{job="node", instance="h", minor="0", workload="notebook", user="root"}', values: 8e9+0x70}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 0x70}
    promql_expr_test:
      - expr: *fired
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="GPUIdleButHeld", instance="h", minor="0", severity="info", user="root", workload="notebook"}', value: 11}

  - name: a process works hard at 900 W, and ends
    interval: 1m
    input_series:
      - {series: 'my_gpu_process_energy_joules{job="node", instance="h", pid="7"}', values: 0+54000x8 432000x5}
      - {series: 'my_gpu_process_sm_utilization_ratio{job="node", instance="h", pid="7"}', values: 0.9x8 0x5}
      - {series: 'my_gpu_process_active{job="node", instance="h", pid="7"}', values: 1x8 0x5}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x15}
    promql_expr_test:
      - expr: *fired
        eval_time: 14m
        exp_samples: []

  - name: a process draws 400 W at 10 %, and then stops
    interval: 1m
    input_series:
      - *up
      - {series: 'my_gpu_process_energy_joules{job="node", instance="h", pid="7"}', values: 0+24000x40 960000x80}
      - {series: 'my_gpu_process_sm_utilization_ratio{job="node", instance="h", pid="7"}', values: 0.1x120}
      - {series: 'my_gpu_process_active{job="node", instance="h", pid="7"}', values: 1x110 0x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 112m
        exp_samples:
          - {labels: '{alertname="HighProcessPower", instance="h", pid="7", severity="info"}', value: 28}
          - {labels: '{alertname="LowGPUUtilization", instance="h", pid="7", severity="info"}', value: 12}
          - {labels: '{alertname="ProcessStuckHighPower", instance="h", pid="7", severity="info"}', value: 11}

  - name: placeholder zeros fire nothing
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x130}
      - {series: 'nvidia_workload_memory_used_bytes{job="node", instance="h", minor="0", workload="mig-job"}', values: 8e9+0x130}
      - {series: 'nvidia_power_usage{job="node", instance="h", minor="0"}', values: 500000x130}
      - {series: 'nvidia_pcie_link_width_max{job="node", instance="h", minor="0"}', values: 16x130}
      - {series: 'nvidia_pcie_link_generation_max{job="node", instance="h", minor="0"}', values: 5x130}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 0x130}
      - {series: 'nvidia_unsupported{job="node", instance="h", minor="0", metric="nvidia_utilization_gpu"}', values: 1x130}
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="0"}', values: 0x130}
      - {series: 'nvidia_unsupported{job="node", instance="h", minor="0", metric="nvidia_pcie_link_width"}', values: 1x130}
      - {series: 'nvidia_pcie_link_generation{job="node", instance="h", minor="0"}', values: 0x130}
      - {series: 'nvidia_unsupported{job="node", instance="h", minor="0", metric="nvidia_pcie_link_generation"}', values: 1x130}
      - {series: 'nvidia_power_limit_milliwatts{job="node", instance="h", minor="0"}', values: 0x130}
      - {series: 'nvidia_unsupported{job="node", instance="h", minor="0", metric="nvidia_power_limit_milliwatts"}', values: 1x130}
      # ECC is turned on, and an old lifetime count replaces the placeholder.
      - {series: 'nvidia_ecc_errors_uncorrected_total{job="node", instance="h", minor="0"}', values: 0x30 9x100}
      - {series: 'nvidia_unsupported{job="node", instance="h", minor="0", metric="nvidia_ecc_errors_uncorrected_total"}', values: 1x30 stale}
      # A busy GPU that does not tell its link, and an idle one with a lowered link and no power limit.
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="1"}', values: 99x130}
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="1"}', values: 0x130}
      - {series: 'nvidia_pcie_link_width_max{job="node", instance="h", minor="1"}', values: 16x130}
      - {series: 'nvidia_pcie_link_generation{job="node", instance="h", minor="2"}', values: 1x130}
      - {series: 'nvidia_pcie_link_generation_max{job="node", instance="h", minor="2"}', values: 4x130}
      - {series: 'nvidia_power_usage{job="node", instance="h", minor="2"}', values: 9000x130}
      - {series: 'nvidia_power_limit_milliwatts{job="node", instance="h", minor="2"}', values: 0x130}
    promql_expr_test:
      - expr: *fired
        eval_time: 130m
        exp_samples: []
