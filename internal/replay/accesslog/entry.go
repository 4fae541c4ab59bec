package accesslog

import (
	"encoding/binary"
	"net/netip"

	"github.com/cespare/xxhash/v2"
)

// An Entry is one request. Its strings share the memory of a whole second of
// the log, so clone those that are kept.
type Entry struct {
	At     int64 // Unix microseconds
	Status int
	Addr   netip.Addr // made up from Name, if that is set
	Name   string     // the host name that the log gives in place of an address
	Host   string
	Method string // empty when the client sent something that is not an HTTP request
	Target string
	KeyID  string
	Masked bool // Target has hashes in place of secret query values

	log int // index of the log that it came from
}

// packed holds requests as varints and counted bytes. Minutes of a busy log
// wait to be put in order, and this way they take little room and hold no
// pointers for the collector to follow.
type packed []byte

// add appends a request whose time is offset microseconds into its second.
func (p packed) add(l *line, log int, offset int64) packed {
	var masked uint64
	if l.masked {
		masked = 1
	}
	for _, n := range [...]uint64{uint64(offset), uint64(log), uint64(l.status), masked} {
		p = binary.AppendUvarint(p, n)
	}
	for _, field := range [...][]byte{l.addr.AsSlice(), l.name, l.host, l.method, l.target, l.keyID} {
		p = append(binary.AppendUvarint(p, uint64(len(field))), field...)
	}
	return p
}

// unpack appends the requests to entries, as being of the given Unix second.
func (p packed) unpack(entries []Entry, second int64) []Entry {
	text, i := string(p), 0
	number := func() int {
		n, size := binary.Uvarint(p[i:])
		i += size
		return int(n)
	}
	field := func() string {
		n := number()
		i += n
		return text[i-n : i]
	}
	for i < len(p) {
		e := Entry{At: second*1e6 + int64(number()), log: number(), Status: number(), Masked: number() == 1}
		e.Addr, _ = netip.AddrFromSlice([]byte(field()))
		e.Name, e.Host, e.Method, e.Target, e.KeyID = field(), field(), field(), field(), field()
		if e.Name != "" {
			e.Addr = placeholderAddr(e.Name)
		}
		entries = append(entries, e)
	}
	return entries
}

// placeholderAddr makes up an address, in the unassigned 100::/8, for a client that
// the log knows only by its host name.
func placeholderAddr(name string) netip.Addr {
	addr := [16]byte{1}
	binary.BigEndian.PutUint64(addr[1:], xxhash.Sum64String(name))
	return netip.AddrFrom16(addr)
}
