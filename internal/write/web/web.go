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
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"

	"gpu-textfile-collector/internal/read/host"
)

const (
	configLimit = 4 * host.MiB
	// Neither probe asks how the driver is: a restart would not mend it, and the metrics must tell of it.
	healthyPath = "/-/healthy"
	readyPath   = "/-/ready"
)

// Config is what the command line decides.
type Config struct {
	Address, Path string
	// File configures TLS and basic authentication, in exporter-toolkit's format.
	File string
}

// CheckFile reports what is wrong with the configuration file, if there is one.
func (c Config) CheckFile() error {
	if c.File == "" {
		return nil
	}
	data, err := host.ReadFile(c.File, configLimit)
	if err != nil {
		return err
	}
	// The toolkit would read a key or certificate of any size. It reports all other faults.
	var config toolkit.Config
	_ = yaml.Unmarshal(data, &config)
	tls := &config.TLSConfig
	tls.SetDirectory(filepath.Dir(c.File))
	for _, path := range []string{tls.TLSCertPath, tls.TLSKeyPath, tls.ClientCAs} {
		if _, err := host.ReadFile(path, configLimit); err != nil && !host.Absent(err) {
			return err
		}
	}
	return toolkit.Validate(c.File)
}

// A Server serves the metrics that it was last given, for as long as they are fresh.
type Server struct {
	path       string
	staleAfter time.Duration
	landing    http.Handler
	http       *http.Server
	page       atomic.Pointer[page]
}

// A page is the result of the last cycle. It has no text if that had none, or if there was none yet.
type page struct {
	at      time.Duration // on the boot clock
	plain   []byte
	gzipped func() []byte
}

// Start listens and serves in the background. It calls failed if serving stops by itself.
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
		if err := toolkit.Serve(listener, s.http, &toolkit.FlagConfig{WebConfigFile: &cfg.File}, log); !errors.Is(err, http.ErrServerClosed) {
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
	ours := r.URL.Path == s.path || r.URL.Path == healthyPath || r.URL.Path == readyPath
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET and HEAD are allowed", http.StatusMethodNotAllowed)
	case !ours:
		s.landing.ServeHTTP(w, r) // which is a 404 anywhere but at the root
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
		_, _ = w.Write(body) // the client has gone
	}
}

func acceptsGzip(header string) bool {
	for offer := range strings.SplitSeq(strings.ReplaceAll(header, " ", ""), ",") {
		if coding, quality, weighted := strings.Cut(offer, ";q="); coding == "gzip" {
			return !weighted || strings.Trim(quality, "0.") != ""
		}
	}
	return false
}
