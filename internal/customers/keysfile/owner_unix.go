//go:build unix

package keysfile

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"sluice/internal/config/files"
)

// keepOwner gives file the owner and group of old, so that a server which could
// read the keys still can after root has edited them.
func keepOwner(file *os.File, old fs.FileInfo) error {
	owner := old.Sys().(*syscall.Stat_t)
	if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return fmt.Errorf("its owner cannot be kept (%w): run this as the owner, or as root", files.Cause(err))
	}
	return nil
}
