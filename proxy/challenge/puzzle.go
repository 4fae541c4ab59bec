package challenge

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"net/netip"
	"time"
)

// The offsets of a puzzle's fields. Numbers are big-endian.
const (
	madeAt         = 0  // Unix seconds
	bitsAt         = 4  // Config.Bits
	prefixLengthAt = 5  // of the network
	addressAt      = 6  // of the network, in its 16-byte form
	idAt           = 22 // random
	signatureAt    = 30
	signatureSize  = 16
	puzzleSize     = signatureAt + signatureSize
)

// A puzzle has four parts, each with a quarter of the work. The time for a single search varies so
// much that one visitor in a hundred would wait 4.6 times the mean. With four it is 2.5 times.
const (
	partBits   = 2
	parts      = 1 << partBits
	answerSize = 4
)

// puzzle is what a visitor must solve. Pages and cookies hold it in hexadecimal.
type puzzle [puzzleSize]byte

func (i *Issuer) newPuzzle(network netip.Prefix, now time.Time) puzzle {
	var p puzzle
	binary.BigEndian.PutUint32(p[madeAt:], uint32(now.Unix()))
	p[bitsAt] = byte(i.bits)
	p[prefixLengthAt] = byte(network.Bits())
	address := network.Masked().Addr().As16()
	copy(p[addressAt:], address[:])
	binary.BigEndian.PutUint64(p[idAt:], rand.Uint64())
	signature := i.signers[0].signature(&p)
	copy(p[signatureAt:], signature[:])
	return p
}

func (p *puzzle) made() int64 { return int64(binary.BigEndian.Uint32(p[madeAt:])) }
func (p *puzzle) bits() int   { return int(p[bitsAt]) }
func (p *puzzle) id() []byte  { return p[idAt:signatureAt] }

// network is the zero Prefix if the puzzle was made for one.
func (p *puzzle) network() netip.Prefix {
	address := netip.AddrFrom16([16]byte(p[addressAt:])).Unmap()
	return netip.PrefixFrom(address, int(p[prefixLengthAt])).Masked()
}

// accepts reports whether the SHA-256 of the signature, the part's number and the answer starts with
// enough zero bits. The signature stands for the whole puzzle, and nobody can know it in advance.
func (p *puzzle) accepts(part int, answer uint32) bool {
	var message [signatureSize + 4 + answerSize]byte
	copy(message[:], p[signatureAt:])
	binary.BigEndian.PutUint32(message[signatureSize:], uint32(part))
	binary.BigEndian.PutUint32(message[signatureSize+4:], answer)
	sum := sha256.Sum256(message[:])
	return bits.LeadingZeros32(binary.BigEndian.Uint32(sum[:])) >= p.bits()-partBits
}
