package statefile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"sluice/limit/internal/embedded/keyspace"
)

const (
	magic            = "sluice state 2\n\x00"
	headerSize       = 16 + 8 + 8 + 4
	recordHeaderSize = 1 + 1 + 4 + 8
	bufferSize       = 256 << 10
)

var (
	le = binary.LittleEndian

	errNoMagic  = errors.New("it does not start as a state file does")
	errCutShort = errors.New("it is cut short")
	errChecksum = errors.New("it fails its checksum")
)

// An extent says where the records are.
type extent struct {
	start, end int64
	checksum   uint32
}

func (e extent) size() int64 { return e.end - e.start }

func (e extent) header() []byte {
	return le.AppendUint32(le.AppendUint64(le.AppendUint64([]byte(magic), uint64(e.start)), uint64(e.end)), e.checksum)
}

func readHeader(file io.ReaderAt) (extent, error) {
	var b [headerSize]byte
	if _, err := file.ReadAt(b[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return extent{}, err
	}
	if string(b[:len(magic)]) != magic {
		return extent{}, errNoMagic
	}
	return extent{int64(le.Uint64(b[16:])), int64(le.Uint64(b[24:])), le.Uint32(b[32:])}, nil
}

func appendRecord(b []byte, r keyspace.Record) []byte {
	b = le.AppendUint32(append(b, byte(len(r.Name)), r.Rank), uint32(len(r.Value)))
	return append(append(le.AppendUint64(b, uint64(r.Expires)), r.Name...), r.Value...)
}

// read checks the whole file, and hands its records to load.
func (f *File) read(load func(keyspace.Record)) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return f.commit(extent{start: headerSize, end: headerSize})
	}
	f.saved, err = readHeader(f.file)
	switch {
	case errors.Is(err, errNoMagic):
		f.saved, f.outdated = extent{start: headerSize, end: info.Size()}, true // a rewrite must leave this whole until it commits
		return readFormat1(f.file, info.Size(), load)
	case err != nil:
		return err
	case f.saved.start < headerSize || f.saved.end < f.saved.start || f.saved.end > info.Size():
		return errCutShort
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, f.section(f.saved)); err != nil {
		return err
	}
	if sum.Sum32() != f.saved.checksum {
		return errChecksum
	}
	return readRecords(bufio.NewReaderSize(f.section(f.saved), bufferSize), f.saved.size(), load)
}

func (f *File) section(e extent) io.Reader { return io.NewSectionReader(f.file, e.start, e.size()) }

func readRecords(in io.Reader, size int64, load func(keyspace.Record)) error {
	head := make([]byte, recordHeaderSize)
	for size > 0 {
		if _, err := io.ReadFull(in, head); err != nil {
			return err
		}
		nameSize, valueSize := int64(head[0]), int64(le.Uint32(head[2:]))
		if size -= recordHeaderSize + nameSize + valueSize; size < 0 || nameSize < 2 || nameSize > keyspace.MaxName {
			return errors.New("a record has an impossible length")
		}
		text := make([]byte, nameSize+valueSize)
		if _, err := io.ReadFull(in, text); err != nil {
			return err
		}
		load(keyspace.Record{Name: string(text[:nameSize]), Value: string(text[nameSize:]), Expires: int64(le.Uint64(head[6:])), Rank: head[1]})
	}
	return nil
}
