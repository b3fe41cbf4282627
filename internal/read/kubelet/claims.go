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
	// claimsFile is rewritten whenever a claim is prepared or released. Its layout is kubelet's
	// own business, so it only says when to ask.
	claimsFile = "dra_manager_state"
	// askEvery is how long an answer stands while nothing changes, and so does a silence.
	askEvery = 30 * time.Second
)

// readClaims asks kubelet for the DRA claims, but only if there may be news.
func (r *Result) readClaims(ctx context.Context, folders []string, now time.Duration) {
	folder := newest(folders, socketFile)
	if folder == "" {
		r.Claims.Stamp, r.AskedAt, r.Listed, r.Unanswered = "", 0, 0, ""
		return
	}
	// A file that has no stamp now differs from one that had.
	socketStamp, _ := host.Stamp(folder + "/" + socketFile)
	fileStamp, _ := host.Stamp(folder + "/" + claimsFile)
	stamp := socketStamp + " " + fileStamp

	if stamp != r.Claims.Stamp || now-r.AskedAt >= askEvery {
		r.Listed, r.Unanswered = 0, ""
		file, err := host.ReadFile(folder+"/"+claimsFile, checkpointLimit)
		if expected := bytes.Contains(file, []byte(draDriver)); expected || err != nil {
			r.ask(ctx, folder+"/"+socketFile, expected)
		} else {
			r.Claims = observed.GrantTable{}
		}
		r.Claims.Stamp, r.AskedAt = stamp, now
	}
	if r.Unanswered != "" {
		r.ClaimsErr = errors.New(r.Unanswered)
	}
}

// ask replaces the claims with kubelet's answer. A kubelet that is down or slow is no failure
// unless claims are in use.
func (r *Result) ask(ctx context.Context, socket string, expected bool) {
	answer, err := listPodResources(ctx, socket)
	var fresh observed.GrantTable
	if err == nil {
		fresh, r.Listed, err = parseClaims(answer)
	}
	switch {
	case err != nil && (expected || len(r.Claims.Grants) > 0 || errors.Is(err, fs.ErrPermission)):
		r.Unanswered = "ask " + socket + ": " + err.Error()
	case err != nil:
	case expected && len(fresh.Grants) == 0:
		// After a restart, kubelet lists no pod until it has heard from the API server.
	default:
		r.Claims = fresh
	}
}

// parseClaims reads a ListPodResourcesResponse.
func parseClaims(answer []byte) (t observed.GrantTable, pods int, err error) {
	// The numbers of the fields, from kubelet's podresources/v1/api.proto.
	const (
		listPods                             = 1
		podName, podNamespace, podContainers = 1, 2, 3
		containerName, containerClaims       = 1, 5
		claimDevices                         = 4
		deviceDriver, deviceName             = 2, 4
	)
	var d decoder
	var holders []holder
	for pod := range d.each(answer, listPods) {
		pods++
		namespace, name := d.text(pod, podNamespace), d.text(pod, podName)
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
