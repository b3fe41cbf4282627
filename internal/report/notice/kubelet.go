package notice

import "gpu-textfile-collector/internal/fold"

func ofKubelet(*fold.View) []Notice { return nil }
