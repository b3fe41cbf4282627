# For promtool: hosts that have a verdict. One fault pages once.
# Each test expects every alert that fired, with the number of minutes for which it did.
rule_files: [../../packaging/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: what the verdict lets pass fires nothing, such as a job's memory error or an acknowledged link
    interval: 1m
    input_series:
      - &up {series: 'nvidia_up{job="node", instance="h"}', values: 1x20}
      - &verdict {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x20}
      - {series: 'nvidia_xid_last_timestamp_seconds{job="node", instance="h", minor="0", pci_bus_id="B0", xid="94", class="hardware"}', values: 30x20}
      - {series: 'nvidia_pcie_link_width{job="node", instance="h", minor="0"}', values: 16 8x20}
      - {series: 'nvidia_utilization_gpu{job="node", instance="h", minor="0"}', values: 90x20}
      - {series: 'nvidia_fabric_state{job="node", instance="h", minor="0"}', values: 2x20}
    promql_expr_test:
      - expr: &fired max without (alertstate, job) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 15m
        exp_samples: []

  - name: a GPU does not start, so the host has too few
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", pci_bus_id="B0", problem="not_started", severity="critical", action="inspect"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="too_few", severity="critical", action="inspect"}', values: _ 1x3 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUNotStarted", instance="h", problem="not_started", severity="critical"}', value: 2}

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
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{action="reset", alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical"}', value: 4}

  - name: the driver asks for a reset
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="recovery_requested", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_recovery_action{job="node", instance="h", minor="0"}', values: 0 1x3 0}
    promql_expr_test:
      - expr: *fired
        eval_time: 5m
        exp_samples:
          - {labels: '{action="reset", alertname="GPURecoveryRequested", instance="h", problem="recovery_requested", severity="critical"}', value: 4}

  - name: every GPU asks for a reboot
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="recovery_requested", severity="critical", action="reboot"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="recovery_requested", severity="critical", action="reboot"}', values: _ 1x3 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 5m
        exp_samples:
          - {labels: '{action="reboot", alertname="GPURecoveryRequested", instance="h", problem="recovery_requested", severity="critical"}', value: 4}

  - name: the fabric fails
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="fabric_failed", severity="critical", action="inspect"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="fabric_failed", severity="critical", action="inspect"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUFabricFailed", instance="h", problem="fabric_failed", severity="critical"}', value: 3}

  - name: a link goes down at both its ends
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x3 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="GPUNVLinkDown", instance="h", problem="nvlink_down", severity="critical"}', value: 3}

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
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUUncorrectedECC", instance="h", problem="uncorrected_ecc", severity="critical"}', value: 15}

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
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{action="reset", alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical"}', value: 15}
          - {labels: '{alertname="GPURowRemapFailed", instance="h", problem="row_remap_failed", severity="critical"}', value: 15}

  - name: a GPU falls off the bus
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_device_up{job="node", instance="h", minor="0"}', values: 1 0x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="gpu_down", severity="critical", action="reboot"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reboot"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="not_started", severity="critical", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="pcie_errors", severity="warning", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="too_few", severity="critical", action="inspect"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="recovery_requested", severity="critical", action="reboot"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="nvlink_down", severity="critical", action="reset"}', values: _ 1x14}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUDown", instance="h", problem="gpu_down", severity="critical"}', value: 14}

  - name: every GPU is passed to a VM, so the driver does not load
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 0x15}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x15}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples: []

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
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUDriverDown", instance="h", problem="driver_down", severity="critical"}', value: 13}

  - name: a switch fails, and the GPUs log Xids for their links
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="xid", severity="critical", action="reboot"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="xid", severity="critical", action="reset"}', values: _ 1x14}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="fabric_degraded", severity="critical", action="inspect"}', values: _ 1x14}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical", action="reboot"}', value: 15}

  - name: a power brake grows from a warning into a critical problem, with no pause between the alerts
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="power_brake", severity="warning", action="inspect"}', values: 1x6 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="1", pci_bus_id="B1", problem="power_brake", severity="warning", action="inspect"}', values: 1x15}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="power_brake", severity="critical", action="inspect"}', values: _x7 1x8}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUPowerBrake", instance="h", problem="power_brake", severity="warning"}', value: 2}
          - {labels: '{alertname="GPUPowerBrake", instance="h", problem="power_brake", severity="critical"}', value: 9}

  - name: an RDMA port is no symptom of the driver
    interval: 1m
    input_series:
      - *up
      - *verdict
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="driver_down", severity="critical", action="inspect"}', values: 1x15}
      - {series: 'nvidia_health_problem{job="node", instance="h", pci_bus_id="A0", problem="rdma_port_down", severity="critical", action="inspect"}', values: 1x15}
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GPUDriverDown", instance="h", problem="driver_down", severity="critical"}', value: 14}
          - {labels: '{alertname="GPURDMAPortDown", instance="h", problem="rdma_port_down", severity="critical"}', value: 16}
