package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/term"

	"sluice/internal/replay/accesslog"
	"sluice/internal/replay/logformat"
)

// logFiles are the open inputs of a replay.
type logFiles struct {
	logs   []accesslog.Log
	layout *logformat.Layout // from --format
	files  []*os.File
	infos  []os.FileInfo
}

func (l *logFiles) open(paths []string) error {
	if len(paths) == 0 {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return errors.New("name an access log, such as: sluice replay /var/log/nginx/access.log")
		}
		paths = []string{"-"}
	}
	for _, path := range paths {
		if err := l.add(path); err != nil {
			return err
		}
	}
	return nil
}

func (l *logFiles) add(path string) (err error) {
	file := os.Stdin
	if path == "-" {
		path = "stdin"
	} else if file, err = os.Open(path); err != nil {
		return err
	}
	l.files = append(l.files, file)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("%s is a directory: name the log files in it", path)
	}
	if i := slices.IndexFunc(l.infos, func(other os.FileInfo) bool { return os.SameFile(info, other) }); i >= 0 {
		return fmt.Errorf("%s and %s are the same file: name it once, or its requests count twice", l.logs[i].Name, path)
	}
	l.logs, l.infos = append(l.logs, accesslog.Log{Name: path, Reader: file, Layout: l.layout}), append(l.infos, info)
	return nil
}

// size returns the bytes in all the files, or 0 when a pipe hides that.
func (l *logFiles) size() (size int64) {
	for _, info := range l.infos {
		if !info.Mode().IsRegular() {
			return 0
		}
		size += info.Size()
	}
	return size
}

func (l *logFiles) close() {
	for _, file := range l.files {
		file.Close()
	}
}
