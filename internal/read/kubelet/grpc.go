package kubelet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"

	"google.golang.org/protobuf/encoding/protowire"

	"gpu-textfile-collector/internal/read/host"
)

const (
	answerLimit = 16 * host.MiB
	// frameHeader precedes each gRPC message: a flag for compression, and the length.
	frameHeader = 5
)

// listPodResources makes one gRPC call as plain HTTP/2. The grpc module would add half to the
// binary, and a third to the CPU of each start.
func listPodResources(ctx context.Context, socket string) ([]byte, error) {
	answer, err := call(ctx, socket, "/v1.PodResourcesLister/List")
	if err != nil && ctx.Err() != nil {
		return nil, errors.New("no answer by the end of the cycle")
	}
	return answer, host.Cause(err)
}

func call(ctx context.Context, socket, method string) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	transport := &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+method, bytes.NewReader(make([]byte, frameHeader)))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, answerLimit+1))

	// A refusal has its status in the header, and an answer in the trailer.
	status := cmp.Or(response.Header.Get("Grpc-Status"), response.Trailer.Get("Grpc-Status"))
	switch {
	case err != nil:
		return nil, err
	case len(body) > answerLimit:
		return nil, fmt.Errorf("the answer is %w", host.TooLarge(answerLimit))
	case status != "0":
		return nil, fmt.Errorf("refused with gRPC status %.8q %.200q", status, cmp.Or(response.Header.Get("Grpc-Message"), response.Trailer.Get("Grpc-Message")))
	case len(body) < frameHeader || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-frameHeader:
		return nil, errors.New("the answer is not one plain gRPC message")
	}
	return body[frameHeader:], nil
}

// A decoder picks fields from protobuf messages, and remembers if one was broken.
type decoder struct{ broken bool }

// each yields the strings or messages that have this field number.
func (d *decoder) each(message []byte, field protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(message) > 0 {
			number, kind, length := protowire.ConsumeField(message)
			if length < 0 {
				d.broken = true
				return
			}
			if number == field && kind == protowire.BytesType {
				_, _, tag := protowire.ConsumeTag(message)
				if value, _ := protowire.ConsumeBytes(message[tag:]); !yield(value) {
					return
				}
			}
			message = message[length:]
		}
	}
}

func (d *decoder) text(message []byte, field protowire.Number) string {
	for value := range d.each(message, field) {
		return string(value)
	}
	return ""
}
