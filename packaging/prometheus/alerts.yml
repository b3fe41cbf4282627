# docs/operations.md says what to do about each alert.
groups:
  - name: gpu-textfile-collector
    rules:
      - alert: GPUMetricsStale
        expr: time() - gpu_textfile_last_run_timestamp_seconds > 120
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The GPU metrics of {{ $labels.instance }} are frozen"}

      # A host that answers and had GPU metrics in the last day, or a fleet with none at all.
      - alert: GPUMetricsAbsent
        expr: (max_over_time(nvidia_up[1d]) unless nvidia_up) and on (job, instance) up == 1 or absent(nvidia_up)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: '{{ or $labels.instance "The fleet" }} has no GPU metrics'}

      - alert: GPUCollectorFailing
        expr: gpu_textfile_collector_success == 0 and on (job, instance) nvidia_up == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.collector }} collector on {{ $labels.instance }} lacks a source"}

  - name: gpu-health
    rules:
      - alert: GPUDriverDown
        expr: nvidia_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The NVIDIA driver on {{ $labels.instance }} does not answer"}

      - alert: GPUDown
        expr: nvidia_device_up == 0 and on (job, instance) nvidia_up == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "GPU {{ $labels.index }} on {{ $labels.instance }} is down"}

      # By time, since increase() misses the first one: its counter is born at 1.
      - alert: GPUHardwareXid
        expr: |
          time() - nvidia_xid_last_timestamp_seconds{class="hardware"} < 3600
          or time() - nvidia_sxid_last_timestamp_seconds{class="hardware"} < 3600
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.pci_bus_id }} on {{ $labels.instance }} logged Xid {{ $labels.xid }}"}

      # Without persistence mode the volatile count is lost with the last client. A rise of the
      # lifetime count shows those errors, unless it rose from a placeholder.
      - alert: GPUUncorrectedECC
        expr: |
          nvidia_ecc_volatile_errors_uncorrected_total > 0
          or increase(nvidia_ecc_errors_uncorrected_total[1h]) > 0
            unless ignoring (metric) max_over_time(nvidia_unsupported{metric="nvidia_ecc_errors_uncorrected_total"}[1h])
        labels: {severity: critical}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} has uncorrected memory errors"}

      - alert: GPURowRemapFailed
        expr: nvidia_row_remap_failed == 1
        labels: {severity: critical}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} could not replace a bad memory row"}

      - alert: GPURowRemapPending
        expr: nvidia_row_remap_pending == 1 or nvidia_page_retirement_pending == 1
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} needs a reset to retire bad memory"}

      # A slowdown comes and goes between scrapes, so a short pause does not start the wait again.
      - alert: GPUThermalSlowdown
        expr: max without (reason) (max_over_time(nvidia_clock_event_active{reason=~"(sw|hw)_thermal_slowdown"}[3m])) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} is slowed by heat"}

      - alert: GPUPowerBrake
        expr: max without (reason) (max_over_time(nvidia_clock_event_active{reason="hw_power_brake_slowdown"}[3m])) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} is slowed by its power supply"}

      # An idle GPU lowers its link on purpose. Under MIG only the power tells the load.
      - alert: GPUPCIeLinkDegraded
        expr: |
          ((nvidia_pcie_link_width > 0) < nvidia_pcie_link_width_max or (nvidia_pcie_link_generation > 0) < nvidia_pcie_link_generation_max)
          and (nvidia_utilization_gpu > 50 or nvidia_power_usage > (nvidia_power_limit_milliwatts > 0) / 2)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} works over a degraded PCIe link"}

  - name: gpu-usage
    rules:
      - alert: GPUIdleButHeld
        expr: |
          nvidia_workload_memory_used_bytes > 2^30 and on (job, instance, minor) (
            max_over_time(nvidia_utilization_gpu[5m]) < 5 unless ignoring (metric) nvidia_unsupported{metric="nvidia_utilization_gpu"}
          )
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $labels.workload }} holds an idle GPU on {{ $labels.instance }}"}

      - alert: HighProcessPower
        expr: rate(my_gpu_process_energy_joules[5m]) > 300
        for: 10m
        labels: {severity: info}
        annotations: {summary: "PID {{ $labels.pid }} on {{ $labels.instance }} draws over 300 W"}

      - alert: LowGPUUtilization
        expr: my_gpu_process_sm_utilization_ratio < 0.2 and rate(my_gpu_process_energy_joules[5m]) > 100
        for: 30m
        labels: {severity: info}
        annotations: {summary: "PID {{ $labels.pid }} on {{ $labels.instance }} draws over 100 W for little work"}

      # The offset leaves out a process that is merely new.
      - alert: ProcessStuckHighPower
        expr: changes(my_gpu_process_energy_joules[1h]) == 0 and my_gpu_process_active == 1 and my_gpu_process_active offset 1h == 1
        labels: {severity: info}
        annotations: {summary: "PID {{ $labels.pid }} on {{ $labels.instance }} has been credited no energy for an hour"}
