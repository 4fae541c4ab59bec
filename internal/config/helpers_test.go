package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"path/filepath"
	"testing"

	"sluice/test/testkit"
)

const oneRoute = "routes: [{backend: demo}]\n"

// site writes a config into a new folder, with the files that configs usually
// name, and returns its path.
func site(t testing.TB, config string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	cert, key := certificate(t, 1)
	for name, text := range map[string]string{"config.yaml": config, "keys.yaml": "keys: []\n", "cert.pem": cert, "ca.pem": cert, "key.pem": key} {
		testkit.Write(t, testkit.Beside(path, name), text)
	}
	return path
}

func load(t testing.TB, path string) *Config {
	t.Helper()
	c, err := Load(path, Overrides{})
	testkit.Must(t, err)
	return c
}

func certificate(t testing.TB, serial int64) (cert, key string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testkit.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	testkit.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}
