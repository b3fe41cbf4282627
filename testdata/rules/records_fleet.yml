# For promtool: what happens to the targets of kube-prometheus-stack. Each host has 5,760 GPU hours on
# its counter at the first scrape, and then holds two GPUs, which is 120 s in a minute.
rule_files: [../../packaging/prometheus/records.yml]
evaluation_interval: 1m
tests:
  - name: node_exporter's pod is replaced
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h", namespace="monitoring", pod="old"}', values: 1x29 stale}
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h", namespace="monitoring", pod="new"}', values: _x30 1x30}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="allocation", pod="old"}', values: 1x29 stale}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="allocation", pod="new"}', values: _x30 1x30}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="ml", pod="old"}', values: 20736000+120x29 stale}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="ml", pod="new"}', values: _x30 20739600+120x30}
      - {series: 'nvidia_energy_joules_total{job="node", instance="h", minor="0", pod="old", rack="7"}', values: 360000000+3600x29 stale}
      - {series: 'nvidia_energy_joules_total{job="node", instance="h", minor="0", pod="new", rack="7"}', values: _x30 360108000+3600x30}
    promql_expr_test:
      - &two_hours
        expr: round(sum by (namespace) (sum_over_time(tenant:gpu_allocated_hours:increase1m[1d])), 0.01)
        eval_time: 61m
        exp_samples: [{labels: '{namespace="ml"}', value: 2}]
      - expr: round(sum by (rack, minor) (sum_over_time(card:gpu_kwh:increase1m[1d])) * 1000)
        eval_time: 61m
        exp_samples: [{labels: '{rack="7", minor="0"}', value: 60}]

  - name: the same without honorLabels, with two tenants, and with both pods scraped for a while
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h", namespace="monitoring", pod="old"}', values: 1x32}
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h", namespace="monitoring", pod="new"}', values: _x30 1x30}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="monitoring", exported_namespace="ml", pod="old"}', values: 20736000+120x32}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="monitoring", exported_namespace="ml", pod="new"}', values: _x30 20739600+120x30}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="monitoring", exported_namespace="lab", pod="old"}', values: 0+60x32}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="monitoring", exported_namespace="lab", pod="new"}', values: _x30 1800+60x30}
    promql_expr_test:
      - <<: *two_hours
        exp_samples: [{labels: '{namespace="ml"}', value: 2}, {labels: '{namespace="lab"}', value: 1}]

  - name: the exporter moves to another namespace, which renames the work outside Kubernetes
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h", namespace="a"}', values: 1x29 stale}
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h", namespace="b"}', values: _x30 1x30}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="a"}', values: 20736000+120x29 stale}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="b"}', values: _x30 20739600+120x30}
    promql_expr_test:
      - <<: *two_hours
        exp_samples: [{labels: '{namespace="a"}', value: 0.97}, {labels: '{namespace="b"}', value: 1}]

  - name: after a reboot the old file is served for one scrape
    interval: 15s
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h"}', values: 1x120 stale _x20 1 2000x100}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="allocation"}', values: 1x120 stale _x20 1x101}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="ml"}', values: 20736000+30x120 stale _x20 20739600 stale _x19 60+60x59 3600x20}
    promql_expr_test: [*two_hours]

  - name: after a power cut the old file is older than the last scrape
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h"}', values: 1x30 stale _x4 1 2000x23}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="ml"}', values: 20736000+120x30 stale _x4 20739540 150+150x23}
    promql_expr_test: [*two_hours]

  - name: Prometheus reboots with the host, so nothing marks the old series as stale
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h"}', values: 1x30 _ 1900x28}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="allocation"}', values: 1x30 _ 1x28}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="ml"}', values: 20736000+120x30 _x10 180+180x19}
    promql_expr_test: [*two_hours]

  - name: scrapes fail for 20 minutes
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h"}', values: 1x19 stale _x19 1x20}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="allocation"}', values: 1x19 stale _x19 1x20}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="ml"}', values: 20736000+120x19 stale _x19 20740800+120x20}
    promql_expr_test: [*two_hours]

  - name: the collector is dead for 20 minutes, and its file is frozen
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{job="node", instance="h"}', values: 1x60}
      - {series: 'gpu_textfile_collector_success{job="node", instance="h", collector="allocation"}', values: 1x60}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{job="node", instance="h", namespace="ml"}', values: 20736000+120x19 20738280x19 20740800+120x20}
    promql_expr_test: [*two_hours]
