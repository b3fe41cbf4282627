# For promtool: hosts that have a verdict. Each problem fires its alert, and one fault pages once.
rule_files: [../../packaging/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: what the verdict lets pass fires nothing, such as a job's memory error or an acknowledged link
    interval: 1m
    input_series:
      - &up {series: 'nvidia_up{job="node", instance="h"}', values: 1x20}
      - &verdict {series: 'nvidia_health_status{job="node", instance="h", minor="7"}', values: 0x20}
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="B0", xid="94", class="hardware"}', values: 30x20}
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="0"}', values: 16 8x20}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 90x20}
      - {series: 'nvidia_fabric_state{job="node", instance="h", minor="0"}', values: 2x20}
    promql_expr_test:
      - expr: &fired count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 15m
        exp_samples: []

  - name: a GPU does not start, so the host has too few
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", pci_bus_id="B0", problem="not_started", severity="critical", action="inspect"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="too_few", severity="critical", action="inspect"}', values: _ 1x3 stale}
    alert_rule_test:
      - {alertname: GPUNotStarted, eval_time: 0m}
      - alertname: GPUNotStarted
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: node, instance: h, pci_bus_id: B0, problem: not_started, severity: critical, action: inspect}
            exp_annotations: {summary: "The GPU at B0 on h did not start"}
      - {alertname: GPUNotStarted, eval_time: 5m}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPUNotStarted"}', value: 1}]}

  - name: a GPU has left the bus since the last boot
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="too_few", severity="warning", action="inspect"}', values: _ 1x3 stale}
    alert_rule_test:
      - {alertname: GPUsTooFew, eval_time: 0m}
      - alertname: GPUsTooFew
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: node, instance: h, problem: too_few, severity: warning, action: inspect}
            exp_annotations: {summary: "h has fewer GPUs than it should"}
      - {alertname: GPUsTooFew, eval_time: 5m}

  - name: two Xids, a request for a reset, and the links at both ends
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="recovery_requested", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="B0", xid="74", class="hardware"}', values: _ 30x14}
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="B0", xid="119", class="hardware"}', values: _ 30x14}
    alert_rule_test:
      - {alertname: GPUHardwareXid, eval_time: 0m}
      - alertname: GPUHardwareXid
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, minor: "0", pci_bus_id: B0, problem: xid, severity: critical, action: reset}
            exp_annotations: {summary: "B0 on h logged a hardware Xid; action: reset"}
      - {alertname: GPUHardwareXid, eval_time: 5m}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPUHardwareXid"}', value: 1}]}

  - name: the driver asks for a reset
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="recovery_requested", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_recovery_action{job="node", instance="h", minor="0"}', values: 0 1x3 0}
    alert_rule_test:
      - {alertname: GPURecoveryRequested, eval_time: 0m}
      - alertname: GPURecoveryRequested
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, minor: "0", pci_bus_id: B0, problem: recovery_requested, severity: critical, action: reset}
            exp_annotations: {summary: "The driver on h asks for a reset of /dev/nvidia0"}
      - {alertname: GPURecoveryRequested, eval_time: 5m}

  - name: every GPU asks for a reboot
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="recovery_requested", severity="critical", action="reboot"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="recovery_requested", severity="critical", action="reboot"}', values: _ 1x3 stale}
    alert_rule_test:
      - {alertname: GPURecoveryRequested, eval_time: 0m}
      - alertname: GPURecoveryRequested
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, problem: recovery_requested, severity: critical, action: reboot}
            exp_annotations: {summary: "The driver on h asks for a reboot"}
      - {alertname: GPURecoveryRequested, eval_time: 5m}

  - name: the fabric fails
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="fabric_failed", severity="critical", action="inspect"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="fabric_failed", severity="critical", action="inspect"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPUFabricFailed"}', value: 1}]}

  - name: a link goes down at both its ends
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
    alert_rule_test:
      - {alertname: GPUNVLinkDown, eval_time: 0m}
      - alertname: GPUNVLinkDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: node, instance: h, severity: critical}
            exp_annotations: {summary: "An NVLink on h went down"}
      - {alertname: GPUNVLinkDown, eval_time: 5m}

  - name: PCIe errors
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="pcie_errors", severity="warning", action="inspect"}', values: _ 1x3 stale}
    alert_rule_test:
      - {alertname: GPUPCIeErrors, eval_time: 0m}
      - alertname: GPUPCIeErrors
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, minor: "0", pci_bus_id: B0, problem: pcie_errors, severity: warning, action: inspect}
            exp_annotations: {summary: "B0 on h has uncorrectable PCIe errors"}
      - {alertname: GPUPCIeErrors, eval_time: 5m}

  - name: each warning
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="pcie_degraded", severity="warning", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="thermal_slowdown", severity="warning", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="power_brake", severity="warning", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="row_remap_pending", severity="warning", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_row_remap_pending{job="node", instance="h", minor="0"}', values: _ 1x14}
      - {series: 'nvidia_clock_event_active{job="node", instance="h", minor="0", reason="hw_power_brake_slowdown"}', values: _ 1x14}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPUPCIeLinkDegraded"}', value: 1}, {labels: '{alertname="GPUThermalSlowdown"}', value: 1}, {labels: '{alertname="GPUPowerBrake"}', value: 1}, {labels: '{alertname="GPURowRemapPending"}', value: 1}]}

  - name: a memory error, with its Xids and the row that waits
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="uncorrected_ecc", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="recovery_requested", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="row_remap_pending", severity="warning", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_row_remap_pending{job="node", instance="h", minor="0"}', values: _ 1x14}
      - {series: 'nvidia_ecc_volatile_errors_uncorrected_total{job="node", instance="h", minor="0"}', values: 0 2x14}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPUUncorrectedECC"}', value: 1}]}

  - name: the same with no spare row, and a fault of its own on another GPU
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="row_remap_failed", severity="critical", action="replace"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="uncorrected_ecc", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_row_remap_failed{job="node", instance="h", minor="0"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="xid", severity="critical", action="reset"}', values: _ 1x14}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPURowRemapFailed"}', value: 1}, {labels: '{alertname="GPUHardwareXid"}', value: 1}]}

  - name: a GPU falls off the bus
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_device_up{job="node", instance="h", minor="0"}', values: 1 0x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="gpu_down", severity="critical", action="reboot"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reboot"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", pci_bus_id="B0", problem="not_started", severity="critical", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="pcie_errors", severity="warning", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="too_few", severity="critical", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="recovery_requested", severity="critical", action="reboot"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x14}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPUDown"}', value: 1}]}

  - name: every GPU is passed to a VM, so the driver does not load
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 0x15}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x15}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: []}

  - name: the driver hangs after an Xid
    interval: 1m
    input_series:
      - *verdict
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1 0x14}
      - {series: 'nvidia_device_up{job="node", instance="h", minor="0"}', values: 1 0x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="driver_down", severity="critical", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", pci_bus_id="B1", problem="not_started", severity="critical", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="too_few", severity="critical", action="inspect"}', values: _ 1x14}
    promql_expr_test:
      - {expr: *fired, eval_time: 15m, exp_samples: [{labels: '{alertname="GPUDriverDown"}', value: 1}]}
