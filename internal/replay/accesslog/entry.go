package accesslog

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/cespare/xxhash/v2"

	"sluice/internal/replay/logformat"
)

// An Entry is one request. If it has a Name, its Addr is made up from that. Its
// strings share the memory of a whole second of the log, so clone those that are kept.
type Entry struct {
	logformat.Request
	log int // index of the log that it came from
}

// packed holds requests as varints and counted bytes. Minutes of a busy log
// wait to be put in order, and this way they take little room and hold no
// pointers for the collector to follow.
type packed []byte

// A packer writes packed requests. A text that is there already, as a User-Agent
// often is, is written as its distance from the end.
type packer struct {
	// lastAt says, by a text's hash, where such a text was last written. It is
	// only a hint: the place may be in another second's requests, so it is checked.
	lastAt [1 << 12]int
}

// minRepeated is the length from which a text is worth looking for.
const minRepeated = 8

// add appends a request, of whose time only the fraction of a second is stored.
func (w *packer) add(p packed, r *logformat.Request, log int) packed {
	for _, n := range [...]int64{r.At % 1e6, int64(log), int64(r.Status), r.Bytes, int64(r.Duration), int64(r.Flags), int64(len(r.Headers))} {
		p = binary.AppendVarint(p, n)
	}
	for _, text := range [...]string{string(r.Addr.AsSlice()), r.Name, r.Forwarded, r.Host, r.Method, r.Target, r.KeyID, r.Units} {
		p = w.addText(p, text)
	}
	for _, h := range r.Headers {
		p = w.addText(w.addText(p, h.Name), h.Value)
	}
	return p
}

// addText writes the length and the text, or the negative length and the distance back to it.
func (w *packer) addText(p packed, text string) packed {
	if len(text) < minRepeated {
		return append(binary.AppendVarint(p, int64(len(text))), text...)
	}
	at := &w.lastAt[xxhash.Sum64String(text)%uint64(len(w.lastAt))]
	if end := *at + len(text); end <= len(p) && string(p[*at:end]) == text {
		p = binary.AppendVarint(p, -int64(len(text)))
		return binary.AppendVarint(p, int64(len(p)-*at))
	}
	p = binary.AppendVarint(p, int64(len(text)))
	*at = len(p)
	return append(p, text...)
}

// unpack appends the requests to entries, as being of the given Unix second.
func (p packed) unpack(entries []Entry, second int64) []Entry {
	u := unpacker{data: p, text: string(p)}
	var headers []logformat.Header // shared by the entries, to save allocations
	for u.at < len(p) {
		var e Entry
		e.At, e.log, e.Status = second*1e6+u.number(), int(u.number()), int(u.number())
		e.Bytes, e.Duration, e.Flags = u.number(), time.Duration(u.number()), logformat.Flags(u.number())
		count := int(u.number())
		e.Addr, _ = netip.AddrFromSlice([]byte(u.string()))
		for _, text := range [...]*string{&e.Name, &e.Forwarded, &e.Host, &e.Method, &e.Target, &e.KeyID, &e.Units} {
			*text = u.string()
		}
		if cap(headers)-len(headers) < count {
			headers = make([]logformat.Header, 0, max(count, min(len(p)/32, 1024)))
		}
		for range count {
			headers = append(headers, logformat.Header{Name: u.string(), Value: u.string()})
		}
		e.Headers = headers[len(headers)-count:]
		if e.Name != "" {
			e.Addr = placeholderAddr(e.Name)
		}
		entries = append(entries, e)
	}
	return entries
}

// An unpacker reads what a packer wrote.
type unpacker struct {
	data packed
	text string // a copy of data
	at   int
}

func (u *unpacker) number() int64 {
	n, size := binary.Varint(u.data[u.at:])
	u.at += size
	return n
}

func (u *unpacker) string() string {
	length := int(u.number())
	start := u.at
	if length < 0 {
		start -= int(u.number())
		return u.text[start : start-length]
	}
	u.at += length
	return u.text[start:u.at]
}

// placeholderAddr makes up an address, in the unassigned 100::/8, for a client that
// the log knows only by its host name.
func placeholderAddr(name string) netip.Addr {
	addr := [16]byte{1}
	binary.BigEndian.PutUint64(addr[1:], xxhash.Sum64String(name))
	return netip.AddrFrom16(addr)
}
