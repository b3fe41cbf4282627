// Command gpu-textfile-collector publishes NVIDIA GPU metrics through node_exporter's textfile collector.
package main

import (
	"cmp"
	"os"

	"github.com/prometheus/common/version"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/dcgm"
	"gpu-textfile-collector/backend/demo"
	"gpu-textfile-collector/backend/nvml"
	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/cli"
)

func main() {
	version.Version = cmp.Or(version.Version, changelogVersion())
	os.Exit(cli.Main(os.Args[1:], cli.Backends{
		"nvml": func(worker.Target) backend.Backend { return nvml.New() },
		"dcgm": func(s worker.Target) backend.Backend { return dcgm.New(s.Address) },
		"demo": func(s worker.Target) backend.Backend { return demo.New(s.Root) },
	}))
}
