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

// readCheckpoint updates the checkpoint's table. It parses the file only if that has changed.
// After an error the last grants are kept, without a stamp.
func (r *Result) readCheckpoint(dirs []string, path string) {
	lastStamp := r.Checkpoint.Stamp
	r.Checkpoint.Stamp = ""
	if path == "" {
		dir := dirWithNewest(dirs, checkpointFile)
		if dir == "" {
			return
		}
		path = dir + "/" + checkpointFile
	}
	stamp, err := host.Stamp(path)
	if err != nil {
		r.CheckpointErr = err
		return
	}
	if stamp != lastStamp {
		fresh, err := loadCheckpoint(path)
		if err != nil {
			r.CheckpointErr = err
			return
		}
		copyNames(fresh.Grants, r.Checkpoint.Grants)
		r.Checkpoint = fresh
	}
	r.Checkpoint.Stamp = stamp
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

// copyNames keeps the names that pods had, so that their log directories need not be listed again.
func copyNames(grants, from []observed.Grant) {
	named := make(map[string]*observed.Grant, len(from))
	for i := range from {
		named[from[i].UID] = &from[i]
	}
	for i := range grants {
		if g := named[grants[i].UID]; g != nil {
			grants[i].Namespace = g.Namespace
			grants[i].Pod = g.Pod
		}
	}
}
