package events

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

func TestText(t *testing.T) {
	at := time.Date(2026, 11, 3, 13, 2, 11, 0, time.UTC)
	page := text.NewPage(text.Screen{})
	AddFaults(page, []history.Line{
		{Event: health.Event{
			ID: "1", Time: at, Kind: health.LoggedXid, Xid: 31, Count: 3, Class: "application", Detail: "a bad address", Address: "00000000:3B:00.0", Serial: "165", Line: "NVRM: Xid",
			Users: []health.User{
				{PID: 7, Program: "a\x1b[2J\n", Workload: model.Workload{Kind: "user", Name: "user1", Tenant: model.Tenant{User: "user1"}}},
				{Workload: model.Workload{Kind: "pod", Name: "train-0", Tenant: model.Tenant{Namespace: "ml"}}},
			},
		}},
		{Event: health.Event{Time: at, Kind: health.Ended, Problem: "too_few", Detail: "acknowledged"}},
	}, time.FixedZone("CET", 3600))
	const want = `2026-11-03 14:02:11 CET  Xid 31, 3 times (application): a bad address
  device: GPU 00000000:3B:00.0
          serial 165
  on it:  a\x1b[2J\n[7], user user1
          pod ml/train-0
  kernel: NVRM: Xid
2026-11-03 14:02:11 CET  too_few ended: acknowledged
  device: host
`
	if diff := cmp.Diff(want, page.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
