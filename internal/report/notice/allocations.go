package notice

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

// ofAllocations returns one notice for each cause, however many jobs it affects.
func ofAllocations(v *fold.View) (notices []Notice) {
	seen := map[string]bool{}
	for _, p := range v.Allocations.Problems {
		n := Notice{Key: "jobs/" + p.Text, Source: observed.FromJobs, Problem: p.Text, Advice: p.Advice}
		if p.Job != "" {
			n.Problem = "Slurm job " + p.Job + ": " + p.Text
		}
		if !seen[n.Key] {
			seen[n.Key] = true
			notices = append(notices, n)
		}
	}
	return notices
}
