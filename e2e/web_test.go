package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"gpu-textfile-collector/e2e/rig"
)

func TestHTTPServesTheSameSeriesAsTheFile(t *testing.T) {
	for _, spelling := range []string{"--web-", "--web."} {
		t.Run(spelling, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(2))
			address := freeAddress()
			want := h.run(0).ByID(varying...)
			h.Out = ""
			h.Start(exporterProcess(50, h.Dir+"/detected"))
			rig.Must(os.Mkdir(h.Dir+"/detected", 0o755))
			d := startProcess(t, h.Command(spelling+"listen-address", address, spelling+"telemetry-path", "/gpu"))
			url := "http://" + address
			awaitStatus(t, http.DefaultClient, url+"/gpu", http.StatusOK)
			for _, gzip := range []bool{true, false} {
				client := &http.Client{Transport: &http.Transport{DisableCompression: !gzip}}
				response, err := client.Get(url + "/gpu")
				rig.Must(err)
				response.Body.Close()
				same(t, gzip, response.Uncompressed)
				_, body := fetch(client, url+"/gpu")
				same(t, want, h.parse(body).ByID(varying...))
			}
			contains(t, awaitStatus(t, http.DefaultClient, url+"/", http.StatusOK), `href="/gpu"`)
			awaitStatus(t, http.DefaultClient, url+"/metrics", http.StatusNotFound)
			awaitStatus(t, http.DefaultClient, url+"/debug/pprof/", http.StatusNotFound)
			d.stop()
			same(t, nil, names(h.Dir+"/detected"))
		})
	}
}

// The driver's deadline is an hour here, so a scrape that waited on it would never return.
func TestScrapesDoNotWaitOnTheDriver(t *testing.T) {
	t.Parallel()
	const hang = "fault nvmlInit_v2 hang"
	for _, first := range []string{hang, ""} {
		h := newHost(t, first, rig.H100s(1))
		address := freeAddress()
		client := &http.Client{Timeout: patience}
		url := "http://" + address + "/metrics"
		h.logCalls()
		d := h.daemon("--web.listen-address="+address, "--backend.timeout=1h")
		want := http.StatusServiceUnavailable
		if first == "" {
			h.await("nvidia_up 1")
			h.Scenario("fault nvmlSystemGetCudaDriverVersion hang", rig.H100s(1))
			want = http.StatusOK
		}
		eventually(t, "the hang", func() bool {
			calls := h.calls()
			return len(calls) > 0 && (first == hang || calls[len(calls)-1].name == "nvmlSystemGetCudaDriverVersion")
		})
		for range 20 {
			status, _ := fetch(client, url)
			same(t, want, status)
		}
		d.stop()
	}
}

func TestPortInUse(t *testing.T) {
	t.Parallel()
	taken := rig.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	newHost(t).run(1, "--web.listen-address="+taken.Addr().String()).says(taken.Addr().String(), "address already in use", "--web.listen-address")
}

func TestTLSAndBasicAuthentication(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	address := freeAddress()
	donor := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer donor.Close()
	certificate := donor.TLS.Certificates[0]
	rig.WriteFile(h.Dir+"/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	rig.WriteFile(h.Dir+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: rig.Get(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))})))
	rig.WriteFile(h.Dir+"/web.yml", fmt.Sprintf("tls_server_config: {cert_file: cert.pem, key_file: key.pem}\nbasic_auth_users: {scraper: '%s'}\n",
		rig.Get(bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost))))

	d := h.daemon("--web.listen-address="+address, "--web.config.file="+h.Dir+"/web.yml")
	contains(t, awaitStatus(t, donor.Client(), "https://scraper:right@"+address+"/metrics", http.StatusOK), "nvidia_up 1")
	awaitStatus(t, donor.Client(), "https://scraper:wrong@"+address+"/metrics", http.StatusUnauthorized)
	awaitStatus(t, donor.Client(), "https://"+address+"/metrics", http.StatusUnauthorized)
	awaitStatus(t, http.DefaultClient, "http://"+address+"/metrics", http.StatusBadRequest)
	d.stop()
}

func TestIdleConnectionsStarveNeitherCyclesNorScrapes(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	address := freeAddress()
	cmd := h.Command("--interval=100ms", "--web.listen-address="+address)
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", `ulimit -n 128; exec "$@"`, "sh"}, cmd.Args...)
	d := startProcess(t, cmd)
	awaitStatus(t, http.DefaultClient, "http://"+address+"/-/ready", http.StatusOK)
	for range 200 {
		conn := rig.Get(net.Dial("tcp", address))
		t.Cleanup(func() { _ = conn.Close() })
	}
	h.meter(8)
	h.await("nvidia_tenant_energy_joules_total 16")
	h.awaitCycles(2)
	status, page := fetch(&http.Client{Transport: new(http.Transport)}, "http://"+address+"/metrics")
	same(t, http.StatusOK, status)
	h.parse(page).credited(8)
	same(t, nil, matches(`level=(ERROR|WARN)`, d.stop()))
}

func TestProbesPassWhileTheDriverIsDown(t *testing.T) {
	t.Parallel()
	h := newHost(t, "fault nvmlInit_v2 9")
	address := freeAddress()
	h.daemon("--web.listen-address=" + address)
	for _, probe := range []string{"/-/healthy", "/-/ready"} {
		awaitStatus(t, http.DefaultClient, "http://"+address+probe, http.StatusOK)
	}
	h.await("nvidia_up 0")
}
