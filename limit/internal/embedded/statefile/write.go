package statefile

import (
	"bufio"
	"hash/crc32"
	"io"
	"iter"

	"sluice/limit/internal/embedded/keyspace"
)

// Append saves all of the records or none.
func (f *File) Append(records iter.Seq[keyspace.Record]) error {
	longer, err := f.write(f.saved, records)
	if err != nil {
		return err
	}
	return f.commit(longer)
}

// Rewrite replaces the file's records. It works within the file, so that links, mounts, the
// lock and a folder that is not writable do not matter. It commits the new records behind
// the old ones, and then once more at the front, if they fit there.
func (f *File) Rewrite(records iter.Seq[keyspace.Record]) error {
	behind, err := f.write(extent{start: f.saved.end, end: f.saved.end}, records)
	if err == nil {
		err = f.commit(behind)
	}
	if err != nil {
		return err
	}
	f.rewritten, f.outdated = behind.size(), false
	if front := (extent{headerSize, headerSize + behind.size(), behind.checksum}); front.end <= behind.start {
		if _, err := io.Copy(io.NewOffsetWriter(f.file, front.start), f.section(behind)); err != nil {
			return err
		}
		if err := f.commit(front); err != nil {
			return err
		}
	}
	return f.file.Truncate(f.saved.end)
}

// write puts records after an extent, and returns it with them.
func (f *File) write(e extent, records iter.Seq[keyspace.Record]) (extent, error) {
	out := bufio.NewWriterSize(io.NewOffsetWriter(f.file, e.end), bufferSize)
	var b []byte
	for r := range records {
		b = appendRecord(b[:0], r)
		if _, err := out.Write(b); err != nil {
			return e, err
		}
		e.end, e.checksum = e.end+int64(len(b)), crc32.Update(e.checksum, crc32.IEEETable, b)
	}
	return e, out.Flush()
}

// commit points the header at records that have been written.
func (f *File) commit(e extent) error {
	if err := f.file.Sync(); err != nil {
		return err
	}
	if _, err := f.file.WriteAt(e.header(), 0); err != nil {
		return err
	}
	f.saved = e
	return f.file.Sync()
}
