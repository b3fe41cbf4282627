# Watts and kWh across a fleet. docs/energy.md has the queries that use them.
groups:
  - name: gpu-power
    rules:
      - record: namespace:gpu_watts:rate5m
        expr: sum by (namespace) (rate(nvidia_tenant_energy_joules_total[5m]))
      - record: user:gpu_watts:rate5m
        expr: sum by (user) (rate(nvidia_tenant_energy_joules_total[5m]))
      - record: workload:gpu_watts:rate5m
        expr: sum by (workload_kind, workload, namespace, user) (rate(nvidia_workload_energy_joules_total[5m]))

  # Each sample is the kWh of one minute, to be added up by sum_over_time. Unlike increase(), this
  # keeps what a counter holds at its first scrape, and extrapolates nothing.
  #
  # It is the counter minus its last value before that minute, or all of it if it is new or fell.
  # An older value counts only across a gap in the host's metrics: if those were there without the
  # series, it is a new one of the same name. All is a minute late, so that no scrape is under way.
  - name: gpu-energy
    interval: 1m # the offsets depend on it
    rules:
      - record: tenant:gpu_kwh:increase1m
        expr: |
          sum by (namespace, user) (
            last_over_time(nvidia_tenant_energy_joules_total[1m] offset 1m) - (
              last_over_time(nvidia_tenant_energy_joules_total[3m] offset 2m)
              or last_over_time(nvidia_tenant_energy_joules_total[1d] offset 2m)
                unless on (job, instance) max_over_time(gpu_textfile_collector_success{collector="workload"}[3m] offset 2m) == 1
            ) >= 0
            or last_over_time(nvidia_tenant_energy_joules_total[1m] offset 1m)
          ) / 3.6e6
      - record: namespace:gpu_kwh:increase1m
        expr: sum by (namespace) (tenant:gpu_kwh:increase1m)
      - record: user:gpu_kwh:increase1m
        expr: sum by (user) (tenant:gpu_kwh:increase1m)
      - record: workload:gpu_kwh:increase1m
        expr: |
          sum by (workload_kind, workload, namespace, user) (
            last_over_time(nvidia_workload_energy_joules_total[1m] offset 1m) - (
              last_over_time(nvidia_workload_energy_joules_total[3m] offset 2m)
              or last_over_time(nvidia_workload_energy_joules_total[1d] offset 2m)
                unless on (job, instance) max_over_time(gpu_textfile_collector_success{collector="workload"}[3m] offset 2m) == 1
            ) >= 0
            or last_over_time(nvidia_workload_energy_joules_total[1m] offset 1m)
          ) / 3.6e6
