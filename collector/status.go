package collector

import (
	"strconv"

	"github.com/prometheus/common/version"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

var (
	driverUp = gauge("nvidia_up", "Whether the driver answered.")
	deviceUp = gauge("nvidia_device_up",
		"Whether the GPU was read. One that is lost, hung or gone since boot stays here at 0, under its last identity.", "index", "minor", "uuid")
	fault = gauge("nvidia_error",
		"Why a GPU is down or, with empty GPU labels, the driver. Present only while it is.", "index", "minor", "uuid", "reason")
	unsupported = gauge("nvidia_unsupported",
		"The card does not support the metric, so a 0 there is a placeholder.", "minor", "metric")
	readFailed = gauge("nvidia_read_failed",
		"The metric is absent because its read failed or was forbidden.", "minor", "metric", "reason")

	lastRun          = gauge("gpu_textfile_last_run_timestamp_seconds", "When the last cycle ended, in seconds since 1970.")
	bootTime         = gauge("gpu_textfile_boot_timestamp_seconds", "When the host booted, and so when its counters started from 0, in seconds since 1970.")
	runDuration      = gauge("gpu_textfile_run_duration_seconds", "How long the last cycle took to gather its data.")
	collectorSuccess = gauge("gpu_textfile_collector_success",
		"Whether the collector had all its sources: the driver, host files and the saved state.", "collector")
	backendInfo = gauge("gpu_textfile_backend_info", "The back end in use.", "backend")
	buildInfo   = gauge("gpu_textfile_build_info", "The build of gpu-textfile-collector.", "version", "revision", "goversion")

	statusMetrics = []*metric{driverUp, deviceUp, fault, unsupported, readFailed, lastRun, bootTime, runDuration, collectorSuccess, backendInfo, buildInfo}
)

func collectStatus(v *fold.View, s *sink) {
	driverFault := v.Snapshot.Fault
	s.add(driverUp, truth(driverFault == nil))
	if driverFault != nil {
		s.add(fault, 1, "", "", "", string(driverFault.Reason))
	}
	for i := range v.Snapshot.Devices {
		dev := &v.Snapshot.Devices[i]
		index := strconv.Itoa(dev.Index)
		s.add(deviceUp, truth(dev.Up()), index, dev.Minor, dev.UUID)
		if !dev.Up() && driverFault == nil {
			s.add(fault, 1, index, dev.Minor, dev.UUID, string(dev.Fault.Reason))
		}
	}
	s.add(lastRun, float64(v.Observed.Date.UnixMilli())/1000)
	if v.BootTime > 0 && !v.Failed(observed.FromSavedState) {
		s.add(bootTime, float64(v.BootTime))
	}
	s.add(runDuration, float64(v.Observed.Took.Microseconds())/1e6)
	s.add(backendInfo, 1, v.Observed.Backend)
	s.add(buildInfo, 1, version.Version, version.GetRevision(), version.GoVersion)
}
