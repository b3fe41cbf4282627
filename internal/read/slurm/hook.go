// Package slurm reads what Slurm tells a prolog or epilog, its configuration, the notes that
// the hooks leave for the next cycle, and the cgroups of batch jobs.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

// ReadHook returns what the environment of a prolog or epilog says. Only a missing job id is
// an error: of anything else that is odd, the note has a Problem.
func ReadHook(getenv func(string) string) (note observed.JobNote, err error) {
	id := cmp.Or(getenv("SLURM_JOB_ID"), getenv("SLURM_JOBID"))
	if id == "" {
		return note, errors.New("SLURM_JOB_ID is not set; this command is for Slurm's Prolog and Epilog")
	}
	if note.Job = numberAfter("", id); note.Job == "" {
		return note, fmt.Errorf("SLURM_JOB_ID=%.40q is not a job id", id)
	}
	note.User = workload.Clean(cmp.Or(getenv("SLURM_JOB_USER"), getenv("SLURM_JOB_UID")))
	if account := getenv("SLURM_JOB_ACCOUNT"); account != "(null)" {
		note.Account = workload.Clean(account)
	}
	note.Cluster = workload.Clean(getenv("SLURM_CLUSTER_NAME"))
	note.Partition = workload.Clean(getenv("SLURM_JOB_PARTITION"))
	if sluid := getenv("SLURM_JOB_SLUID"); len(sluid) == 14 && sluid[0] == 's' && plain(sluid) {
		note.SLUID = sluid
	}

	// With MIG, CUDA_VISIBLE_DEVICES has UUIDs. Its numbers are a last resort: in a job they count from 0.
	for _, name := range []string{"SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"} {
		indexes, uuids, err := parseDevices(getenv(name))
		if note.Indexes == nil && note.UUIDs == nil && note.Problem == "" {
			if note.Indexes = indexes; err != nil {
				note.Problem = fmt.Sprintf("%s=%.40q: %v", name, getenv(name), err)
			}
		}
		if note.UUIDs == nil {
			note.UUIDs = uuids
		}
	}
	for name, share := range map[string]*int{"SLURM_SHARDS_ON_NODE": &note.Shards, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": &note.MPSPercent} {
		if n, err := strconv.ParseUint(cmp.Or(getenv(name), "0"), 10, 20); err == nil {
			*share = int(n)
		} else {
			note.MayShare, note.Problem = true, fmt.Sprintf("%s=%.40q is not a number", name, getenv(name))
		}
	}
	return note, nil
}

// HasGPUs reports whether the job of a note may have any.
func HasGPUs(note observed.JobNote) bool {
	return len(note.Indexes) > 0 || len(note.UUIDs) > 0 || note.Problem != ""
}

func parseDevices(list string) (indexes []int, uuids []string, err error) {
	if list = strings.TrimSpace(list); list == "" || list == "NoDevFiles" {
		return nil, nil, nil
	}
	if strings.HasPrefix(list, "GPU-") || strings.HasPrefix(list, "MIG-") {
		uuids = strings.Split(list, ",")
		if len(uuids) > maxDevices || slices.ContainsFunc(uuids, func(uuid string) bool { return len(uuid) > 64 || !plain(uuid) }) {
			return nil, nil, errors.New("it is not a list of UUIDs")
		}
		return nil, uuids, nil
	}
	all, err := numbers(strings.ReplaceAll(list, " ", ""), maxDevices)
	for _, digits := range all {
		if n, _ := strconv.Atoi(digits); !slices.Contains(indexes, n) {
			indexes = append(indexes, n)
		}
	}
	return indexes, nil, err
}

func plain(s string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "-0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// Explain adds to a prolog's note what the configuration says of its indexes, and its number of
// shards. The hook reads those and not the cycle, since they may be on a file server that hangs.
// It returns soon after the context ends.
func Explain(ctx context.Context, note observed.JobNote, root host.Root, getenv func(string) string) observed.JobNote {
	type result struct {
		node Node
		gres observed.Gres
		err  error
	}
	done := make(chan result, 1)
	go func() {
		node := FindNode(root, getenv)
		gres, err := node.Gres()
		done <- result{node, gres, err}
	}()
	read := result{gres: observed.Gres{Broken: true}, err: errors.New("gres.conf could not be read in time")}
	select {
	case read = <-done:
	case <-ctx.Done():
		if len(done) > 0 {
			read = <-done
		}
	}
	node, gres, err := read.node, read.gres, read.err
	if note.Gres = gres; err != nil {
		note.MayShare, note.Problem = true, err.Error()
		return note
	}
	if (gres.Shards > 0 || len(gres.ShardFiles) > 0) && note.Shards == 0 && note.MPSPercent == 0 {
		if note.Shards, err = node.askShards(ctx, note.Job, getenv("PATH")); err != nil {
			note.MayShare, note.Problem = true, "its number of shards is unknown: "+err.Error()
		}
	}
	return note
}
