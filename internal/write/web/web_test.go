package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"gpu-textfile-collector/internal/read/host"
)

func TestAStalePageIsNotServed(t *testing.T) {
	for _, c := range []struct {
		name                    string
		text                    []byte
		age                     time.Duration
		metrics, ready, healthy int
	}{
		{"before the first cycle", nil, 0, 503, 503, 200},
		{"fresh", []byte("up 1\n"), 0, 200, 200, 200},
		{"stale", []byte("up 1\n"), 2 * time.Hour, 503, 503, 503},
		{"a first cycle that never ends", nil, 2 * time.Hour, 503, 503, 503},
	} {
		s := &Server{path: "/metrics", staleAfter: time.Hour}
		s.page.Store(&page{at: host.Uptime() - c.age, plain: c.text})
		for path, want := range map[string]int{"/metrics": c.metrics, readyPath: c.ready, healthyPath: c.healthy} {
			response := httptest.NewRecorder()
			s.handle(response, httptest.NewRequest(http.MethodGet, path, nil))
			if response.Code != want {
				t.Errorf("%s: %s gave %d, want %d", c.name, path, response.Code, want)
			}
		}
	}
}
