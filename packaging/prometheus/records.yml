# Watts, kWh and GPU hours across a fleet, for graphs. `gpu-textfile-collector usage` is the bill.
#
# A host is its job and instance. Any other target label may change at any time. Where the scrape
# job does not honour our labels, the owner's namespace is in exported_namespace, and is taken from there.
groups:
  - name: gpu-power
    rules:
      - record: namespace:gpu_watts:rate5m
        expr: |
          sum by (namespace) (
            label_replace(rate(nvidia_tenant_energy_joules_total[5m]), "namespace", "$1", "exported_namespace", "(.+)")
          )
      - record: user:gpu_watts:rate5m
        expr: sum by (user) (rate(nvidia_tenant_energy_joules_total[5m]))
      - record: workload:gpu_watts:rate5m
        expr: |
          sum by (workload_kind, workload, namespace, user) (
            label_replace(rate(nvidia_workload_energy_joules_total[5m]), "namespace", "$1", "exported_namespace", "(.+)")
          )

  # Each sample of an increase1m rule is the kWh or the hours of one minute, to be added up by
  # sum_over_time. Unlike increase(), this keeps what a new job's counter holds at its first scrape.
  # The rules run in order, and a minute late, so that no scrape is under way.
  - name: gpu-energy
    interval: 1m
    rules:
      # Step 1: copy each host's latest scrape, without the target's other labels. Comparing the
      # timestamps leaves out series that Prometheus still shows from an earlier target or boot.
      - record: instance:gpu_scrape:timestamp
        expr: topk by (job, instance) (1, max by (job, instance, namespace) (timestamp(gpu_textfile_boot_timestamp_seconds offset 1m)))
      - record: instance:gpu_boot:last
        expr: |
          max by (job, instance) (
            gpu_textfile_boot_timestamp_seconds offset 1m
            and timestamp(gpu_textfile_boot_timestamp_seconds offset 1m) == on (job, instance) group_left () instance:gpu_scrape:timestamp
          )
      - record: instance:gpu_collector_success:last
        expr: |
          max by (job, instance, collector) (gpu_textfile_collector_success{collector=~"workload|allocation"} offset 1m)
          and on (job, instance) instance:gpu_scrape:timestamp
      - record: instance:gpu_counter:last
        labels: {counter: tenant_joules, collector: workload}
        expr: |
          max by (job, instance, namespace, user) (label_replace(
            nvidia_tenant_energy_joules_total offset 1m
            and timestamp(nvidia_tenant_energy_joules_total offset 1m) == on (job, instance) group_left () instance:gpu_scrape:timestamp,
            "namespace", "$1", "exported_namespace", "(.+)"
          ))
      - record: instance:gpu_counter:last
        labels: {counter: workload_joules, collector: workload}
        expr: |
          max by (job, instance, minor, workload_kind, workload, namespace, user) (label_replace(
            nvidia_workload_energy_joules_total offset 1m
            and timestamp(nvidia_workload_energy_joules_total offset 1m) == on (job, instance) group_left () instance:gpu_scrape:timestamp,
            "namespace", "$1", "exported_namespace", "(.+)"
          ))
      - record: instance:gpu_counter:last
        labels: {counter: allocated_seconds, collector: allocation}
        expr: |
          max by (job, instance, namespace, user, account) (label_replace(
            nvidia_tenant_allocated_gpu_seconds_total offset 1m
            and timestamp(nvidia_tenant_allocated_gpu_seconds_total offset 1m) == on (job, instance) group_left () instance:gpu_scrape:timestamp,
            "namespace", "$1", "exported_namespace", "(.+)"
          ))
      - record: instance:gpu_counter:last
        labels: {counter: idle_seconds, collector: allocation}
        expr: |
          max by (job, instance, namespace, user, account) (label_replace(
            nvidia_tenant_idle_gpu_seconds_total offset 1m
            and timestamp(nvidia_tenant_idle_gpu_seconds_total offset 1m) == on (job, instance) group_left () instance:gpu_scrape:timestamp,
            "namespace", "$1", "exported_namespace", "(.+)"
          ))
      - record: instance:gpu_counter:last
        labels: {counter: card_joules}
        expr: |
          max by (job, instance, minor) (
            nvidia_energy_joules_total offset 1m
            and timestamp(nvidia_energy_joules_total offset 1m) == on (job, instance) group_left () instance:gpu_scrape:timestamp
          )

      # Step 2: compare the copy with the previous one, which "offset 1s" selects.
      - record: instance:gpu_rebooted:1m
        expr: |
          topk by (job, instance) (1, gpu_textfile_boot_timestamp_seconds offset 1m)
          and on (job, instance) instance:gpu_boot:last != last_over_time(instance:gpu_boot:last[1d] offset 1s)

      # A value older than 3 minutes is used only across a gap. If the collector worked meanwhile,
      # the series is that of a new job with the same name.
      #
      # A counter that fell adds nothing: after a power cut, the file on disk may be older than the
      # last scrape. One that is new, or follows a reboot, adds all that it holds. A host that is new
      # adds nothing, since its counters may be months old. A change of the target's own namespace
      # makes it a new host, because that renames its series.
      - record: instance:gpu_counter:increase1m
        expr: |
          clamp_min(
            instance:gpu_counter:last - (
              last_over_time(instance:gpu_counter:last[3m] offset 1s)
              or last_over_time(instance:gpu_counter:last[1d] offset 1s)
                unless on (job, instance, collector) max_over_time(instance:gpu_collector_success:last[3m] offset 1s) == 1
            ),
            0
          )
          unless on (job, instance) instance:gpu_rebooted:1m
          or instance:gpu_counter:last and on (job, instance) (
            instance:gpu_scrape:timestamp and present_over_time(instance:gpu_scrape:timestamp[1d] offset 1s)
          )

      # Step 3: add them up.
      - record: tenant:gpu_kwh:increase1m
        expr: sum by (namespace, user) (instance:gpu_counter:increase1m{counter="tenant_joules"}) / 3.6e6
      - record: namespace:gpu_kwh:increase1m
        expr: sum by (namespace) (tenant:gpu_kwh:increase1m)
      - record: user:gpu_kwh:increase1m
        expr: sum by (user) (tenant:gpu_kwh:increase1m)
      - record: workload:gpu_kwh:increase1m
        expr: sum by (workload_kind, workload, namespace, user) (instance:gpu_counter:increase1m{counter="workload_joules"}) / 3.6e6
      - record: tenant:gpu_allocated_hours:increase1m
        expr: sum by (namespace, user, account) (instance:gpu_counter:increase1m{counter="allocated_seconds"}) / 3600
      - record: tenant:gpu_idle_hours:increase1m
        expr: sum by (namespace, user, account) (instance:gpu_counter:increase1m{counter="idle_seconds"}) / 3600

      # The whole card, idle draw included. The first line gives it the labels of the present target.
      # A card's first value counts for nothing. Nor does a leap of more than 5 kW, as after a false 0.
      - record: card:gpu_kwh:increase1m
        expr: |
          0 * topk by (job, instance, minor) (1, timestamp(nvidia_energy_joules_total offset 1m))
          + on (job, instance, minor) group_left () (
            instance:gpu_counter:increase1m{counter="card_joules"} < 5000 * (
              300 * present_over_time(instance:gpu_counter:last{counter="card_joules"}[3m] offset 1s)
              or 86400 * present_over_time(instance:gpu_counter:last{counter="card_joules"}[1d] offset 1s)
            )
          ) / 3.6e6
