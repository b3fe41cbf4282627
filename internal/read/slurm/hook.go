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

// ReadHook makes a note from the environment of a prolog or epilog. Only a missing or invalid
// job id is an error. Any other invalid value becomes the note's Problem.
func ReadHook(getenv func(string) string) (note observed.JobNote, err error) {
	id := cmp.Or(getenv("SLURM_JOB_ID"), getenv("SLURM_JOBID"))
	if id == "" {
		return note, errors.New("SLURM_JOB_ID is not set; this command is for Slurm's Prolog and Epilog")
	}
	note.Job = numberAfter("", id)
	if note.Job == "" {
		return note, fmt.Errorf("SLURM_JOB_ID=%.40q is not a job id", id)
	}
	note.User = workload.Clean(cmp.Or(getenv("SLURM_JOB_USER"), getenv("SLURM_JOB_UID")))
	if account := getenv("SLURM_JOB_ACCOUNT"); account != "(null)" {
		note.Account = workload.Clean(account)
	}
	note.Cluster = workload.Clean(getenv("SLURM_CLUSTER_NAME"))
	note.Partition = workload.Clean(getenv("SLURM_JOB_PARTITION"))
	if sluid := getenv("SLURM_JOB_SLUID"); len(sluid) == 14 && sluid[0] == 's' && isPlainID(sluid) {
		note.SLUID = sluid
	}
	readDevices(&note, getenv)
	note.Shards = readShare(&note, getenv, "SLURM_SHARDS_ON_NODE")
	note.MPSPercent = readShare(&note, getenv, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE")
	return note, nil
}

// readDevices takes UUIDs from either variable: with MIG, only CUDA_VISIBLE_DEVICES has them.
// That variable's indexes are a last resort, since inside a job they count from 0.
func readDevices(note *observed.JobNote, getenv func(string) string) {
	for _, name := range []string{"SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"} {
		indexes, uuids, err := parseDevices(getenv(name))
		if !HasGPUs(*note) {
			note.Indexes = indexes
			if err != nil {
				note.Problem = fmt.Sprintf("%s=%.40q: %v", name, getenv(name), err)
			}
		}
		if note.UUIDs == nil {
			note.UUIDs = uuids
		}
	}
}

// readShare returns 0 if the variable is not set, or is invalid.
func readShare(note *observed.JobNote, getenv func(string) string, name string) int {
	share, err := strconv.ParseUint(cmp.Or(getenv(name), "0"), 10, 20)
	if err != nil {
		note.MayShare = true
		note.Problem = fmt.Sprintf("%s=%.40q is not a number", name, getenv(name))
		return 0
	}
	return int(share)
}

// HasGPUs reports whether the note's job has GPUs, or may have.
func HasGPUs(note observed.JobNote) bool {
	return len(note.Indexes) > 0 || len(note.UUIDs) > 0 || note.Problem != ""
}

func parseDevices(list string) (indexes []int, uuids []string, err error) {
	list = strings.TrimSpace(list)
	if list == "" || list == "NoDevFiles" {
		return nil, nil, nil
	}
	if strings.HasPrefix(list, "GPU-") || strings.HasPrefix(list, "MIG-") {
		uuids = strings.Split(list, ",")
		invalid := func(uuid string) bool { return len(uuid) > 64 || !isPlainID(uuid) }
		if len(uuids) > maxDevices || slices.ContainsFunc(uuids, invalid) {
			return nil, nil, errors.New("it is not a list of UUIDs")
		}
		return nil, uuids, nil
	}
	numbers, err := expandRanges(strings.ReplaceAll(list, " ", ""), maxDevices)
	for _, digits := range numbers {
		index, _ := strconv.Atoi(digits) // expandRanges has checked it
		if !slices.Contains(indexes, index) {
			indexes = append(indexes, index)
		}
	}
	return indexes, nil, err
}

// isPlainID reports whether s consists of letters, digits and hyphens.
func isPlainID(s string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "-0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// AddGres adds the node's GPU configuration and the job's number of shards to a prolog's note.
// The hook reads these, and not the cycle, since the files may be on a server that hangs.
// It returns soon after the context ends.
func AddGres(ctx context.Context, note observed.JobNote, root host.Root, getenv func(string) string) observed.JobNote {
	conf := readGres(ctx, root, getenv)
	note.Gres = conf.gres
	err := conf.err
	nodeHasShards := conf.gres.Shards > 0 || len(conf.gres.ShardFiles) > 0
	if err == nil && nodeHasShards && note.Shards == 0 && note.MPSPercent == 0 {
		note.Shards, err = conf.node.queryShards(ctx, note.Job, getenv("PATH"))
		if err != nil {
			err = fmt.Errorf("its number of shards is unknown: %w", err)
		}
	}
	if err != nil {
		note.MayShare = true
		note.Problem = err.Error()
	}
	return note
}

type gresResult struct {
	node Node
	gres observed.Gres
	err  error
}

// readGres abandons the read when the context ends.
func readGres(ctx context.Context, root host.Root, getenv func(string) string) gresResult {
	done := make(chan gresResult, 1)
	go func() {
		node := FindNode(root, getenv)
		gres, err := node.Gres()
		done <- gresResult{node, gres, err}
	}()
	select {
	case result := <-done:
		return result
	case <-ctx.Done():
		if len(done) > 0 {
			return <-done
		}
		return gresResult{gres: observed.Gres{Broken: true}, err: errors.New("gres.conf could not be read in time")}
	}
}
