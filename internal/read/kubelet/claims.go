package kubelet

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	draDriver  = "gpu.nvidia.com"
	socketFile = "pod-resources/kubelet.sock"
	// Kubelet rewrites claimsFile whenever a claim is prepared or released. Its format is private
	// to kubelet, so it is only used to decide when to ask.
	claimsFile = "dra_manager_state"
	// askEvery is the time between two requests while nothing changes, also if they fail.
	askEvery = 30 * time.Second
)

// readClaims asks kubelet for the DRA claims, but only if they may have changed.
func (r *Result) readClaims(ctx context.Context, dirs []string, now time.Duration) {
	dir := dirWithNewest(dirs, socketFile)
	if dir == "" {
		r.Claims.Stamp = ""
		r.AskedAt = 0
		r.Listed = 0
		r.Unanswered = ""
		return
	}
	// After an error the stamp is empty, which also counts as a change.
	socketStamp, _ := host.Stamp(dir + "/" + socketFile)
	fileStamp, _ := host.Stamp(dir + "/" + claimsFile)
	stamp := socketStamp + " " + fileStamp

	if stamp != r.Claims.Stamp || now-r.AskedAt >= askEvery {
		r.Listed = 0
		r.Unanswered = ""
		file, err := host.ReadFile(dir+"/"+claimsFile, checkpointLimit)
		claimsExpected := bytes.Contains(file, []byte(draDriver))
		if claimsExpected || err != nil {
			r.ask(ctx, dir+"/"+socketFile, claimsExpected)
		} else {
			r.Claims = observed.GrantTable{}
		}
		r.Claims.Stamp = stamp
		r.AskedAt = now
	}
	if r.Unanswered != "" {
		r.ClaimsErr = errors.New(r.Unanswered)
	}
}

// ask replaces the claims with kubelet's answer. If kubelet is down or slow, that is only a
// failure on a node that uses claims.
func (r *Result) ask(ctx context.Context, socket string, claimsExpected bool) {
	answer, err := listPodResources(ctx, socket)
	var fresh observed.GrantTable
	if err == nil {
		fresh, r.Listed, err = parseClaims(answer)
	}
	if err != nil {
		usesClaims := claimsExpected || len(r.Claims.Grants) > 0
		if usesClaims || errors.Is(err, fs.ErrPermission) {
			r.Unanswered = "ask " + socket + ": " + err.Error()
		}
		return
	}
	if claimsExpected && len(fresh.Grants) == 0 {
		return // after a restart, kubelet lists no pod until it has heard from the API server
	}
	r.Claims = fresh
}

// parseClaims reads a ListPodResourcesResponse.
func parseClaims(answer []byte) (t observed.GrantTable, pods int, err error) {
	// The numbers of the fields, from kubelet's podresources/v1/api.proto.
	const (
		listPods        = 1
		podName         = 1
		podNamespace    = 2
		podContainers   = 3
		containerName   = 1
		containerClaims = 5
		claimDevices    = 4
		deviceDriver    = 2
		deviceName      = 4
	)
	var d decoder
	var holders []holder
	for pod := range d.each(answer, listPods) {
		pods++
		namespace := d.text(pod, podNamespace)
		name := d.text(pod, podName)
		for container := range d.each(pod, podContainers) {
			var ids []string
			for claim := range d.each(container, containerClaims) {
				for device := range d.each(claim, claimDevices) {
					if d.text(device, deviceDriver) == draDriver {
						ids = append(ids, d.text(device, deviceName))
					}
				}
			}
			if len(ids) > 0 {
				who := observed.Grant{Namespace: namespace, Pod: name, Container: d.text(container, containerName)}
				holders = append(holders, holder{who, draDriver, ids})
			}
		}
	}
	if d.broken {
		return t, 0, errors.New("the answer is not a list of pods")
	}
	t, err = makeTable(nil, holders, parseClaimID)
	return t, pods, err
}
