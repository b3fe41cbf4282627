# Watts, kWh and GPU hours across a fleet. docs/alerts.md lists them.
groups:
  - name: gpu-power
    rules:
      - record: namespace:gpu_watts:rate5m
        expr: sum by (namespace) (rate(nvidia_tenant_energy_joules_total[5m]))
      - record: user:gpu_watts:rate5m
        expr: sum by (user) (rate(nvidia_tenant_energy_joules_total[5m]))
      - record: workload:gpu_watts:rate5m
        expr: sum by (workload_kind, workload, namespace, user) (rate(nvidia_workload_energy_joules_total[5m]))

  # Each sample is the kWh or the hours of one minute, to be added up by sum_over_time. Unlike
  # increase(), this keeps what a counter holds at its first scrape, and extrapolates nothing.
  #
  # It is the counter minus its last value before that minute, or all of it if it is new, fell below
  # that value, or started over with the host. An older value counts only across a gap in the host's
  # metrics: if those were there without the series, it is a new one of the same name. All is a
  # minute late, so that no scrape is under way.
  - name: gpu-energy
    interval: 1m # the offsets depend on it
    rules:
      - record: instance:gpu_rebooted:1m
        expr: |
          last_over_time(gpu_textfile_boot_timestamp_seconds[1m] offset 1m)
          != last_over_time(gpu_textfile_boot_timestamp_seconds[1d] offset 2m)
      - record: tenant:gpu_kwh:increase1m
        expr: |
          sum by (namespace, user) (
            last_over_time(nvidia_tenant_energy_joules_total[1m] offset 1m) - (
              (
                last_over_time(nvidia_tenant_energy_joules_total[3m] offset 2m)
                or last_over_time(nvidia_tenant_energy_joules_total[1d] offset 2m)
                  unless on (job, instance) max_over_time(gpu_textfile_collector_success{collector="workload"}[3m] offset 2m) == 1
              ) <= min_over_time(nvidia_tenant_energy_joules_total[1m] offset 1m)
              unless on (job, instance) instance:gpu_rebooted:1m
            )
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
              (
                last_over_time(nvidia_workload_energy_joules_total[3m] offset 2m)
                or last_over_time(nvidia_workload_energy_joules_total[1d] offset 2m)
                  unless on (job, instance) max_over_time(gpu_textfile_collector_success{collector="workload"}[3m] offset 2m) == 1
              ) <= min_over_time(nvidia_workload_energy_joules_total[1m] offset 1m)
              unless on (job, instance) instance:gpu_rebooted:1m
            )
            or last_over_time(nvidia_workload_energy_joules_total[1m] offset 1m)
          ) / 3.6e6
      - record: tenant:gpu_allocated_hours:increase1m
        expr: |
          sum by (namespace, user, account) (
            last_over_time(nvidia_tenant_allocated_gpu_seconds_total[1m] offset 1m) - (
              (
                last_over_time(nvidia_tenant_allocated_gpu_seconds_total[3m] offset 2m)
                or last_over_time(nvidia_tenant_allocated_gpu_seconds_total[1d] offset 2m)
                  unless on (job, instance) max_over_time(gpu_textfile_collector_success{collector="allocation"}[3m] offset 2m) == 1
              ) <= min_over_time(nvidia_tenant_allocated_gpu_seconds_total[1m] offset 1m)
              unless on (job, instance) instance:gpu_rebooted:1m
            )
            or last_over_time(nvidia_tenant_allocated_gpu_seconds_total[1m] offset 1m)
          ) / 3600
      - record: tenant:gpu_idle_hours:increase1m
        expr: |
          sum by (namespace, user, account) (
            last_over_time(nvidia_tenant_idle_gpu_seconds_total[1m] offset 1m) - (
              (
                last_over_time(nvidia_tenant_idle_gpu_seconds_total[3m] offset 2m)
                or last_over_time(nvidia_tenant_idle_gpu_seconds_total[1d] offset 2m)
                  unless on (job, instance) max_over_time(gpu_textfile_collector_success{collector="allocation"}[3m] offset 2m) == 1
              ) <= min_over_time(nvidia_tenant_idle_gpu_seconds_total[1m] offset 1m)
              unless on (job, instance) instance:gpu_rebooted:1m
            )
            or last_over_time(nvidia_tenant_idle_gpu_seconds_total[1m] offset 1m)
          ) / 3600

      # The whole card, idle draw included. Its counter is older than its first scrape, so that one
      # counts for nothing. Nor does a leap of more than 5 kW, as after a false reading of 0.
      - record: card:gpu_kwh:increase1m
        expr: |
          (
            (
              last_over_time(nvidia_energy_joules_total[1m] offset 1m) - (
                last_over_time(nvidia_energy_joules_total[1d] offset 2m) <= min_over_time(nvidia_energy_joules_total[1m] offset 1m)
              )
              or last_over_time(nvidia_energy_joules_total[1m] offset 1m)
            ) < 5000 * (
              300 * present_over_time(nvidia_energy_joules_total[3m] offset 2m)
              or 86400 * present_over_time(nvidia_energy_joules_total[1d] offset 2m)
            )
          ) / 3.6e6
