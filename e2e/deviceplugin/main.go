// Command deviceplugin offers made-up devices to the test VM's kubelet: deviceplugin RESOURCE ID...
// It ends when kubelet does.
package main

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path"

	"google.golang.org/protobuf/encoding/protowire"

	"gpu-textfile-collector/e2e/rig"
)

const pluginDir = "/var/lib/kubelet/device-plugins/"

func main() {
	resource := os.Args[1]
	ids := os.Args[2:]
	socket := "test-" + path.Base(resource) + ".sock"
	rig.Must(os.RemoveAll(pluginDir + socket))
	rig.ServeGRPC(rig.Get(net.Listen("unix", pluginDir+socket)), func(w http.ResponseWriter, r *http.Request) {
		var reply []byte
		switch path.Base(r.URL.Path) {
		case "ListAndWatch":
			for _, id := range ids {
				reply = append(reply, rig.Field(1, rig.Field(1, id), rig.Field(2, "Healthy"))...)
			}
			rig.Reply(w, string(reply))
			<-r.Context().Done()
			log.Fatal("kubelet has gone")
		case "Allocate": // an empty answer for each container
			for request := rig.Get(io.ReadAll(r.Body))[5:]; len(request) > 0; {
				_, _, length := protowire.ConsumeField(request)
				request = request[length:]
				reply = append(reply, rig.Field(1)...)
			}
		}
		rig.Reply(w, string(reply))
	})

	kubelet := http.Client{Transport: &http.Transport{
		Protocols: rig.PlainHTTP2(),
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", pluginDir+"kubelet.sock")
		},
	}}
	request := rig.Frame(rig.Field(1, "v1beta1") + rig.Field(2, socket) + rig.Field(3, resource))
	response, err := kubelet.Post("http://localhost/v1beta1.Registration/Register", "application/grpc", bytes.NewReader(request))
	rig.Must(err)
	rig.Get(io.ReadAll(response.Body))
	rig.Must(response.Body.Close())
	if response.Trailer.Get("Grpc-Status") != "0" {
		log.Fatal("kubelet refused: ", response.Header, response.Trailer)
	}
	select {}
}
