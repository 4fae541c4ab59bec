package backend

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"strings"
)

// Fingerprint is the SHA-256 of a certificate, in upper-case hex with colons, as openssl prints it.
type Fingerprint string

// FingerprintOf returns the Fingerprint that a SHA-256 sum is written as.
func FingerprintOf(sum [sha256.Size]byte) Fingerprint {
	return Fingerprint(strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":"))
}

// pin makes cfg accept this certificate and no other, whatever its issuer, names and dates.
// The handshake still proves that the backend has the certificate's key.
func (want Fingerprint) pin(cfg *tls.Config) {
	cfg.InsecureSkipVerify = true
	cfg.VerifyConnection = func(state tls.ConnectionState) error { // it also runs for a resumed session
		if got := FingerprintOf(sha256.Sum256(state.PeerCertificates[0].Raw)); got != want {
			return fmt.Errorf("the certificate is not the one in tls.fingerprint: it has %s", got)
		}
		return nil
	}
}
