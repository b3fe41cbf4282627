package worker

import "gpu-textfile-collector/backend"

// explain turns a fault that shows on single GPUs, but concerns them all, into the driver's fault.
func explain(s *backend.Snapshot, workers []Record) {
	for i := range s.Devices {
		switch dev := &s.Devices[i]; {
		case !dev.Up() && dev.Fault.Reason == backend.EngineUnreachable:
			// A dropped connection shows on whichever GPU is read next, but concerns them all.
			*s = backend.Snapshot{Fault: dev.Fault}
			return
		case s.Driver.Warning != "":
		case dev.ProcessStatus == backend.Failed && stuckInGlobalCalls(workers):
			s.Driver.Warning = "processes are not listed: the calls that lock all GPUs hang, as they do while one hung GPU holds that lock"
			s.Driver.Advice = backend.Faultf(backend.Timeout, "").Advice()
		case dev.MIG() && (dev.InstanceStatus == backend.NoPermission || dev.ProcessStatus == backend.NoPermission):
			s.Driver.Warning = "no permission to read MIG instances or their processes, which takes /dev/nvidia-caps/nvidia-cap2"
			s.Driver.Advice = "the service may not create that file: run `nvidia-smi` as root once after each boot"
		}
	}
}
