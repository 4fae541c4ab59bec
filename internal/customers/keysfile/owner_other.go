//go:build !unix

package keysfile

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a file takes its access rights from its folder.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
