package synced

import (
	"context"
	"errors"
	"fmt"
)

var errDamaged = errors.New("it is damaged or is not Sluice's: delete it to start afresh")

// A Store holds one text. A version changes whenever the text does, and is "" without one.
type Store interface {
	fmt.Stringer
	// Shared reports whether other instances change the text, so that it must be polled.
	Shared() bool
	// Version is cheap enough to call several times a second.
	Version(ctx context.Context) (string, error)
	Read(ctx context.Context) (text []byte, version string, err error)
	// Replace does nothing if another instance has replaced that version already.
	Replace(ctx context.Context, version string, text []byte) error
}
