# runbook.md, beside this file in the packages, says what to do about each alert.
#
# A host is its job and instance. Any other target label may change at any time, so the alerts drop it.
groups:
  # The rules of a group run in order. These first work out which problems deserve a page.
  - name: gpu-health
    rules:
      # A target that had GPU metrics in the last day. One that is removed counts for 10 more minutes.
      - record: instance:gpu_metrics:expected
        expr: |
          group by (job, instance) (present_over_time(nvidia_up[1d]))
          and on (job, instance) present_over_time(up[10m])

      # A GPU's name as every message has it, for the series that have only its minor number or its index.
      - record: instance:gpu_name:info
        expr: |
          label_replace(
            label_join(
              group by (job, instance, minor, index) (nvidia_device_up == 1)
              * on (job, instance, minor) group_left (pci_bus_id) topk by (job, instance, minor) (1, nvidia_board_info),
              "gpu_name", "/", "index", "pci_bus_id"
            ),
            "gpu_name", "GPU $1 ($2)", "gpu_name", "(.*)/(.*)"
          )

      # The problems that the readings show, for a host whose health collector is off.
      - record: instance:gpu_problem:readings
        labels: {problem: driver_down, severity: critical}
        expr: group by (job, instance) (nvidia_up == 0)
      - record: instance:gpu_problem:readings
        labels: {problem: gpu_down, severity: critical}
        expr: group by (job, instance, minor) (nvidia_device_up == 0 and on (job, instance) nvidia_up == 1)
      - record: instance:gpu_problem:readings
        labels: {problem: row_remap_failed, severity: critical}
        expr: group by (job, instance, minor) (nvidia_row_remap_failed == 1)
      # Without persistence mode the volatile count is lost with the last client. A rise of the
      # lifetime count shows those errors, unless it rose from a placeholder.
      - record: instance:gpu_problem:readings
        labels: {problem: uncorrected_ecc, severity: critical}
        expr: |
          group by (job, instance, minor) (
            nvidia_ecc_volatile_errors_uncorrected_total > 0
            or increase(nvidia_ecc_errors_uncorrected_total[1h]) > 0
              unless on (job, instance, minor) present_over_time(nvidia_unsupported{metric="nvidia_ecc_errors_uncorrected_total"}[1h])
          )
      # By time, since increase() misses a counter that starts at 1.
      - record: instance:gpu_problem:readings
        labels: {problem: xid, severity: critical}
        expr: |
          group by (job, instance, minor, pci_bus_id, cause) (label_replace(
            time() - nvidia_xid_last_timestamp_seconds{class="hardware"} < 3600
            or time() - nvidia_sxid_last_timestamp_seconds{class="hardware"} < 3600,
            "cause", "the kernel log has Xid $1", "xid", "(.*)"
          ))
      - record: instance:gpu_problem:readings
        labels: {problem: recovery_requested, severity: critical}
        expr: group by (job, instance, minor) (nvidia_recovery_action > 0)
      - record: instance:gpu_problem:readings
        labels: {problem: fabric_failed, severity: critical}
        expr: group by (job, instance, minor) (nvidia_fabric_state == 4)
      - record: instance:gpu_problem:readings
        labels: {problem: row_remap_pending, severity: warning}
        expr: group by (job, instance, minor) (nvidia_row_remap_pending == 1 or nvidia_page_retirement_pending == 1)
      - record: instance:gpu_problem:readings
        labels: {problem: thermal_slowdown, severity: warning}
        expr: group by (job, instance, minor) (nvidia_clock_event_active{reason=~"(sw|hw)_thermal_slowdown"} == 1)
      - record: instance:gpu_problem:readings
        labels: {problem: power_brake, severity: warning}
        expr: group by (job, instance, minor) (nvidia_clock_event_active{reason="hw_power_brake_slowdown"} == 1)
      # Healthy GPUs run below the link's stated maximum in a narrow slot, in a cloud and on a
      # system on a chip, so the measure is the best that the GPU has shown. An idle GPU lowers its
      # link on purpose, and under MIG only the power shows the load.
      - record: instance:gpu_problem:readings
        labels: {problem: pcie_degraded, severity: warning}
        expr: |
          group by (job, instance, minor) (
            (nvidia_pcie_link_width > 0)
              < on (job, instance, minor) group_left () max by (job, instance, minor) (max_over_time(nvidia_pcie_link_width[1d]))
            or (nvidia_pcie_link_generation > 0)
              < on (job, instance, minor) group_left () max by (job, instance, minor) (max_over_time(nvidia_pcie_link_generation[1d]))
          )
          and on (job, instance, minor) (nvidia_utilization_gpu > 50 or nvidia_power_usage > (nvidia_power_limit_milliwatts > 0) / 2)

      # Every problem. Hosts with an earlier release give no details. One that has paged is kept
      # while nobody can see whether it lasts, from the previous result of the paging rule below.
      - record: instance:gpu_problem:present
        expr: |
          group by (job, instance, minor, pci_bus_id, problem, severity, action, gpu_name, cause, xid, next_step, users) (
            nvidia_health_problem_info or on (job, instance, minor, pci_bus_id, problem) nvidia_health_problem
          )
          or instance:gpu_problem:readings unless on (job, instance) gpu_textfile_collector_success{collector="health"}
          or on (job, instance, minor, pci_bus_id, problem) instance:gpu_problem:paging
            and on (job, instance, problem) ALERTS{alertstate="firing"}
            and on (job, instance) (
              instance:gpu_metrics:expected unless on (job, instance) nvidia_up or nvidia_health_problem{problem="driver_down"}
            )

      # Only these may hide another problem, or a warning could silence the page for an unfit host.
      - record: instance:gpu_problem:critical
        expr: instance:gpu_problem:present{severity="critical"}

      # One fault shows as several problems, and must page once. So each device keeps only the
      # first line that it has: "or on" adds nothing for a device that is already on its left.
      - record: instance:gpu_problem:worst
        expr: |
          instance:gpu_problem:critical{problem="driver_down"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="gpu_down"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="not_started"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="row_remap_failed"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="sram_threshold"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="retired_pages"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="memory_unrepairable"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="uncorrected_ecc"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="xid"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="recovery_requested"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical{problem="rdma_adapter_failed"}
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:critical
          or on (job, instance, minor, pci_bus_id) instance:gpu_problem:present

      # A fault also shows on the other GPUs of its host. Each pair is a symptom, and its causes.
      - record: instance:gpu_problem:symptom
        expr: |
          instance:gpu_problem:worst{problem!~"driver_down|rdma_.*"}
            and on (job, instance) instance:gpu_problem:critical{problem="driver_down"}
          or instance:gpu_problem:worst{problem="too_few"}
            and on (job, instance) instance:gpu_problem:critical{problem=~"gpu_down|not_started"}
          or instance:gpu_problem:worst{problem="xid", action="reset"}
            and on (job, instance) instance:gpu_problem:critical{problem=~"gpu_down|xid", action="reboot"}
          or instance:gpu_problem:worst{problem="recovery_requested"}
            and on (job, instance) instance:gpu_problem:critical{problem=~"gpu_down|xid", action="reboot"}
          or instance:gpu_problem:worst{problem="recovery_requested", action="reboot"}
            and on (job, instance) instance:gpu_problem:critical{problem=~"gpu_down|row_remap_failed|uncorrected_ecc|xid"}
          or instance:gpu_problem:worst{problem=~"fabric_.*|nvlink_.*"}
            and on (job, instance) instance:gpu_problem:critical{problem=~"gpu_down|not_started|xid|recovery_requested"}
          or instance:gpu_problem:worst{problem=~"fabric_not_ready|fabric_degraded|nvlink_.*"}
            and on (job, instance) instance:gpu_problem:critical{problem="fabric_failed"}
          or instance:gpu_problem:worst{problem=~"fabric_degraded|nvlink_.*"}
            and on (job, instance) instance:gpu_problem:critical{problem="fabric_not_ready"}
          or instance:gpu_problem:worst{problem=~"fabric_degraded|nvlink_errors"}
            and on (job, instance) instance:gpu_problem:critical{problem="nvlink_down"}
          or instance:gpu_problem:worst{severity="warning"}
            and on (job, instance, problem) instance:gpu_problem:worst{severity="critical"}

      # What the alerts below fire on. A driver that is not there gets 10 minutes, since the GPU Operator
      # builds it after each boot and upgrade. A problem that has paged stays, even if a worse one follows.
      - record: instance:gpu_problem:paging
        expr: |
          instance:gpu_problem:worst unless instance:gpu_problem:symptom unless (
            instance:gpu_problem:worst{problem="driver_down"}
            and on (job, instance) nvidia_error{reason=~"library_not_found|driver_not_loaded"}
            unless on (job, instance) nvidia_up offset 10m == 0
          )
          or instance:gpu_problem:present
            and on (job, instance, minor, pci_bus_id, problem) instance:gpu_problem:paging
            and on (job, instance, problem) ALERTS{alertstate="firing"}

      # Each problem has one alert for a host, whose description lists the GPUs. Its severity is the verdict's.
      - alert: GPUDriverDown
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="driver_down"})
        for: 2m
        annotations:
          summary: "The NVIDIA driver on {{ $labels.instance }} does not answer"
          description: &description |-
            {{- $selector := printf "instance:gpu_problem:paging{job=%q, instance=%q, problem=%q, action=~%q}" $labels.job $labels.instance $labels.problem (or $labels.action ".*") }}
            {{- $step := "" }}
            {{- $stepsDiffer := false }}
            {{- $cause := "" }}
            {{- range query $selector | sortByLabel "minor" | sortByLabel "pci_bus_id" }}
              {{- $name := .Labels.gpu_name }}
              {{- if and .Labels.minor (not $name) }}
                {{- range query (printf "instance:gpu_name:info{job=%q, instance=%q, minor=%q}" .Labels.job .Labels.instance .Labels.minor) }}{{ $name = .Labels.gpu_name }}{{ end }}
              {{- end }}
              {{- or $name .Labels.pci_bus_id (and .Labels.minor (print "/dev/nvidia" .Labels.minor)) "host" }}:
              {{- if and $cause (eq $cause .Labels.cause) }} the same{{ else }} {{ or .Labels.cause .Labels.problem }}{{ end }}.
              {{- if match " " .Labels.xid }} All its Xids: {{ .Labels.xid }}.{{ end }}
              {{- with .Labels.users }} On it: {{ . }}.{{ end }}
              {{- $cause = .Labels.cause }}
              {{- $step = or $step .Labels.next_step }}
              {{- $stepsDiffer = or $stepsDiffer (ne $step .Labels.next_step) }}
            {{ end -}}
            Next step: {{ if $stepsDiffer }}for the first, {{ end }}{{ or $step "see the runbook" }}.
          runbook_url: &runbook file:///usr/share/gpu-textfile-collector/runbook.md#{{ $labels.problem }}

      - alert: GPUDown
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="gpu_down"})
        for: 1m
        annotations: {summary: "A GPU on {{ $labels.instance }} is down", description: *description, runbook_url: *runbook}
      - alert: GPUNotStarted
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="not_started"})
        for: 2m
        annotations: {summary: "A GPU on {{ $labels.instance }} did not start", description: *description, runbook_url: *runbook}
      - alert: GPUsTooFew
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="too_few"})
        for: 2m
        annotations: {summary: "{{ $labels.instance }} has fewer GPUs than it should", description: *description, runbook_url: *runbook}
      - alert: GPURowRemapFailed
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="row_remap_failed"})
        annotations: {summary: "A GPU on {{ $labels.instance }} could not replace a bad memory row", description: *description, runbook_url: *runbook}
      - alert: GPUSRAMThresholdExceeded
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="sram_threshold"})
        annotations: {summary: "A GPU on {{ $labels.instance }} has too many SRAM errors", description: *description, runbook_url: *runbook}
      - alert: GPUTooManyRetiredPages
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="retired_pages"})
        annotations: {summary: "A GPU on {{ $labels.instance }} has too many retired memory pages", description: *description, runbook_url: *runbook}
      - alert: GPUMemoryUnrepairable
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="memory_unrepairable"})
        annotations: {summary: "A GPU on {{ $labels.instance }} has memory that cannot be repaired", description: *description, runbook_url: *runbook}
      - alert: GPUUncorrectedECC
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="uncorrected_ecc"})
        annotations: {summary: "A GPU on {{ $labels.instance }} has uncorrected memory errors", description: *description, runbook_url: *runbook}
      - alert: GPUHardwareXid
        expr: count by (job, instance, problem, severity, action) (instance:gpu_problem:paging{problem="xid"})
        annotations: {summary: "A GPU or NVSwitch on {{ $labels.instance }} logged a hardware Xid", description: *description, runbook_url: *runbook}
      - alert: GPURecoveryRequested
        expr: count by (job, instance, problem, severity, action) (instance:gpu_problem:paging{problem="recovery_requested"})
        annotations: {summary: "The driver on {{ $labels.instance }} asks for a recovery", description: *description, runbook_url: *runbook}
      - alert: GPUFabricFailed
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="fabric_failed"})
        for: 1m
        annotations: {summary: "GPUs on {{ $labels.instance }} could not join the NVLink fabric", description: *description, runbook_url: *runbook}
      - alert: GPUFabricNotReady
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="fabric_not_ready"})
        for: 1m
        annotations: {summary: "The NVLink fabric on {{ $labels.instance }} is not ready", description: *description, runbook_url: *runbook}
      - alert: GPUFabricDegraded
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="fabric_degraded"})
        for: 1m
        annotations: {summary: "The NVLink fabric on {{ $labels.instance }} is degraded", description: *description, runbook_url: *runbook}
      - alert: GPUNVLinkDown
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="nvlink_down"})
        for: 1m
        annotations: {summary: "An NVLink on {{ $labels.instance }} is down", description: *description, runbook_url: *runbook}
      - alert: GPUNVLinkErrors
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="nvlink_errors"})
        annotations: {summary: "An NVLink on {{ $labels.instance }} counts errors", description: *description, runbook_url: *runbook}
      - alert: GPURowRemapPending
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="row_remap_pending"})
        annotations: {summary: "A GPU on {{ $labels.instance }} needs a reset to retire bad memory", description: *description, runbook_url: *runbook}
      - alert: GPURepairPending
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="repair_pending"})
        annotations: {summary: "A GPU on {{ $labels.instance }} waits for a repair to take effect", description: *description, runbook_url: *runbook}
      - alert: GPUSpareRowsExhausted
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="spare_rows_exhausted"})
        annotations: {summary: "A GPU on {{ $labels.instance }} has a memory bank without spare rows", description: *description, runbook_url: *runbook}
      - alert: GPUInfoROMCorrupt
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="inforom_corrupt"})
        annotations: {summary: "A GPU on {{ $labels.instance }} has a corrupt infoROM", description: *description, runbook_url: *runbook}
      - alert: GPUPCIeErrors
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="pcie_errors"})
        annotations: {summary: "A GPU on {{ $labels.instance }} has PCIe errors", description: *description, runbook_url: *runbook}
      - alert: GPUPCIeLinkDegraded
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="pcie_degraded"})
        for: 10m
        annotations: {summary: "A GPU on {{ $labels.instance }} works over a degraded PCIe link", description: *description, runbook_url: *runbook}
      - alert: GPUSettingsDiffer
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="settings_differ"})
        for: 10m
        annotations: {summary: "A GPU on {{ $labels.instance }} is set up unlike its peers", description: *description, runbook_url: *runbook}
      - alert: GPURecurringFaults
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="recurring"})
        annotations: {summary: "A GPU on {{ $labels.instance }} fails again and again", description: *description, runbook_url: *runbook}
      - alert: GPURDMAAdapterFailed
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="rdma_adapter_failed"})
        annotations: {summary: "An RDMA adapter on {{ $labels.instance }} has failed", description: *description, runbook_url: *runbook}
      - alert: GPURDMAPortDown
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="rdma_port_down"})
        annotations: {summary: "An RDMA port on {{ $labels.instance }} is down", description: *description, runbook_url: *runbook}
      - alert: GPURDMAPortDegraded
        expr: count by (job, instance, problem, severity) (instance:gpu_problem:paging{problem="rdma_port_degraded"})
        annotations: {summary: "An RDMA port on {{ $labels.instance }} is degraded", description: *description, runbook_url: *runbook}

      # A slowdown comes and goes between scrapes, so a short pause does not restart the wait.
      # The verdict has already waited when it calls one critical.
      - alert: GPUThermalSlowdown
        expr: |
          group by (job, instance, problem) (present_over_time(instance:gpu_problem:paging{problem="thermal_slowdown", severity="warning"}[3m]))
          unless on (job, instance, problem) instance:gpu_problem:paging{severity="critical"}
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A GPU on {{ $labels.instance }} is slowed by heat", description: *description, runbook_url: *runbook}
      - alert: GPUThermalSlowdown
        expr: count by (job, instance, problem) (instance:gpu_problem:paging{problem="thermal_slowdown", severity="critical"})
        labels: {severity: critical}
        annotations: {summary: "A GPU on {{ $labels.instance }} is nearly stopped by heat", description: *description, runbook_url: *runbook}
      - alert: GPUPowerBrake
        expr: |
          group by (job, instance, problem) (present_over_time(instance:gpu_problem:paging{problem="power_brake", severity="warning"}[3m]))
          unless on (job, instance, problem) instance:gpu_problem:paging{severity="critical"}
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A GPU on {{ $labels.instance }} is slowed by its power supply", description: *description, runbook_url: *runbook}
      - alert: GPUPowerBrake
        expr: count by (job, instance, problem) (instance:gpu_problem:paging{problem="power_brake", severity="critical"})
        labels: {severity: critical}
        annotations: {summary: "A GPU on {{ $labels.instance }} is nearly stopped by its power supply", description: *description, runbook_url: *runbook}
      - alert: GPUHardwareSlowdown
        expr: |
          group by (job, instance, problem) (present_over_time(instance:gpu_problem:paging{problem="hardware_slowdown", severity="warning"}[3m]))
          unless on (job, instance, problem) instance:gpu_problem:paging{severity="critical"}
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A GPU on {{ $labels.instance }} is slowed by its own hardware", description: *description, runbook_url: *runbook}
      - alert: GPUHardwareSlowdown
        expr: count by (job, instance, problem) (instance:gpu_problem:paging{problem="hardware_slowdown", severity="critical"})
        labels: {severity: critical}
        annotations: {summary: "A GPU on {{ $labels.instance }} is nearly stopped by its own hardware", description: *description, runbook_url: *runbook}

      # The alerts about the collector. The first two go on firing while scrapes fail.
      - alert: GPUMetricsStale
        expr: |
          time() - max by (job, instance) (gpu_textfile_last_run_timestamp_seconds) > 120
          or instance:gpu_metrics:expected
            and on (job, instance) ALERTS{alertname="GPUMetricsStale", alertstate="firing"}
            unless on (job, instance) up == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The GPU metrics of {{ $labels.instance }} are frozen"
          description: >-
            The collector has stopped, so a fault of any GPU on this host would go unseen.
            Next step: run `gpu-textfile-collector doctor` there.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#gpumetricsstale

      - alert: GPUMetricsAbsent
        expr: |
          instance:gpu_metrics:expected and on (job, instance) (up == 1 or ALERTS{alertname="GPUMetricsAbsent", alertstate="firing"})
          unless on (job, instance) nvidia_up
          or absent(nvidia_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "The fleet" }} has no GPU metrics'
          description: >-
            {{ if $labels.instance }}The host answers without the GPU metrics that it had{{ else }}No host has GPU metrics{{ end }},
            so a fault of any GPU would go unseen. Next step: run `gpu-textfile-collector doctor` on the host.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#gpumetricsabsent

      # Only where the collector is itself the target, as with the chart. A node_exporter that is
      # down is left to the site's own alert. The wait is that of a slow reboot.
      - alert: GPUCollectorDown
        expr: |
          instance:gpu_metrics:expected and on (job, instance) up == 0
          unless on (job, instance) nvidia_up
          unless on (job, instance) present_over_time(node_textfile_scrape_error[1d])
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The GPU collector on {{ $labels.instance }} does not answer"
          description: >-
            Its scrapes fail, so a fault of any GPU on this host would go unseen.
            Next step: check that the host is up, and read the log of the collector's pod or service.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#gpucollectordown

      - alert: GPUCollectorFailing
        expr: |
          max by (job, instance, collector) (last_over_time(gpu_textfile_collector_success[5m])) == 0
          unless on (job, instance) min_over_time(nvidia_up[5m]) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.collector }} collector on {{ $labels.instance }} lacks a source"
          description: >-
            It cannot read a file of the host or save its state, so some of its metrics are missing for all GPUs.
            Next step: run `gpu-textfile-collector doctor` there.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#gpucollectorfailing

  # These go to a workload's owner. last_over_time bridges a restart of the exporter.
  - name: gpu-usage
    rules:
      - record: instance:gpu_workload_stalled:seconds
        expr: |
          max by (job, instance, workload_kind, workload, namespace, user) (
            label_replace(last_over_time(nvidia_workload_stalled_seconds[3m]) > 0, "namespace", "$1", "exported_namespace", "(.+)")
          )
      # One alert for a job, on however many hosts it hangs.
      - alert: GPUWorkloadStalled
        expr: max without (instance) (instance:gpu_workload_stalled:seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.workload_kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.workload }}
            {{- with $labels.user }} of user {{ . }}{{ end }} may be stalled
          description: >-
            For {{ $value | humanizeDuration }} its GPUs on
            {{- range $i, $host := query (printf "topk(8, instance:gpu_workload_stalled:seconds{job=%q, workload=%q, namespace=%q, user=%q})" $labels.job $labels.workload $labels.namespace $labels.user) | sortByLabel "instance" }}
            {{- if $i }},{{ end }} {{ $host.Labels.instance }}{{ end }} have looked busy at low power, with no memory or NVLink traffic.
            This is a suspicion: a job that waits for a checkpoint or a compiler looks the same.
            Next step: ask its owner whether its log still advances.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#gpuworkloadstalled

      # Held by its memory, or by a scheduler's grant. The grant also covers a holder with no process,
      # a MIG instance, and a share of a GPU that others keep busy.
      - alert: GPUIdleButHeld
        expr: |
          group by (job, instance, minor, workload_kind, workload, namespace, user) (label_replace(
            last_over_time(nvidia_workload_memory_used_bytes[3m]) > 2^30 and on (job, instance, minor) (
              max by (job, instance, minor) (max_over_time(nvidia_utilization_gpu[5m])) < 5
              unless on (job, instance, minor) present_over_time(nvidia_unsupported{metric="nvidia_utilization_gpu"}[5m])
            ),
            "namespace", "$1", "exported_namespace", "(.+)"
          ))
          or on (job, instance, minor, workload_kind, workload, namespace)
          group by (job, instance, minor, gpu_instance, workload_kind, workload, namespace, user, account, source) (
            label_replace(last_over_time(nvidia_allocation_idle_seconds[3m]) > 300, "namespace", "$1", "exported_namespace", "(.+)")
          )
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.workload }} holds an idle GPU on {{ $labels.instance }}"
          description: >-
            {{ range query (printf "instance:gpu_name:info{job=%q, instance=%q, minor=%q}" $labels.job $labels.instance $labels.minor) }}{{ .Labels.gpu_name }}{{ else }}A GPU{{ end }}:
            {{ $labels.workload_kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.workload }}
            {{- with $labels.user }} of user {{ . }}{{ end }} has not worked on it for an hour.
            Next step: ask its owner to release it.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#gpuidlebutheld

  # Their limits suit small cards: every busy H100 draws over 300 W. To do without them, delete
  # this group, which is the last.
  - name: gpu-processes
    rules:
      # An ended process keeps its series for a while, with a utilization of 0 and its last rate.
      - alert: HighProcessPower
        expr: rate(my_gpu_process_energy_joules[5m]) > 300 unless my_gpu_process_active == 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "PID {{ $labels.pid }} on {{ $labels.instance }} draws over 300 W"
          description: >-
            {{ range query (printf "instance:gpu_name:info{job=%q, instance=%q, index=%q}" $labels.job $labels.instance $labels.gpu) }}{{ .Labels.gpu_name }}{{ else }}A GPU{{ end }}:
            {{ $labels.process_name }} draws {{ printf "%.0f" $value }} W. Next step: none, if the card is made for that.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#highprocesspower

      - alert: LowGPUUtilization
        expr: my_gpu_process_sm_utilization_ratio < 0.2 and rate(my_gpu_process_energy_joules[5m]) > 100 unless my_gpu_process_active == 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "PID {{ $labels.pid }} on {{ $labels.instance }} draws over 100 W for little work"
          description: >-
            {{ range query (printf "instance:gpu_name:info{job=%q, instance=%q, index=%q}" $labels.job $labels.instance $labels.gpu) }}{{ .Labels.gpu_name }}{{ else }}A GPU{{ end }}:
            {{ $labels.process_name }} uses {{ $value | humanizePercentage }} of it. Next step: look for a slow input pipeline.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#lowgpuutilization

      # The offset leaves out a process that is merely new.
      - alert: ProcessStuckHighPower
        expr: changes(my_gpu_process_energy_joules[1h]) == 0 and my_gpu_process_active == 1 and my_gpu_process_active offset 1h == 1
        labels: {severity: info}
        annotations:
          summary: "PID {{ $labels.pid }} on {{ $labels.instance }} has been credited no energy for an hour"
          description: >-
            {{ range query (printf "instance:gpu_name:info{job=%q, instance=%q, index=%q}" $labels.job $labels.instance $labels.gpu) }}{{ .Labels.gpu_name }}{{ else }}A GPU{{ end }}:
            {{ $labels.process_name }} may hang, or be idle on a shared GPU. Next step: ask its owner.
          runbook_url: file:///usr/share/gpu-textfile-collector/runbook.md#processstuckhighpower
