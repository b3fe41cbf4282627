package kubelet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"gpu-textfile-collector/internal/read/host"
)

const (
	answerLimit = 16 * host.MiB
	// frameHeader is the size of what precedes each gRPC message: a compression flag and the length.
	frameHeader = 5
)

// listPodResources makes one gRPC call as plain HTTP/2. The grpc module would make the binary 16 %
// larger for this one call, and the program is started twice in each cycle of the timer.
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

	// The status is in the header if the call was refused, and otherwise in the trailer.
	status := cmp.Or(response.Header.Get("Grpc-Status"), response.Trailer.Get("Grpc-Status"))
	switch {
	case err != nil:
		return nil, err
	case len(body) > answerLimit:
		return nil, fmt.Errorf("the answer is %w", host.TooLarge(answerLimit))
	case status != "0":
		return nil, fmt.Errorf("refused with gRPC status %.8q %.200q", status, cmp.Or(response.Header.Get("Grpc-Message"), response.Trailer.Get("Grpc-Message")))
	case !isOneUncompressedMessage(body):
		return nil, errors.New("the answer is not one plain gRPC message")
	}
	return body[frameHeader:], nil
}

func isOneUncompressedMessage(body []byte) bool {
	if len(body) < frameHeader {
		return false
	}
	compressed := body[0] != 0
	length := int(binary.BigEndian.Uint32(body[1:]))
	return !compressed && length == len(body)-frameHeader
}
