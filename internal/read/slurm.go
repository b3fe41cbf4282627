package read

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

type slurmReader struct{}

func (r *Reader) readSlurm(*observed.Observation, *fold.State) {}
