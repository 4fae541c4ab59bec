package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

var testBounds = Bounds{
	Body:    Size{Memory: 2 * blockSize, Disk: 4 * blockSize},
	Network: Size{Memory: 4 * blockSize, Disk: 8 * blockSize},
	All:     Size{Memory: 8 * blockSize, Disk: 16 * blockSize},
}

func randomBody(size int) []byte {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(body)
	return body
}

// inBubble runs a test on a store with a folder of its own, and checks that nothing is left.
func inBubble(t *testing.T, test func(t *testing.T, s *Store, diskErrors chan error)) {
	t.Setenv("TMPDIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		diskErrors := make(chan error, 1000)
		s := NewStore(testBounds, func(err error) { diskErrors <- err })
		test(t, s, diskErrors)
		synctest.Wait()
		if files, _ := os.ReadDir(os.TempDir()); s.Used() != (Size{}) || len(s.networks) > 0 || len(files) > 0 {
			t.Errorf("left are %+v, %d networks and %d files", s.Used(), len(s.networks), len(files))
		}
	})
}

// startWriting returns once all of the body is written, or there is no more room.
func startWriting(t *testing.T, s *Store, network string, length int64, body []byte) (b *Buffer, full bool) {
	wasFull := make(chan bool, 1)
	b = s.NewBuffer(Options{Context: t.Context(), Network: Network{Name: network}, Length: length, OnFull: func() { wasFull <- true }})
	go func() {
		_, _ = b.Write(body)
		b.EndWrite(io.EOF)
	}()
	synctest.Wait()
	return b, len(wasFull) > 0
}

func expectBody(t *testing.T, b *Buffer, want []byte) {
	t.Helper()
	if got, err := io.ReadAll(b); !bytes.Equal(got, want) || err != nil {
		t.Errorf("got %d bytes that differ from the %d written, or %v", len(got), len(want), err)
	}
}

func TestBodyPassesUnchangedInPiecesOfAnySize(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store, _ chan error) {
		for seed := range uint64(20) {
			writes, reads := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			body, b := randomBody(writes.IntN(20*blockSize)), s.NewBuffer(Options{Context: t.Context()})
			go func() {
				for rest := body; len(rest) > 0; time.Sleep(time.Duration(writes.IntN(2))) {
					n, _ := b.Write(rest[:min(len(rest), writes.IntN(2*blockSize))])
					rest = rest[n:]
				}
				b.EndWrite(io.EOF)
			}()
			var got bytes.Buffer
			for err := error(nil); err == nil; time.Sleep(time.Duration(reads.IntN(3))) {
				_, err = io.CopyN(&got, b, reads.Int64N(2*blockSize))
			}
			if !bytes.Equal(got.Bytes(), body) {
				t.Errorf("seed %d: the body has changed", seed)
			}
		}
	})
}

func TestTenTimesEachBoundStaysWithinItAndArrives(t *testing.T) {
	body := randomBody(60 * blockSize)
	for name, c := range map[string]struct {
		bodies, networks int
		bound            Size
	}{"body": {1, 1, testBounds.Body}, "network": {20, 1, testBounds.Network}, "all": {40, 40, testBounds.All}} {
		inBubble(t, func(t *testing.T, s *Store, _ chan error) {
			var buffers []*Buffer
			var guaranteed int64 // the one block of each body that came when the memory was taken
			for i := range c.bodies {
				if s.Used().Memory >= c.bound.Memory {
					guaranteed += blockSize
				}
				b, full := startWriting(t, s, fmt.Sprint(i%c.networks), -1, body)
				if buffers = append(buffers, b); !full {
					t.Errorf("%s: body %d fitted", name, i)
				}
			}
			if want := c.bound.plus(Size{Memory: guaranteed}); s.Used() != want {
				t.Errorf("%s: got %+v, want %+v", name, s.Used(), want)
			}
			expectBody(t, buffers[0], body)
			if last := c.bodies - 1; last > 0 {
				expectBody(t, buffers[last], body)
			}
			for _, b := range buffers {
				b.Close()
			}
		})
	}
}

func TestBodyThatIsDeclaredTooLongTakesNoDisk(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store, _ chan error) {
		body := randomBody(7 * blockSize)
		b, full := startWriting(t, s, "", int64(len(body)), body)
		if !full || s.Used().Disk != 0 {
			t.Errorf("full is %v with %+v", full, s.Used())
		}
		expectBody(t, b, body)
	})
}

func TestBodyStreamsWithoutAFolder(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	inBubble(t, func(t *testing.T, s *Store, diskErrors chan error) {
		t.Setenv("TMPDIR", missing)
		body := randomBody(20 * blockSize)
		b, full := startWriting(t, s, "", -1, body)
		if expectBody(t, b, body); !full || len(diskErrors) != 1 || !errors.Is(<-diskErrors, os.ErrNotExist) {
			t.Errorf("full is %v, or the error is wrong", full)
		}
	})
}

func TestBodyStreamsOnWhenTheDiskHangsMidway(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store, diskErrors chan error) {
		body, b := randomBody(20*blockSize), s.NewBuffer(Options{Context: t.Context()})
		const start = 3*blockSize + 7
		_, _ = b.Write(body[:start])
		for range maxDiskCalls {
			s.disk.calls <- struct{}{}
		}
		go func() {
			_, _ = b.Write(body[start:])
			b.EndWrite(io.EOF)
		}()
		if err := <-diskErrors; !errors.Is(err, errDiskBusy) {
			t.Error(err)
		}
		other, _ := startWriting(t, s, "other", -1, body[:blockSize])
		expectBody(t, other, body[:blockSize])
		for range maxDiskCalls {
			<-s.disk.calls
		}
		expectBody(t, b, body)
	})
}

func TestCloseEndsBothSidesAndClosesTheFile(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store, diskErrors chan error) {
		b, _ := startWriting(t, s, "", -1, randomBody(20*blockSize))
		file := b.file
		b.Close()
		synctest.Wait()
		_, readErr := b.Read(make([]byte, 1))
		if _, err := file.Stat(); !errors.Is(err, os.ErrClosed) || !errors.Is(readErr, ErrClosed) || len(diskErrors) > 0 {
			t.Errorf("got %v from the file and %v from Read", err, readErr)
		}
	})
}
