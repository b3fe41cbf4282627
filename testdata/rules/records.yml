# For promtool. 9000 J are 0.0025 kWh.
rule_files: [../../packaging/prometheus/records.yml]
evaluation_interval: 1m
tests:
  - name: a 30 s job at 300 W that begins and ends between two scrapes
    interval: 1m
    input_series:
      - {series: 'gpu_textfile_collector_success{instance="h", collector="workload"}', values: 1x60}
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
      - {series: 'my_gpu_process_energy_joules{instance="h", pid="7", namespace="ml", pod="short"}', values: _x10 4500 9000x4 stale}
      - {series: 'nvidia_workload_energy_joules_total{instance="h", minor="0", workload_kind="pod", workload="short", namespace="ml", user="u"}', values: _x10 4500 9000x4 stale}
      - {series: 'nvidia_tenant_energy_joules_total{instance="h", namespace="ml", user="u"}', values: _x10 4500 9000x49}
    promql_expr_test: *short

  - name: a gap, a reboot, a second host, and a name that is used again
    interval: 15s
    input_series:
      - {series: 'gpu_textfile_collector_success{instance="h", collector="workload"}', values: 1x9 stale _x79 1x150}
      - {series: 'nvidia_tenant_energy_joules_total{instance="h", namespace="ml"}', values: 100+100x9 stale _x79 5000x39 20+20x9 200x100}
      - {series: 'nvidia_tenant_energy_joules_total{instance="other", namespace="ml"}', values: 3x240}
      - {series: 'nvidia_workload_energy_joules_total{instance="h", workload="again"}', values: _x100 100x19 stale _x39 700x19 stale}
    promql_expr_test:
      - expr: round(sum(sum_over_time(namespace:gpu_kwh:increase1m[2h])) * 3.6e6)
        eval_time: 1h
        exp_samples: [{labels: '{}', value: 5203}]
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
