package statefile

import (
	"errors"
	"hash/crc32"
	"hash/fnv"
	"io"
	"slices"

	"sluice/limit/internal/embedded/keyspace"
)

// Format 1 is a bbolt database with one bucket. A value is a CRC-32 of the key and the rest,
// the expiry (8 bytes), the rank (1) and the key's own value. It is read here without bbolt,
// which trusts a page's counts: a flipped bit would hide records, or take gigabytes.
const (
	format1Bucket = "quotas.1"

	boltMagic      = "\xed\xda\x0c\xed\x02\x00\x00\x00" // with the version
	pageHeaderSize = 16                                 // id (8), kind (2), elements (2), further pages (4)
	elementSize    = 16
	branchPage     = 0x01
	leafPage       = 0x02
	freelistPage   = 0x10
	maxPageRun     = 16 << 20 // bytes; the freelist of a file of 8 GB
	maxDepth       = 16
)

var errBadPage = errors.New("a page is not as it was written")

// A boltFile reads a database's pages. Each must be used, or be free, exactly once.
type boltFile struct {
	file     io.ReaderAt
	pageSize uint64
	seen     []bool // by page
}

func readFormat1(file io.ReaderAt, size int64, load func(keyspace.Record)) error {
	meta, err := newestMeta(file)
	if err != nil {
		return err
	}
	pageSize, root, freelist, pages := uint64(le.Uint32(meta[8:])), le.Uint64(meta[16:]), le.Uint64(meta[32:]), le.Uint64(meta[40:])
	if pageSize < 512 || pages < 2 || pages > uint64(size)/pageSize {
		return errCutShort
	}
	b := &boltFile{file, pageSize, make([]bool, pages)}
	b.seen[0], b.seen[1] = true, true
	if err := b.readFreelist(freelist); err != nil {
		return err
	}
	err = b.walk(root, 0, func(name, bucket []byte) error {
		if string(name) != format1Bucket || len(bucket) < 16 {
			return errors.New("its format is unknown")
		}
		visit := func(k, v []byte) error { return loadFormat1(k, v, load) }
		if root := le.Uint64(bucket); root != 0 {
			return b.walk(root, 0, visit)
		}
		return b.visitPage(bucket[16:], 0, visit) // a small bucket holds its page
	})
	if err == nil && slices.Contains(b.seen, false) {
		return errBadPage
	}
	return err
}

func loadFormat1(k, v []byte, load func(keyspace.Record)) error {
	if len(k) > keyspace.MaxName || len(v) <= 13 || le.Uint32(v) != crc32.Update(crc32.ChecksumIEEE(k), crc32.IEEETable, v[4:]) {
		return errChecksum
	}
	load(keyspace.Record{Name: string(k), Expires: int64(le.Uint64(v[4:])), Rank: v[12], Value: string(v[13:])})
	return nil
}

// newestMeta returns the later of the first two pages, without its page header.
func newestMeta(file io.ReaderAt) (newest []byte, err error) {
	for at := int64(0); ; at = int64(le.Uint32(newest[8:])) {
		meta := make([]byte, 64)
		_, _ = file.ReadAt(meta, at+pageHeaderSize) // a short read fails the checks
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:56])
		switch {
		case newest == nil && string(meta[:8]) != boltMagic:
			return nil, errNoMagic
		case sum.Sum64() != le.Uint64(meta[56:]):
			return nil, errChecksum
		case newest == nil:
			newest = meta
		case le.Uint64(meta[48:]) > le.Uint64(newest[48:]):
			return meta, nil
		default:
			return newest, nil
		}
	}
}

func (b *boltFile) claim(id uint64) error {
	if id >= uint64(len(b.seen)) || b.seen[id] {
		return errBadPage
	}
	b.seen[id] = true
	return nil
}

// readPage returns a page together with those that it runs on into.
func (b *boltFile) readPage(id uint64) ([]byte, error) {
	var page []byte
	for n, further := uint64(0), uint64(0); n <= further; n++ {
		if err := b.claim(id + n); err != nil {
			return nil, err
		}
		page = append(page, make([]byte, b.pageSize)...)
		if _, err := b.file.ReadAt(page[n*b.pageSize:], int64((id+n)*b.pageSize)); err != nil {
			return nil, err
		}
		if further = uint64(le.Uint32(page[12:])); le.Uint64(page) != id || further > maxPageRun/b.pageSize {
			return nil, errBadPage
		}
	}
	return page, nil
}

func (b *boltFile) readFreelist(id uint64) error {
	page, err := b.readPage(id)
	if err != nil {
		return err
	}
	count, ids := uint64(le.Uint16(page[10:])), page[pageHeaderSize:]
	if count == 0xffff {
		count, ids = le.Uint64(ids), ids[8:]
	}
	if le.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return errBadPage
	}
	for i := uint64(0); i < count && err == nil; i++ {
		err = b.claim(le.Uint64(ids[8*i:]))
	}
	return err
}

func (b *boltFile) walk(id uint64, depth int, visit func(k, v []byte) error) error {
	page, err := b.readPage(id)
	if err != nil {
		return err
	}
	if le.Uint16(page[10:]) == 0 && slices.ContainsFunc(page[pageHeaderSize:], func(c byte) bool { return c != 0 }) {
		return errBadPage // it has lost its count
	}
	return b.visitPage(page, depth, visit)
}

// visitPage visits the keys in or below a page. The elements' texts follow the last element
// without a gap, which shows a count that is wrong.
func (b *boltFile) visitPage(page []byte, depth int, visit func(k, v []byte) error) (err error) {
	if len(page) < pageHeaderSize || depth > maxDepth {
		return errBadPage
	}
	kind, count := le.Uint16(page[8:]), uint64(le.Uint16(page[10:]))
	text, size := pageHeaderSize+count*elementSize, uint64(len(page))
	if text > size || kind != leafPage && kind != branchPage || count == 0 && size != pageHeaderSize && size != b.pageSize {
		return errBadPage
	}
	for at := uint64(pageHeaderSize); at < pageHeaderSize+count*elementSize && err == nil; at += elementSize {
		field := func(i uint64) uint64 { return uint64(le.Uint32(page[at+4*i:])) }
		offset, keySize, valueSize := field(1), field(2), field(3)
		if kind == branchPage {
			offset, keySize, valueSize = field(0), field(1), 0
		}
		key, value := text, text+keySize
		if text = value + valueSize; at+offset != key || text > size {
			return errBadPage
		}
		if kind == branchPage {
			err = b.walk(le.Uint64(page[at+8:]), depth+1, visit)
		} else {
			err = visit(page[key:value], page[value:text])
		}
	}
	return err
}
