# For promtool: what happens to the targets of kube-prometheus-stack. No healthy host pages, and no page clears early.
# Each test expects every alert that fired, with the number of minutes for which it did.
rule_files: [../../packaging/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: node_exporter's pod is replaced on a healthy host
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h", pod="old"}', values: 1x9 stale}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health", pod="old"}', values: 1x9 stale}
      - {series: 'up{job="node", instance="h", pod="old"}', values: 1x9 stale}
      - {series: 'node_textfile_scrape_error{job="node", instance="h", pod="old"}', values: 0x9 stale}
      - {series: 'nvidia_up{job="node", instance="h", pod="new"}', values: _x11 1x30}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health", pod="new"}', values: _x11 1x30}
      - {series: 'up{job="node", instance="h", pod="new"}', values: _x11 1x30}
      - {series: 'node_textfile_scrape_error{job="node", instance="h", pod="new"}', values: _x11 0x30}
    promql_expr_test:
      - expr: &fired max without (alertstate, job) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 40m
        exp_samples: []

  - name: the same while an Xid pages
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h", pod="old"}', values: 1x9 stale}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health", pod="old"}', values: 1x9 stale}
      - {series: 'up{job="node", instance="h", pod="old"}', values: 1x9 stale}
      - {series: 'node_textfile_scrape_error{job="node", instance="h", pod="old"}', values: 0x9 stale}
      - {series: 'nvidia_up{job="node", instance="h", pod="new"}', values: _x12 1x28}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health", pod="new"}', values: _x12 1x28}
      - {series: 'up{job="node", instance="h", pod="new"}', values: _x12 1x28}
      - {series: 'node_textfile_scrape_error{job="node", instance="h", pod="new"}', values: _x12 0x28}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset", pod="old"}', values: 1x9 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset", pod="new"}', values: _x12 1x17 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical", action="reset"}', value: 30}

  - name: scrapes fail for 20 minutes while an Xid pages
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x60}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x9 stale _x19 1x10}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x9 stale _x19 1x10}
      - {series: 'up{job="node", instance="h"}', values: 1x9 0x19 1x10}
      - {series: 'node_textfile_scrape_error{job="node", instance="h"}', values: 0x9 stale _x19 0x10}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset"}', values: 1x9 stale _x19 1x4 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical", action="reset"}', value: 35}

  - name: the driver fails for a moment while an Xid pages, and that release drops the problem meanwhile
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x9 0 1x10}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x20}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="driver_down", severity="critical", action="inspect"}', values: _x10 1 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset"}', values: 1x9 stale 1x9}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GPUHardwareXid", instance="h", problem="xid", severity="critical", action="reset"}', value: 21}

  - name: the chart's collector dies while a GPU is down
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x60}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x9 stale}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x9 stale}
      - {series: 'up{job="node", instance="h"}', values: 1x9 0x30}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="gpu_down", severity="critical", action="reboot"}', values: 1x9 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GPUDown", instance="h", problem="gpu_down", severity="critical"}', value: 40}
          - {labels: '{alertname="GPUCollectorDown", instance="h", severity="critical"}', value: 16}

  - name: a host with a GPU down is taken out of the cluster
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x60}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x9 stale}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x9 stale}
      - {series: 'up{job="node", instance="h"}', values: 1x9 stale}
      - {series: 'node_textfile_scrape_error{job="node", instance="h"}', values: 0x9 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", minor="0", pci_bus_id="B0", problem="gpu_down", severity="critical", action="reboot"}', values: 1x9 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GPUDown", instance="h", problem="gpu_down", severity="critical"}', value: 19}

  - name: the GPU Operator takes the chart's pod away for half an hour, and brings it back 8 minutes before the new driver
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x60}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x9 stale _x29 0x7 1x10}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x9 stale _x29 1x18}
      - {series: 'up{job="node", instance="h"}', values: 1x9 stale _x29 1x18}
      - {series: 'nvidia_error{job="node", instance="h", reason="library_not_found"}', values: _x40 1x7 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="driver_down", severity="critical", action="inspect"}', values: _x40 1x7 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="too_few", severity="critical", action="inspect"}', values: _x40 1x7 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 55m
        exp_samples: []

  - name: a healthy host with the chart takes 12 minutes to reboot, and 8 more to build its driver
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x60}
      - {series: 'up{job="node", instance="h"}', values: 1x9 0x11 1x20}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x9 stale _x11 0x7 1x12}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x9 stale _x11 1x20}
      - {series: 'nvidia_error{job="node", instance="h", reason="library_not_found"}', values: _x22 1x7 stale}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="driver_down", severity="critical", action="inspect"}', values: _x22 1x7 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 40m
        exp_samples: []

  - name: a healthy host reboots in 10 minutes, and node_exporter serves the old file for one scrape
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x30}
      - {series: 'up{job="node", instance="h"}', values: 1x9 0x9 1x10}
      - {series: 'node_textfile_scrape_error{job="node", instance="h"}', values: 0x9 stale _x9 0x10}
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x9 stale _x9 1x10}
      - {series: 'gpu_textfile_last_run_timestamp_seconds{job="node", instance="h"}', values: 0+60x9 stale _x9 540 1260+60x9}
    promql_expr_test:
      - {expr: *fired, eval_time: 30m, exp_samples: []}
      - {expr: 'count(ALERTS{alertname="GPUMetricsStale", alertstate="pending"})', eval_time: 20m, exp_samples: [{value: 1}]}

  - name: a driver that never comes after the boot
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 0x20}
      - {series: 'nvidia_error{job="node", instance="h", reason="driver_not_loaded"}', values: 1x20}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health"}', values: 1x20}
      - {series: 'nvidia_health_problem{job="node", instance="h", problem="driver_down", severity="critical", action="inspect"}', values: 1x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GPUDriverDown", instance="h", problem="driver_down", severity="critical"}', value: 9}

  - name: the file is frozen, and node_exporter's pod is replaced
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h", pod="old"}', values: 1x9 stale}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health", pod="old"}', values: 1x9 stale}
      - {series: 'up{job="node", instance="h", pod="old"}', values: 1x9 stale}
      - {series: 'node_textfile_scrape_error{job="node", instance="h", pod="old"}', values: 0x9 stale}
      - {series: 'nvidia_up{job="node", instance="h", pod="new"}', values: _x12 1x8}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="health", pod="new"}', values: _x12 1x8}
      - {series: 'up{job="node", instance="h", pod="new"}', values: _x12 1x8}
      - {series: 'node_textfile_scrape_error{job="node", instance="h", pod="new"}', values: _x12 0x8}
      - {series: 'gpu_textfile_last_run_timestamp_seconds{job="node", instance="h", pod="old"}', values: 0x9 stale}
      - {series: 'gpu_textfile_last_run_timestamp_seconds{job="node", instance="h", pod="new"}', values: _x12 0x8}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GPUMetricsStale", instance="h", severity="critical"}', value: 17}

  - name: a job stalls on two hosts, whose targets do not honour our labels
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="other"}', values: 1x60}
      - {series: 'nvidia_workload_stalled_seconds{job="node", instance="h", workload_kind="pod", workload="train-0", namespace="monitoring", exported_namespace="ml", user="alice"}', values: 0x9 600+60x9 0x10}
      - {series: 'nvidia_workload_stalled_seconds{job="node", instance="i", workload_kind="pod", workload="train-0", namespace="monitoring", exported_namespace="ml", user="alice"}', values: 0x9 600+60x9 0x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GPUWorkloadStalled", workload_kind="pod", workload="train-0", namespace="ml", user="alice", severity="warning"}', value: 5}
    alert_rule_test:
      - alertname: GPUWorkloadStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: node, workload_kind: pod, workload: train-0, namespace: ml, user: alice, severity: warning}
            exp_annotations:
              summary: pod ml/train-0 of user alice may be stalled
              description: >-
                For 15m 0s its GPUs on h, i have looked busy at low power, with no memory or NVLink traffic.
                This is a suspicion: a job that waits for a checkpoint or a compiler looks the same.
                Next step: ask its owner whether its log still advances.
              runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#gpuworkloadstalled

  - name: the text of a page for two GPUs
    interval: 1m
    input_series:
      - {series: 'nvidia_up{job="node", instance="h"}', values: 1x2}
      - series: >-
          nvidia_health_problem_info{job="node", instance="h", minor="0", pci_bus_id="B0", problem="xid", severity="critical", action="reset",
          gpu_name="GPU 3 (B0)", cause="Xid 48", xid="48 95", users="pod ml/train", next_step="reset B0"}
        values: 1x2
      - series: >-
          nvidia_health_problem_info{job="node", instance="h", minor="1", pci_bus_id="B1", problem="xid", severity="critical", action="reset",
          gpu_name="GPU 4 (B1)", cause="Xid 48", xid="48", next_step="reset B1"}
        values: 1x2
    alert_rule_test:
      - alertname: GPUHardwareXid
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: h, problem: xid, severity: critical, action: reset}
            exp_annotations:
              summary: A GPU or NVSwitch on h logged a hardware Xid
              description: |-
                GPU 3 (B0): Xid 48. All its Xids: 48 95. On it: pod ml/train.
                GPU 4 (B1): the same.
                Next step: for the first, reset B0.
              runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#xid
