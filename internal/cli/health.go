package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
)

// A container's health check sees the server's environment but not its flags,
// and the config on disk may be a broken edit that the server has refused. So
// the two meet at a socket that a variable names, whatever the config says.
const (
	healthVariable = "SLUICE_HEALTH_SOCKET"
	healthAnswer   = "ok\n"
	healthTimeout  = 3 * time.Second
)

func newHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Exit 0 if Sluice is serving, for a container's health check",
		Long: `Health exits 0 if Sluice is serving, and 1 if it is starting, draining, frozen
or gone. It sends no request through the proxy, so it does not notice stuck
requests. It reads no config: set ` + healthVariable + ` to the same path for
the server and for this command. The Docker image does.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := os.Getenv(healthVariable)
			if path == "" {
				return errors.New(healthVariable + " is not set: give the server and this command the same path in it, or use /readyz on the admin listener")
			}
			if err := askHealth(path); err != nil {
				return fmt.Errorf("sluice is not serving: %w", err)
			}
			fmt.Fprint(cmd.OutOrStdout(), healthAnswer)
			return nil
		},
	}
}

func askHealth(path string) error {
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
	path := os.Getenv(healthVariable)
	if path == "" {
		return func() {}
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(path) // left by a process that was killed
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		log.Warn("cannot answer health checks at "+healthVariable, zap.Error(err))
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
