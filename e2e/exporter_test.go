package e2e

import (
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func freeAddress() string {
	l := rig.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// fetch returns the status 0 if nothing listens.
func fetch(client *http.Client, url string) (status int, body string) {
	response, err := client.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(rig.Get(io.ReadAll(response.Body)))
}

func awaitStatus(t *testing.T, client *http.Client, url string, want int) (body string) {
	t.Helper()
	eventually(t, url, func() bool {
		var status int
		status, body = fetch(client, url)
		return status == want
	})
	return body
}

// startExporter runs a real node_exporter on a directory, and returns its address and arguments.
func startExporter(t *testing.T, dir string) (address string, args []string) {
	address = freeAddress()
	args = []string{"--web.listen-address=" + address, "--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory=" + dir}
	startProcess(t, exec.Command(nodeExporter(), args...))
	awaitStatus(t, http.DefaultClient, "http://"+address+"/", http.StatusOK)
	return address, args
}

// checkServed checks that a real node_exporter serves every series of the host's files, unchanged.
func (h *host) checkServed() {
	h.t.Helper()
	address, _ := startExporter(h.t, h.Out)
	url := "http://" + address + "/metrics"
	awaitStatus(h.t, http.DefaultClient, url, http.StatusOK) // a scrape's gathering errors show in the next
	served := h.parse(awaitStatus(h.t, http.DefaultClient, url, http.StatusOK))
	served.has("node_textfile_scrape_error 0", `promhttp_metric_handler_errors_total{cause="gathering"} 0`)

	var written strings.Builder
	for _, name := range names(h.Out) {
		written.WriteString(rig.ReadFile(h.Out + "/" + name))
	}
	same(h.t, h.parse(written.String()).ByID(), served.ByID("node_", "go_", "process_", "promhttp_"))
}
