package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// askShards returns how many shards a job has on the node, or 0 if it has whole GPUs. A prolog's
// environment is the same for both, so on a node with shards only the controller can tell.
func (n Node) askShards(ctx context.Context, job, path string) (int, error) {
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

// shardsOf finds "Nodes=gpu[1-2] CPU_IDs=0 Mem=0 GRES=shard:2(IDX:0)". The id of an array's
// last task lists the others too.
func shardsOf(details, job, node string) (int, error) {
	budget, ours := maxNames, false
	for line := range strings.Lines(details) {
		words := strings.Fields(line)
		if strings.HasPrefix(line, "JobId=") {
			ours = words[0] == "JobId="+job
		}
		if !ours || len(words) < 3 || !strings.HasPrefix(words[0], "Nodes=") || !strings.HasPrefix(words[1], "CPU_IDs=") {
			continue
		}
		nodes, _ := expand(strings.TrimPrefix(words[0], "Nodes="), &budget) // a list that is none names no node
		if gres, ok := strings.CutPrefix(words[len(words)-1], "GRES="); ok && slices.Contains(nodes, node) {
			return shardCount(gres), nil
		}
	}
	return 0, fmt.Errorf("scontrol does not show the job on %s", node)
}

// shardCount adds up the shards in a list such as "gpu:2,shard:a100:8(2/4,6/8)".
func shardCount(list string) (shards int) {
	for item := range strings.SplitSeq(strings.ReplaceAll(list, "(null)", ""), ",") {
		if item, _, _ = strings.Cut(item, "("); strings.HasPrefix(item, "shard:") {
			if n, err := strconv.ParseUint(item[strings.LastIndexByte(item, ':')+1:], 10, 20); err == nil {
				shards += int(n)
			}
		}
	}
	return shards
}
