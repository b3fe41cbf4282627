package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// queryShards returns how many shards a job has on the node, or 0 if it has whole GPUs. A prolog's
// environment is the same for both, so on a node with shards only the controller can tell.
func (n Node) queryShards(ctx context.Context, job, path string) (int, error) {
	// Slurm gives a prolog no PATH.
	for _, dir := range append(filepath.SplitList(path), "/usr/bin", "/usr/local/bin", "/opt/slurm/bin") {
		program, err := exec.LookPath(dir + "/scontrol")
		if err != nil || !filepath.IsAbs(program) {
			continue
		}
		cmd := exec.CommandContext(ctx, program, "--details", "show", "job", job)
		cmd.WaitDelay = 50 * time.Millisecond
		out, err := cmd.Output()
		if ctx.Err() != nil {
			return 0, errors.New("scontrol did not answer in time")
		}
		if err != nil {
			return 0, fmt.Errorf("scontrol show job: %w", err)
		}
		return shardsOf(string(out), job, n.Name)
	}
	return 0, errors.New("scontrol is not in the prolog's PATH")
}

// shardsOf finds the node's line, such as "Nodes=gpu[1-2] CPU_IDs=0 Mem=0 GRES=shard:2(IDX:0)".
// For the last task of an array, scontrol also prints the other tasks.
func shardsOf(details, job, node string) (int, error) {
	var hostlists expander
	inJob := false
	for line := range strings.Lines(details) {
		words := strings.Fields(line)
		if strings.HasPrefix(line, "JobId=") {
			inJob = words[0] == "JobId="+job
		}
		isNodeLine := len(words) >= 3 && strings.HasPrefix(words[0], "Nodes=") && strings.HasPrefix(words[1], "CPU_IDs=")
		if !inJob || !isNodeLine {
			continue
		}
		nodes, _ := hostlists.expand(strings.TrimPrefix(words[0], "Nodes=")) // an invalid list names no node
		gres, hasGres := strings.CutPrefix(words[len(words)-1], "GRES=")
		if hasGres && slices.Contains(nodes, node) {
			return shardCount(gres), nil
		}
	}
	return 0, fmt.Errorf("scontrol does not show the job on %s", node)
}
