package service

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"time"

	"go.uber.org/zap"
)

// HealthVariable names the socket at which the server answers health checks. A
// container's check sees the server's environment but not its flags, and the
// config on disk may be a broken edit, so neither could name the socket.
const HealthVariable = "SLUICE_HEALTH_SOCKET"

const (
	healthAnswer  = "ok\n"
	healthTimeout = 3 * time.Second
)

// AskHealth returns nil if a server answers at the socket.
func AskHealth(path string) error {
	conn, err := net.DialTimeout("unix", path, healthTimeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(healthTimeout))
	_, err = io.ReadFull(conn, make([]byte, len(healthAnswer)))
	return err
}

// answerHealthChecks answers `sluice health` until stop is called.
func answerHealthChecks(log *zap.Logger) (stop func()) {
	path := os.Getenv(HealthVariable)
	if path == "" {
		return func() {}
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(path) // left by a process that was killed
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		log.Warn("cannot answer health checks at "+HealthVariable, zap.Error(err))
		return func() {}
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil { // out of file descriptors, for now
				time.Sleep(100 * time.Millisecond)
				continue
			}
			_, _ = io.WriteString(conn, healthAnswer)
			conn.Close()
		}
	}()
	return func() { listener.Close() }
}
