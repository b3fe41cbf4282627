// Package web serves the last finished cycle over HTTP. A scrape never waits on the driver.
// It does not use promhttp, which would encode and compress the same metrics again for each scrape.
package web

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"gpu-textfile-collector/internal/read/host"
)

const (
	// The probes ignore the driver's state: a restart would not fix it, and the metrics must report it.
	healthyPath = "/-/healthy"
	readyPath   = "/-/ready"
)

// A Server serves the metrics that it was last given, for as long as they are fresh.
type Server struct {
	path       string
	staleAfter time.Duration
	landing    http.Handler
	http       *http.Server
	page       atomic.Pointer[page]
}

// A page is the result of the last cycle. plain is nil if that cycle gave no metrics, or before the first cycle.
type page struct {
	at      time.Duration // on the boot clock
	plain   []byte
	gzipped func() []byte
}

// Start listens and serves in the background. It calls failed if serving stops before Close.
func Start(cfg Config, staleAfter time.Duration, log *slog.Logger, failed func(error)) (*Server, error) {
	landing, err := toolkit.NewLandingPage(toolkit.LandingConfig{
		Name: "gpu-textfile-collector", Description: "NVIDIA GPU metrics", Version: version.Info(),
		Links: []toolkit.LandingLinks{{Address: cfg.Path, Text: "Metrics"}}, Profiling: "false",
	})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", cfg.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w; stop what uses it, or pass another --web.listen-address", cfg.Address, host.Cause(err))
	}
	s := &Server{path: cfg.Path, staleAfter: staleAfter, landing: landing}
	s.Set(nil)
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       5 * time.Minute, // longer than scrape intervals, so that connections are reused
		ConnState:         new(connections).track,
		MaxHeaderBytes:    64 << 10,
	}
	go func() {
		err := toolkit.Serve(listener, s.http, &toolkit.FlagConfig{WebConfigFile: &cfg.File}, log)
		if !errors.Is(err, http.ErrServerClosed) {
			failed(fmt.Errorf("cannot serve on %s: %w", cfg.Address, err))
		}
	}()
	return s, nil
}

// Close stops serving.
func (s *Server) Close() { s.http.Close() }

// Set replaces the metrics. After nil, scrapes fail instead of getting old values.
func (s *Server) Set(text []byte) {
	s.page.Store(&page{at: host.Uptime(), plain: text, gzipped: sync.OnceValue(func() []byte {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // neither the level nor a buffer can fail
		_, _ = w.Write(text)
		w.Close()
		return packed.Bytes()
	})})
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	p := s.page.Load()
	isOwnPath := r.URL.Path == s.path || r.URL.Path == healthyPath || r.URL.Path == readyPath
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET and HEAD are allowed", http.StatusMethodNotAllowed)
	case !isOwnPath:
		s.landing.ServeHTTP(w, r) // it answers 404 for any path but the root
	case host.Uptime()-p.at > s.staleAfter:
		http.Error(w, fmt.Sprintf("no cycle has finished in the last %v", s.staleAfter), http.StatusServiceUnavailable)
	case p.plain == nil && (r.URL.Path == s.path || r.URL.Path == readyPath):
		http.Error(w, "there is no finished cycle to serve", http.StatusServiceUnavailable)
	case r.URL.Path != s.path:
		fmt.Fprintln(w, "OK")
	default:
		body := p.plain
		if acceptsGzip(r.Header.Get("Accept-Encoding")) {
			w.Header().Set("Content-Encoding", "gzip")
			body = p.gzipped()
		}
		w.Header().Set("Vary", "Accept-Encoding")
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // an error means that the client has gone
	}
}

func acceptsGzip(header string) bool {
	for offer := range strings.SplitSeq(strings.ReplaceAll(header, " ", ""), ",") {
		if coding, quality, weighted := strings.Cut(offer, ";q="); coding == "gzip" {
			refused := weighted && strings.Trim(quality, "0.") == "" // q=0
			return !refused
		}
	}
	return false
}
