package kubelet

import (
	"encoding/json"
	"errors"
	"fmt"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const checkpointLimit = 32 * host.MiB

// checkpoint leaves out AllocResp on purpose: it holds the containers' environment, tokens included.
type checkpoint struct {
	Data *struct {
		PodDeviceEntries []struct {
			PodUID, ContainerName, ResourceName string
			DeviceIDs                           deviceIDs
		}
		RegisteredDevices map[string][]string
	}
}

// deviceIDs is an array up to Kubernetes 1.19, and a map by NUMA node after that.
type deviceIDs []string

func (ids *deviceIDs) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]string)(ids))
	}
	var byNode map[string][]string
	err := json.Unmarshal(data, &byNode)
	for _, list := range byNode {
		*ids = append(*ids, list...)
	}
	return err
}

// readCheckpoint parses the file only if it has changed.
func (r *Result) readCheckpoint(folders []string, path string) {
	if path == "" {
		folder := newest(folders, checkpointFile)
		if folder == "" {
			r.Checkpoint.Stamp = ""
			return
		}
		path = folder + "/" + checkpointFile
	}
	stamp, err := host.Stamp(path)
	if err == nil && stamp != r.Checkpoint.Stamp {
		var fresh observed.GrantTable
		if fresh, err = loadCheckpoint(path); err == nil {
			copyNames(fresh.Grants, r.Checkpoint.Grants)
			r.Checkpoint = fresh
		}
	}
	if r.Checkpoint.Stamp, r.CheckpointErr = stamp, err; err != nil {
		r.Checkpoint.Stamp = ""
	}
}

func loadCheckpoint(path string) (observed.GrantTable, error) {
	data, err := host.ReadFile(path, checkpointLimit)
	if err != nil {
		return observed.GrantTable{}, err
	}
	t, err := parseCheckpoint(data)
	if err != nil {
		return t, fmt.Errorf("read %s: %w", path, err)
	}
	return t, nil
}

func parseCheckpoint(data []byte) (observed.GrantTable, error) {
	var c checkpoint
	if err := host.DecodeJSON(data, &c); err != nil {
		return observed.GrantTable{}, err
	}
	if c.Data == nil {
		return observed.GrantTable{}, errors.New("not a device checkpoint: it has no Data")
	}
	var holders []holder
	for _, e := range c.Data.PodDeviceEntries {
		if e.PodUID != "" {
			holders = append(holders, holder{observed.Grant{UID: e.PodUID, Container: e.ContainerName}, e.ResourceName, e.DeviceIDs})
		}
	}
	return makeTable(c.Data.RegisteredDevices, holders, parsePluginID)
}

// copyNames keeps the names that pods had, so that their log folders need not be listed again.
func copyNames(grants, from []observed.Grant) {
	named := make(map[string]*observed.Grant, len(from))
	for i := range from {
		named[from[i].UID] = &from[i]
	}
	for i := range grants {
		if g := named[grants[i].UID]; g != nil {
			grants[i].Namespace, grants[i].Pod = g.Namespace, g.Pod
		}
	}
}
