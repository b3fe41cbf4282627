# For promtool. Each alert is quiet, fires, and clears. These hosts have no verdict; health.yml has those that do.
rule_files: [../../packaging/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: the file freezes
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_last_run_timestamp_seconds{job="node", instance="h"}', values: 0+60x5 300x9 960+60x5}
    alert_rule_test:
      - {alertname: GPUMetricsStale, eval_time: 7m}
      - alertname: GPUMetricsStale
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical}
            exp_annotations: {summary: The GPU metrics of h are frozen}
      - {alertname: GPUMetricsStale, eval_time: 17m}

  - name: the file goes, and later the whole host
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x4 stale _x9 1x4 stale}
      - {series: 'up{job="node", instance="h"}', values: 1x19 0x20}
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x40}
    alert_rule_test:
      - {alertname: GPUMetricsAbsent, eval_time: 8m}
      - alertname: GPUMetricsAbsent
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical}
            exp_annotations: {summary: h has no GPU metrics}
      - {alertname: GPUMetricsAbsent, eval_time: 16m}
      - {alertname: GPUMetricsAbsent, eval_time: 35m}

  - name: a collector fails
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="xid"}', values: 0x20 1}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x25}
    alert_rule_test:
      - {alertname: GPUCollectorFailing, eval_time: 10m}
      - alertname: GPUCollectorFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: warning, collector: xid}
            exp_annotations: {summary: The xid collector on h lacks a source}
      - {alertname: GPUCollectorFailing, eval_time: 22m}

  - name: the driver fails, and then one GPU
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1 0x5 1x12}
      - {series: 'nvidia_device_up{job="node", instance="h", minor="0", index="3"}', values: 1 0x10 1x5}
    alert_rule_test:
      - {alertname: GPUDriverDown, eval_time: 2m}
      - alertname: GPUDriverDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical}
            exp_annotations: {summary: The NVIDIA driver on h does not answer}
      - {alertname: GPUDriverDown, eval_time: 8m}
      - {alertname: GPUDown, eval_time: 5m}
      - alertname: GPUDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical, minor: "0", index: "3"}
            exp_annotations: {summary: GPU 3 on h is down}
      - {alertname: GPUDown, eval_time: 13m}

  - name: the first Xid
    interval: 1m
    input_series:
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="00000000:3B:00.0", xid="79", class="hardware"}', values: _x5 290x70}
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="00000000:3B:00.0", xid="13", class="application"}', values: 0+60x70}
    alert_rule_test:
      - {alertname: GPUHardwareXid, eval_time: 4m}
      - alertname: GPUHardwareXid
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical, minor: "0", pci_bus_id: "00000000:3B:00.0", xid: "79", class: hardware}
            exp_annotations: {summary: "00000000:3B:00.0 on h logged Xid 79"}
      - {alertname: GPUHardwareXid, eval_time: 66m}

  - name: a fatal SXid
    interval: 1m
    input_series:
      - {series: 'nvidia_sxid_last_timestamp_seconds{job="node", instance="h", pci_bus_id="00000000:3B:00.0", xid="20034", class="hardware"}', values: _x5 290x70}
    alert_rule_test:
      - {alertname: GPUHardwareXid, eval_time: 4m}
      - alertname: GPUHardwareXid
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical, pci_bus_id: "00000000:3B:00.0", xid: "20034", class: hardware}
            exp_annotations: {summary: "00000000:3B:00.0 on h logged Xid 20034"}
      - {alertname: GPUHardwareXid, eval_time: 66m}

  - name: an ECC error, until the reset
    interval: 1m
    input_series:
      - {series: 'nvidia_ecc_volatile_errors_uncorrected_total{job="node", instance="h", minor="0"}', values: 0x3 1x3 0x3}
    alert_rule_test:
      - {alertname: GPUUncorrectedECC, eval_time: 3m}
      - alertname: GPUUncorrectedECC
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h has uncorrected memory errors}
      - {alertname: GPUUncorrectedECC, eval_time: 9m}

  - name: an ECC error without persistence mode
    interval: 1m
    input_series:
      - {series: 'nvidia_ecc_errors_uncorrected_total{job="node", instance="h", minor="0"}', values: 4x3 5x70}
    alert_rule_test:
      - {alertname: GPUUncorrectedECC, eval_time: 3m}
      - alertname: GPUUncorrectedECC
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h has uncorrected memory errors}
      - {alertname: GPUUncorrectedECC, eval_time: 66m}

  - name: row remaps
    interval: 1m
    input_series:
      - {series: 'nvidia_row_remap_failed{job="node", instance="h", minor="0"}', values: 0 1 0}
      - {series: 'nvidia_row_remap_pending{job="node", instance="h", minor="0"}', values: 0 1 0}
    alert_rule_test:
      - {alertname: GPURowRemapFailed, eval_time: 0m}
      - alertname: GPURowRemapFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h could not replace a bad memory row}
      - {alertname: GPURowRemapFailed, eval_time: 2m}
      - {alertname: GPURowRemapPending, eval_time: 0m}
      - alertname: GPURowRemapPending
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: warning, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h needs a reset to retire bad memory}
      - {alertname: GPURowRemapPending, eval_time: 2m}

  - name: slowdowns
    interval: 1m
    input_series:
      - {series: 'nvidia_clock_event_active{job="node", instance="h", minor="0", reason="sw_thermal_slowdown"}', values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0x10}
      - {series: 'nvidia_clock_event_active{job="node", instance="h", minor="0", reason="hw_power_brake_slowdown"}', values: 1x6 0x20}
      - {series: 'nvidia_clock_event_active{job="node", instance="h", minor="0", reason="sw_power_cap"}', values: 1x30}
    alert_rule_test:
      - {alertname: GPUThermalSlowdown, eval_time: 9m}
      - alertname: GPUThermalSlowdown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: warning, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h is slowed by heat}
      - {alertname: GPUThermalSlowdown, eval_time: 18m}
      - {alertname: GPUPowerBrake, eval_time: 4m}
      - alertname: GPUPowerBrake
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: warning, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h is slowed by its power supply}
      - {alertname: GPUPowerBrake, eval_time: 12m}

  - name: a narrow link, idle and then under load
    interval: 1m
    input_series:
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="0"}', values: 16 8x29 16x5}
      - {series: 'nvidia_pcie_link_width_max{job="node", instance="h", minor="0"}', values: 16x36}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 0x15 90x20}
    alert_rule_test:
      - {alertname: GPUPCIeLinkDegraded, eval_time: 15m}
      - alertname: GPUPCIeLinkDegraded
        eval_time: 28m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: warning, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h works over a degraded PCIe link}
      - {alertname: GPUPCIeLinkDegraded, eval_time: 32m}

  - name: a slow link under MIG
    interval: 1m
    input_series:
      - {series: 'nvidia_pcie_link_generation{job="node", instance="h", minor="0"}', values: 5 3x12 5x5}
      - {series: 'nvidia_pcie_link_generation_max{job="node", instance="h", minor="0"}', values: 5x20}
      - {series: 'nvidia_power_usage{job="node", instance="h", minor="0"}', values: 500000x20}
      - {series: 'nvidia_power_limit_milliwatts{job="node", instance="h", minor="0"}', values: 700000x20}
    alert_rule_test:
      - {alertname: GPUPCIeLinkDegraded, eval_time: 9m}
      - alertname: GPUPCIeLinkDegraded
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: warning, minor: "0"}
            exp_annotations: {summary: /dev/nvidia0 on h works over a degraded PCIe link}
      - {alertname: GPUPCIeLinkDegraded, eval_time: 15m}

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
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 30m, exp_samples: []}

  - name: the driver asks for a reset, and the fabric fails
    interval: 1m
    input_series:
      - {series: 'nvidia_recovery_action{job="node", instance="h", minor="0"}', values: 0 1 0}
      - {series: 'nvidia_fabric_state{job="node", instance="h", minor="0"}', values: 2x3 4x2 3}
    alert_rule_test:
      - {alertname: GPURecoveryRequested, eval_time: 0m}
      - alertname: GPURecoveryRequested
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical, minor: "0"}
            exp_annotations: {summary: The driver on h asks for a recovery of /dev/nvidia0}
      - {alertname: GPURecoveryRequested, eval_time: 2m}
      - {alertname: GPUFabricFailed, eval_time: 3m}
      - alertname: GPUFabricFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical}
            exp_annotations: {summary: GPUs on h could not join the NVLink fabric}
      - {alertname: GPUFabricFailed, eval_time: 7m}

  - name: a notebook is left open
    interval: 1m
    input_series:
      - {series: 'nvidia_workload_memory_used_bytes{job="node", instance="h", minor="0", workload="notebook"}', values: 8e9+0x80}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 0x70 80x10}
    alert_rule_test:
      - {alertname: GPUIdleButHeld, eval_time: 59m}
      - alertname: GPUIdleButHeld
        eval_time: 61m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: info, minor: "0", workload: notebook}
            exp_annotations: {summary: notebook holds an idle GPU on h}
      - {alertname: GPUIdleButHeld, eval_time: 72m}

  - name: a pod holds a MIG instance and runs nothing, beside a job that works every few minutes
    interval: 1m
    input_series:
      - {series: 'nvidia_allocation_idle_seconds{job="node", instance="h", minor="0", gpu_instance="2", workload="idle", namespace="ml"}', values: 0+60x70 0x5}
      - {series: 'nvidia_allocation_idle_seconds{job="node", instance="h", minor="1", workload="bursts"}', values: 30+60x30 30+60x30 30+60x30}
    alert_rule_test:
      - {alertname: GPUIdleButHeld, eval_time: 65m}
      - alertname: GPUIdleButHeld
        eval_time: 67m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: info, minor: "0", gpu_instance: "2", workload: idle, namespace: ml}
            exp_annotations: {summary: idle holds an idle GPU on h}
      - {alertname: GPUIdleButHeld, eval_time: 72m}

  - name: a pod holds an idle GPU both by its grant and by its memory
    interval: 1m
    input_series:
      - {series: 'nvidia_allocation_idle_seconds{job="node", instance="h", minor="0", workload="notebook", source="kubelet"}', values: 0+60x70}
      - {series: 'nvidia_workload_memory_used_bytes{job="node", instance="h", minor="0", workload="notebook", user="root"}', values: 8e9+0x70}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 0x70}
    alert_rule_test:
      - alertname: GPUIdleButHeld
        eval_time: 70m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: info, minor: "0", workload: notebook, user: root}
            exp_annotations: {summary: notebook holds an idle GPU on h}

  - name: a process works hard at 900 W, and ends
    interval: 1m
    input_series:
      - {series: 'my_gpu_process_energy_joules{job="node", instance="h", pid="7"}', values: 0+54000x8 432000x5}
      - {series: 'my_gpu_process_sm_utilization_ratio{job="node", instance="h", pid="7"}', values: 0.9x8 0x5}
      - {series: 'my_gpu_process_active{job="node", instance="h", pid="7"}', values: 1x8 0x5}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x15}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[5m])', eval_time: 14m, exp_samples: []}

  - name: a process draws 400 W at 10 %, and then stops
    interval: 1m
    input_series:
      - {series: 'my_gpu_process_energy_joules{job="node", instance="h", pid="7"}', values: 0+24000x40 960000x80}
      - {series: 'my_gpu_process_sm_utilization_ratio{job="node", instance="h", pid="7"}', values: 0.1x120}
      - {series: 'my_gpu_process_active{job="node", instance="h", pid="7"}', values: 1x110 0x10}
    alert_rule_test:
      - {alertname: HighProcessPower, eval_time: 9m}
      - alertname: HighProcessPower
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: info, pid: "7"}
            exp_annotations: {summary: PID 7 on h draws over 300 W}
      - {alertname: HighProcessPower, eval_time: 46m}
      - {alertname: LowGPUUtilization, eval_time: 29m}
      - alertname: LowGPUUtilization
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: info, pid: "7"}
            exp_annotations: {summary: PID 7 on h draws over 100 W for little work}
      - {alertname: LowGPUUtilization, eval_time: 46m}
      - {alertname: ProcessStuckHighPower, eval_time: 0m}
      - alertname: ProcessStuckHighPower
        eval_time: 105m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: info, pid: "7"}
            exp_annotations: {summary: PID 7 on h has been credited no energy for an hour}
      - {alertname: ProcessStuckHighPower, eval_time: 112m}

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
      - {expr: 'count_over_time(ALERTS[3h])', eval_time: 130m, exp_samples: []}
