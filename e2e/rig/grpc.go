package rig

import (
	"encoding/binary"
	"net"
	"net/http"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field encodes a protobuf string, or a message of other fields.
func Field(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

// Frame puts gRPC's header before a message.
func Frame(message string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

// Reply sends a gRPC message. The call succeeds when the handler returns.
func Reply(w http.ResponseWriter, message string) {
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	_, _ = w.Write(Frame(message)) // the caller may have given up
	_ = http.NewResponseController(w).Flush()
}

// PlainHTTP2 is what gRPC speaks on a Unix socket.
func PlainHTTP2() *http.Protocols {
	p := new(http.Protocols)
	p.SetUnencryptedHTTP2(true)
	return p
}

// ServeGRPC answers calls until the server is closed.
func ServeGRPC(listener net.Listener, handle http.HandlerFunc) *http.Server {
	server := &http.Server{Handler: handle, Protocols: PlainHTTP2()}
	go func() { _ = server.Serve(listener) }()
	return server
}

// Claims encodes a pod of kubelet's PodResources list, whose container has a DRA driver's devices.
func Claims(p Pod, driver string, devices ...string) string {
	claim := []string{Field(2, "claim"), Field(3, p.Namespace)}
	for _, device := range devices {
		claim = append(claim, Field(4, Field(2, driver), Field(3, "node"), Field(4, device)))
	}
	return Field(1, Field(1, p.Name), Field(2, p.Namespace), Field(3, Field(1, p.Container), Field(5, claim...)))
}
