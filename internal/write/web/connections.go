package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxConnections leaves a cycle its file descriptors, under any usual limit.
const maxConnections = 64

// connections holds the open ones, from the longest quiet to the last active.
type connections struct {
	mutex sync.Mutex
	open  []net.Conn
}

// track closes the quietest connection when there are too many. To refuse the newest instead
// would let idle ones lock Prometheus out.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // whose Close cannot block
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.open = slices.DeleteFunc(c.open, func(other net.Conn) bool { return other == conn })
	if state != http.StateClosed {
		c.open = append(c.open, conn)
	}
	if len(c.open) > maxConnections {
		_ = c.open[0].Close()
		c.open = slices.Delete(c.open, 0, 1)
	}
}
