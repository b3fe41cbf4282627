package notice

import "gpu-textfile-collector/internal/fold"

func ofAllocations(*fold.View) []Notice { return nil }
