package spool

import (
	"context"
	"errors"
	"os"
	"time"

	"sluice/proxy/server/budget"
)

const (
	// maxDiskCalls bounds the threads that a disk which hangs can tie up.
	maxDiskCalls = 64
	// diskPatience is how long a write waits to be one of those calls.
	diskPatience = time.Second
)

var (
	errDiskBusy     = errors.New("the temporary folder's disk does not keep up")
	errDiskFull     = errors.New("the temporary folder's disk has little room left")
	errNoDescriptor = errors.New("no file descriptor can be spared")
)

// disk lets only so many calls to the file system run at once.
type disk struct {
	calls   chan struct{}
	onError func(error)
}

func newDisk(onError func(error)) disk { return disk{make(chan struct{}, maxDiskCalls), onError} }

// do runs a call that has no alternative, however long it must wait.
func (d disk) do(call func() error) error {
	d.calls <- struct{}{}
	defer func() { <-d.calls }()
	return call()
}

// try runs a call that a body can do without, and reports its failure.
func (d disk) try(call func() error) bool {
	err := errDiskBusy
	select {
	case d.calls <- struct{}{}:
		err = call()
		<-d.calls
	case <-time.After(diskPatience):
	}
	if err != nil {
		d.onError(err)
	}
	return err == nil
}

// A tempFile has no name, so not even a killed process leaves it behind.
type tempFile struct {
	*os.File
	descriptor budget.Spare
	named      bool // Windows does not remove an open file
}

func createTempFile(ctx context.Context) (*tempFile, error) {
	descriptor, ok := budget.TakeSpare(ctx)
	if !ok {
		return nil, errNoDescriptor
	}
	f, err := os.CreateTemp("", "sluice-body-")
	if err != nil {
		descriptor.Release()
		return nil, err
	}
	return &tempFile{f, descriptor, os.Remove(f.Name()) != nil}, nil
}

func (f *tempFile) discard() error {
	defer f.descriptor.Release()
	err := f.Close()
	if f.named {
		return os.Remove(f.Name())
	}
	return err
}
