package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxConnections leaves enough file descriptors for a cycle, under any usual limit.
const maxConnections = 64

// connections holds the open connections, the least recently active one first.
type connections struct {
	mutex sync.Mutex
	open  []net.Conn
}

// track closes the least recently active connection when there are too many. If it refused new
// connections instead, idle ones could lock Prometheus out.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // closing the TLS connection itself could block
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
