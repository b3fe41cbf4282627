# For promtool. 9000 J are 0.0025 kWh.
rule_files: [../../packaging/prometheus/records.yml]
evaluation_interval: 1m
tests:
  - name: a 30 s job at 300 W that begins and ends between two scrapes
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_collector_success{instance="h", collector="workload"}', values: 1x60}
      - &booted {series: 'gpu_textfile_boot_timestamp_seconds{instance="h"}', values: 1x60}
      - {series: 'my_gpu_process_energy_joules{instance="h", pid="7", namespace="ml", pod="short"}', values: _x10 9000x4 stale}
      - {series: 'nvidia_workload_energy_joules_total{instance="h", minor="0", workload_kind="pod", workload="short", namespace="ml", user="u"}', values: _x10 9000x4 stale}
      - {series: 'nvidia_tenant_energy_joules_total{instance="h", namespace="ml", user="u"}', values: _x10 9000x50}
    promql_expr_test: &short
      - expr: sum by (namespace) (sum_over_time(namespace:gpu_kwh:increase1m[30d]))
        eval_time: 1h
        exp_samples: [{labels: '{namespace="ml"}', value: 0.0025}]
      - expr: sum by (user) (sum_over_time(user:gpu_kwh:increase1m[30d])) * 0.25
        eval_time: 1h
        exp_samples: [{labels: '{user="u"}', value: 0.000625}]
      - expr: sum by (workload_kind, workload) (sum_over_time(workload:gpu_kwh:increase1m[7d]))
        eval_time: 1h
        exp_samples: [{labels: '{workload_kind="pod", workload="short"}', value: 0.0025}]
      - expr: sum by (workload) (max_over_time(nvidia_workload_energy_joules_total[7d])) / 3.6e6
        eval_time: 1h
        exp_samples: [{labels: '{workload="short"}', value: 0.0025}]
      - expr: sum by (namespace, pod) (max_over_time(my_gpu_process_energy_joules[1d])) / 3.6e6
        eval_time: 1h
        exp_samples: [{labels: '{namespace="ml", pod="short"}', value: 0.0025}]

  - name: the same job, scraped halfway
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_collector_success{instance="h", collector="workload"}', values: 1x60}
      - *booted
      - {series: 'my_gpu_process_energy_joules{instance="h", pid="7", namespace="ml", pod="short"}', values: _x10 4500 9000x4 stale}
      - {series: 'nvidia_workload_energy_joules_total{instance="h", minor="0", workload_kind="pod", workload="short", namespace="ml", user="u"}', values: _x10 4500 9000x4 stale}
      - {series: 'nvidia_tenant_energy_joules_total{instance="h", namespace="ml", user="u"}', values: _x10 4500 9000x49}
    promql_expr_test: *short

  - name: a gap, a lost state, and a name that is used again
    interval: 15s
    input_series:
      - {series: 'gpu_textfile_boot_timestamp_seconds{instance="h"}', values: 1x9 stale _x79 1x150}
      - {series: 'gpu_textfile_collector_success{instance="h", collector="workload"}', values: 1x9 stale _x79 1x150}
      - {series: 'nvidia_tenant_energy_joules_total{instance="h", namespace="ml"}', values: 0+100x9 stale _x79 5000x41 0+20x9 200x98}
      - {series: 'nvidia_workload_energy_joules_total{instance="h", workload="again"}', values: _x100 100x19 stale _x39 700x19 stale}
    promql_expr_test:
      - expr: round(sum(sum_over_time(namespace:gpu_kwh:increase1m[2h])) * 3.6e6)
        eval_time: 1h
        exp_samples: [{labels: '{}', value: 5200}]
      - expr: round(sum(sum_over_time(workload:gpu_kwh:increase1m[2h])) * 3.6e6)
        eval_time: 1h
        exp_samples: [{labels: '{}', value: 800}]

  - name: watts add up over hosts
    interval: 1m
    input_series:
      - {series: 'nvidia_tenant_energy_joules_total{instance="a", namespace="ml", user="u"}', values: 0+6000x10}
      - {series: 'nvidia_tenant_energy_joules_total{instance="b", namespace="ml", user="u"}', values: 0+12000x10}
      - {series: 'nvidia_workload_energy_joules_total{instance="a", workload_kind="slurm_job", workload="42"}', values: 0+6000x10}
      - {series: 'nvidia_workload_energy_joules_total{instance="b", workload_kind="slurm_job", workload="42"}', values: 0+12000x10}
    promql_expr_test:
      - expr: '{__name__=~".+:gpu_watts:rate5m"}'
        eval_time: 10m
        exp_samples:
          - {labels: 'namespace:gpu_watts:rate5m{namespace="ml"}', value: 300}
          - {labels: 'user:gpu_watts:rate5m{user="u"}', value: 300}
          - {labels: 'workload:gpu_watts:rate5m{workload_kind="slurm_job", workload="42"}', value: 300}

  - name: reboots after which a counter passes its old value within the minute
    interval: 15s
    input_series:
      # The fall is scraped.
      - {series: 'gpu_textfile_boot_timestamp_seconds{instance="h"}', values: 1x40 stale _x7 700x70}
      - {series: 'gpu_textfile_collector_success{instance="h", collector="workload"}', values: 1x40 stale _x7 1x70}
      - {series: 'nvidia_tenant_energy_joules_total{instance="h", namespace="seen"}', values: 0 100x39 stale _x7 20 80 140 200x67}
      - {series: 'nvidia_workload_energy_joules_total{instance="h", workload="seen"}', values: 0 100x39 stale _x7 20 80 140 200x67}
      # Only the time of boot tells.
      - {series: 'gpu_textfile_boot_timestamp_seconds{instance="i"}', values: 1x40 stale _x39 1200x38}
      - {series: 'nvidia_tenant_energy_joules_total{instance="i", namespace="unseen"}', values: 0 100x39 stale _x39 150 200x37}
      - {series: 'nvidia_workload_energy_joules_total{instance="i", workload="unseen"}', values: 0 100x39 stale _x39 150 200x37}
      # The same gap without a reboot.
      - {series: 'gpu_textfile_boot_timestamp_seconds{instance="j"}', values: 1x40 stale _x39 1x38}
      - {series: 'nvidia_tenant_energy_joules_total{instance="j", namespace="gap"}', values: 0 100x39 stale _x39 150 200x37}
    promql_expr_test:
      - expr: round(sum_over_time(namespace:gpu_kwh:increase1m[1h]) * 3.6e6)
        eval_time: 30m
        exp_samples:
          - {labels: '{namespace="seen"}', value: 300}
          - {labels: '{namespace="unseen"}', value: 300}
          - {labels: '{namespace="gap"}', value: 200}
      - expr: round(sum_over_time(workload:gpu_kwh:increase1m[1h]) * 3.6e6)
        eval_time: 30m
        exp_samples: [{labels: '{workload="seen"}', value: 300}, {labels: '{workload="unseen"}', value: 300}]

  - name: a job holds two GPUs for half an hour and uses one, and another follows a reboot
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_collector_success{instance="h", collector="allocation"}', values: 1x45 stale _x4 1x20}
      - {series: 'gpu_textfile_boot_timestamp_seconds{instance="h"}', values: 1x45 stale _x4 3000x20}
      - {series: 'nvidia_tenant_allocated_gpu_seconds_total{instance="h", user="u", account="a"}', values: _x5 120+120x29 3600x10 stale _x4 90+90x9 900x10}
      - {series: 'nvidia_tenant_idle_gpu_seconds_total{instance="h", user="u", account="a"}', values: _x5 60+60x29 1800x10 stale _x4 0x20}
    promql_expr_test:
      - expr: round(sum by (account) (sum_over_time(tenant:gpu_allocated_hours:increase1m[30d])), 0.01)
        eval_time: 70m
        exp_samples: [{labels: '{account="a"}', value: 1.25}]
      - expr: round(sum by (account) (sum_over_time(tenant:gpu_idle_hours:increase1m[30d])), 0.01)
        eval_time: 70m
        exp_samples: [{labels: '{account="a"}', value: 0.5}]

  - name: cards that idle at 60 W, with 100 kWh on their counters at the first scrape
    interval: 1m
    input_series:
      - *booted
      - {series: 'gpu_textfile_boot_timestamp_seconds{instance="i"}', values: 1x10 stale _x9 1200x39}
      - {series: 'nvidia_energy_joules_total{instance="h", minor="steady"}', values: 360000000+3600x60}
      - {series: 'nvidia_energy_joules_total{instance="h", minor="gap"}', values: 360000000+3600x10 stale _x28 360144000+3600x20}
      - {series: 'nvidia_energy_joules_total{instance="i", minor="reboot"}', values: 360000000+3600x10 stale _x9 3600+3600x39}
      - {series: 'nvidia_energy_joules_total{instance="h", minor="false 0"}', values: 360000000+3600x10 0 360043200+3600x48}
    promql_expr_test:
      - expr: round(sum by (instance, minor) (sum_over_time(card:gpu_kwh:increase1m[30d])) * 0.25 * 4000) # Wh
        eval_time: 61m
        exp_samples:
          - {labels: '{instance="h", minor="steady"}', value: 60}
          - {labels: '{instance="h", minor="gap"}', value: 60}
          - {labels: '{instance="i", minor="reboot"}', value: 50}
          - {labels: '{instance="h", minor="false 0"}', value: 58}
