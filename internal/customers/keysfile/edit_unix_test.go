//go:build unix

package keysfile

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestEditsKeepLinkModeAndOwner(t *testing.T) {
	file := keysFile(t, "")
	link := file.Path
	target := beside(link, "shared/real.yaml")
	must(t, os.Remove(link))
	must(t, os.Mkdir(beside(link, "shared"), 0o755))
	must(t, os.Symlink("shared/real.yaml", link))
	_, err := addKey(file, "a", "free", time.Time{})
	must(t, err)

	owner := []int{os.Getuid(), os.Getgid()}
	if os.Getuid() == 0 {
		owner = []int{1234, 5678}
	}
	must(t, os.Chown(target, owner[0], owner[1]))
	must(t, os.Chmod(target, 0o640))
	_, err = addKey(file, "b", "free", time.Time{})
	must(t, err)

	destination, err := os.Readlink(link)
	must(t, err)
	info, err := os.Stat(target)
	must(t, err)
	stat := info.Sys().(*syscall.Stat_t)
	equal(t, "link", destination, "shared/real.yaml")
	equal(t, "mode", info.Mode(), 0o640)
	equal(t, "owner", []int{int(stat.Uid), int(stat.Gid)}, owner)
	equal(t, "ids", listIDs(t, file), []string{"a", "b"})
}
