package archive

import (
	"fmt"
	"runtime/metrics"

	"gpu-textfile-collector/internal/read/host"
)

// checkMemory enforces MaxMemory, given the length of a line that was read.
func (r *Reader) checkMemory(length int) error {
	const checkEvery = host.MiB / 4
	r.unchecked += length
	if r.MaxMemory == 0 || r.unchecked < checkEvery {
		return nil
	}
	r.unchecked = 0
	mapped := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(mapped)
	if mapped[0].Value.Uint64() <= r.MaxMemory {
		return nil
	}
	return fmt.Errorf("the input needs more than the limit of %d MiB that ulimit -v leaves; raise it, or read fewer hosts or a shorter period", r.MaxMemory/host.MiB)
}
