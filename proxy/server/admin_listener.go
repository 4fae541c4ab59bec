package server

import (
	"net"
	"sync/atomic"

	"go.uber.org/zap"

	"sluice/proxy/server/budget"
	"sluice/proxy/wire"
)

// adminMemory is the memory of the admin listener's connections.
const adminMemory = 32 << 20

// BoundAdmin gives the admin listener a small budget of its own, from the
// descriptors that the proxy's leaves free. So neither can starve the other.
func BoundAdmin(socket net.Listener, log *zap.Logger) net.Listener {
	limits := budget.Amounts{budget.Descriptors: budget.AdminDescriptors(), budget.Memory: adminMemory}
	return adminListener{socket, budget.New(limits, log.With(zap.String("listener", "admin")))}
}

type adminListener struct {
	net.Listener
	budget *budget.Budget
}

func (l adminListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &adminConn{Conn: wire.NewConn(socket)}
	c.account = l.budget.NewAccount(c, new(Config).clientAt(socket.RemoteAddr()))
	c.account.Open(budget.Amounts{budget.Descriptors: 1, budget.Memory: connectionCost})
	return c, nil
}

// adminConn takes all that it has read since its last write for headers of the
// costliest kind. The admin listener's requests are small enough for so rough a count.
type adminConn struct {
	*wire.Conn
	account *budget.Account
	charged atomic.Int64
}

func (c *adminConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	const costPerByte, mostCost = 24, 1 << 20
	if cost := min(int64(n)*costPerByte, mostCost-c.charged.Load()); cost > 0 {
		c.charged.Add(cost)
		c.account.Add(memory(cost))
	}
	return n, err
}

func (c *adminConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.account.Add(memory(-c.charged.Swap(0)))
	return n, err
}

func (c *adminConn) Close() error {
	defer c.account.Close()
	return c.Conn.Close()
}

func (c *adminConn) Evict(bool) { _ = c.Close() }
