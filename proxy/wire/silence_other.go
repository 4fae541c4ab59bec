//go:build !unix

package wire

type probingReader struct{}

// readProbing cannot look before it waits here, so it takes the socket for empty.
func (c *Conn) readProbing(p []byte) (int, error) {
	c.noteEmpty()
	return c.Conn.Read(p)
}
