# docs/alerts.md says what to do about each alert.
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

  # One fault shows as several problems, and must page once. So each critical alert gives way to
  # those above it on the same GPU, and all to GPUDriverDown. Where a host has no verdict, because
  # its health collector is off, the alerts that can go by the readings do.
  - name: gpu-health
    rules:
      # The verdict has no such problem on a host whose GPUs are all passed to VMs.
      - alert: GPUDriverDown
        expr: |
          nvidia_up == 0 unless on (job, instance) (
            gpu_textfile_collector_success{collector="health"} unless on (job, instance) nvidia_health_problem{problem="driver_down"}
          )
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The NVIDIA driver on {{ $labels.instance }} does not answer"}

      - alert: GPUDown
        expr: nvidia_device_up == 0 and on (job, instance) nvidia_up == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "GPU {{ $labels.index }} on {{ $labels.instance }} is down"}

      - alert: GPUNotStarted
        expr: |
          nvidia_health_problem{problem="not_started"}
          unless on (job, instance, pci_bus_id) nvidia_health_problem{problem="gpu_down"}
          unless on (job, instance) nvidia_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The GPU at {{ $labels.pci_bus_id }} on {{ $labels.instance }} did not start"}

      # Its severity is the verdict's: critical below --health.expected-gpus, else a warning.
      - alert: GPUsTooFew
        expr: |
          nvidia_health_problem{problem="too_few"}
          unless on (job, instance) nvidia_health_problem{problem=~"driver_down|gpu_down|not_started"}
        for: 2m
        annotations: {summary: "{{ $labels.instance }} has fewer GPUs than it should"}

      - alert: GPURowRemapFailed
        expr: |
          max without (uuid, pci_bus_id, problem, severity, action) (
            nvidia_row_remap_failed == 1 or nvidia_health_problem{problem="row_remap_failed"}
          )
          unless on (job, instance, minor) nvidia_health_problem{problem="gpu_down"}
          unless on (job, instance) nvidia_up == 0
        labels: {severity: critical}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} could not replace a bad memory row"}

      # Without persistence mode the volatile count is lost with the last client. A rise of the
      # lifetime count shows those errors, unless it rose from a placeholder.
      - alert: GPUUncorrectedECC
        expr: |
          max without (uuid, pci_bus_id, problem, severity, action) (
            nvidia_health_problem{problem="uncorrected_ecc"}
            or nvidia_ecc_volatile_errors_uncorrected_total > 0
            or increase(nvidia_ecc_errors_uncorrected_total[1h]) > 0
              unless ignoring (metric) max_over_time(nvidia_unsupported{metric="nvidia_ecc_errors_uncorrected_total"}[1h])
              unless on (job, instance) nvidia_health_status
          )
          unless on (job, instance, minor) nvidia_health_problem{problem=~"gpu_down|row_remap_failed"}
          unless on (job, instance) nvidia_up == 0
        labels: {severity: critical}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} has uncorrected memory errors"}

      # One alert for a device, however many codes it logged. Without a verdict there is one for each
      # code, for an hour: by time, since increase() misses a counter that is born at 1.
      - alert: GPUHardwareXid
        expr: |
          (
            nvidia_health_problem{problem="xid"}
            unless on (job, instance, pci_bus_id) nvidia_health_problem{problem=~"gpu_down|not_started|row_remap_failed|uncorrected_ecc"}
            unless on (job, instance) nvidia_up == 0
          ) or (
            time() - nvidia_xid_last_timestamp_seconds{class="hardware"} < 3600
            or time() - nvidia_sxid_last_timestamp_seconds{class="hardware"} < 3600
          ) unless on (job, instance) nvidia_health_status
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ or $labels.pci_bus_id "An NVSwitch" }} on {{ $labels.instance }} logged
            {{ with $labels.xid }}Xid {{ . }}{{ else }}a hardware Xid; action: {{ $labels.action }}{{ end }}

      # When the host needs a reboot, every GPU asks for it.
      - alert: GPURecoveryRequested
        expr: |
          (
            nvidia_health_problem{problem="recovery_requested", action!="reboot"}
            unless on (job, instance, pci_bus_id) nvidia_health_problem{problem=~"gpu_down|row_remap_failed|uncorrected_ecc|xid"}
          ) or (
            max without (minor, uuid, pci_bus_id) (nvidia_health_problem{problem="recovery_requested", action="reboot"})
            unless on (job, instance) nvidia_health_problem{problem=~"gpu_down|row_remap_failed|uncorrected_ecc|xid"}
          ) or (
            nvidia_recovery_action > 0 unless on (job, instance) nvidia_health_status
          )
        labels: {severity: critical}
        annotations:
          summary: >-
            The driver on {{ $labels.instance }} asks for a {{ or $labels.action "recovery" }}
            {{- with $labels.minor }} of /dev/nvidia{{ . }}{{ end }}

      # The fabric and its links join GPUs, so one fault shows on several. These two are the host's.
      - alert: GPUFabricFailed
        expr: |
          count without (minor, uuid, pci_bus_id, problem, severity, action) (
            nvidia_health_problem{problem="fabric_failed"} or on (job, instance) nvidia_fabric_state == 4
          )
          unless on (job, instance) nvidia_health_problem{problem=~"driver_down|gpu_down|not_started|xid|recovery_requested"}
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "GPUs on {{ $labels.instance }} could not join the NVLink fabric"}

      - alert: GPUNVLinkDown
        expr: |
          count without (minor, uuid, pci_bus_id, problem, severity, action) (nvidia_health_problem{problem="nvlink_down"})
          unless on (job, instance) nvidia_health_problem{problem=~"driver_down|gpu_down|xid|recovery_requested|fabric_failed"}
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "An NVLink on {{ $labels.instance }} went down"}

      - alert: GPURowRemapPending
        expr: |
          (nvidia_row_remap_pending == 1 or nvidia_page_retirement_pending == 1)
          unless on (job, instance, minor) nvidia_health_problem{problem=~"gpu_down|row_remap_failed|uncorrected_ecc"}
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} needs a reset to retire bad memory"}

      # A slowdown comes and goes between scrapes, so a short pause does not start the wait again.
      - alert: GPUThermalSlowdown
        expr: |
          max without (reason, uuid, pci_bus_id, problem, severity, action) (
            max_over_time(nvidia_clock_event_active{reason=~"(sw|hw)_thermal_slowdown"}[3m])
            or nvidia_health_problem{problem="thermal_slowdown"}
          ) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} is slowed by heat"}

      - alert: GPUPowerBrake
        expr: |
          max without (reason, uuid, pci_bus_id, problem, severity, action) (
            max_over_time(nvidia_clock_event_active{reason="hw_power_brake_slowdown"}[3m])
            or nvidia_health_problem{problem="power_brake"}
          ) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} is slowed by its power supply"}

      - alert: GPUPCIeErrors
        expr: |
          nvidia_health_problem{problem="pcie_errors"}
          unless on (job, instance, pci_bus_id) nvidia_health_problem{problem=~"gpu_down|not_started"}
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.pci_bus_id }} on {{ $labels.instance }} has uncorrectable PCIe errors"}

      # Healthy GPUs run below the link's stated maximum in a narrow slot, in a cloud and on a
      # system on a chip, so the measure is the best that the GPU has shown. An idle GPU lowers its
      # link on purpose, and under MIG only the power tells the load.
      - alert: GPUPCIeLinkDegraded
        expr: |
          max without (uuid, pci_bus_id, problem, severity, action) (nvidia_health_problem{problem="pcie_degraded"})
          or (
            (nvidia_pcie_link_width > 0) < max_over_time(nvidia_pcie_link_width[1d])
            or (nvidia_pcie_link_generation > 0) < max_over_time(nvidia_pcie_link_generation[1d])
          )
          and (nvidia_utilization_gpu > 50 or nvidia_power_usage > (nvidia_power_limit_milliwatts > 0) / 2)
          unless on (job, instance) nvidia_health_status
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "/dev/nvidia{{ $labels.minor }} on {{ $labels.instance }} works over a degraded PCIe link"}

  - name: gpu-usage
    rules:
      # Held by its memory, or by a scheduler's grant. The grant also covers a holder with no process,
      # a MIG instance, and a share of a GPU that others keep busy.
      - alert: GPUIdleButHeld
        expr: |
          nvidia_workload_memory_used_bytes > 2^30 and on (job, instance, minor) (
            max_over_time(nvidia_utilization_gpu[5m]) < 5 unless ignoring (metric) nvidia_unsupported{metric="nvidia_utilization_gpu"}
          )
          or on (job, instance, minor, workload_kind, workload, namespace) nvidia_allocation_idle_seconds > 300
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $labels.workload }} holds an idle GPU on {{ $labels.instance }}"}

      # An ended process keeps its series for a while, with a utilization of 0 and its last rate.
      - alert: HighProcessPower
        expr: rate(my_gpu_process_energy_joules[5m]) > 300 unless my_gpu_process_active == 0
        for: 10m
        labels: {severity: info}
        annotations: {summary: "PID {{ $labels.pid }} on {{ $labels.instance }} draws over 300 W"}

      - alert: LowGPUUtilization
        expr: my_gpu_process_sm_utilization_ratio < 0.2 and rate(my_gpu_process_energy_joules[5m]) > 100 unless my_gpu_process_active == 0
        for: 30m
        labels: {severity: info}
        annotations: {summary: "PID {{ $labels.pid }} on {{ $labels.instance }} draws over 100 W for little work"}

      # The offset leaves out a process that is merely new.
      - alert: ProcessStuckHighPower
        expr: changes(my_gpu_process_energy_joules[1h]) == 0 and my_gpu_process_active == 1 and my_gpu_process_active offset 1h == 1
        labels: {severity: info}
        annotations: {summary: "PID {{ $labels.pid }} on {{ $labels.instance }} has been credited no energy for an hour"}
