package certs

import (
	"crypto/tls"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/server/certs/certstest"
)

func TestCertificateIsChosenByName(t *testing.T) {
	certs := []tls.Certificate{
		0: certstest.New(time.Hour, "first.example"),
		1: certstest.New(time.Hour, "*.site.example"),
		2: certstest.New(time.Hour, "site.example", "WWW.site.example"),
		3: certstest.New(-time.Hour, "renewed.example", "lapsed.example", "old.site.example"),
		4: certstest.New(time.Hour, "renewed.example"),
	}
	store := NewStore(Addresses{}, zap.NewNop())
	store.Update(&Config{Certificates: certs})
	for name, want := range map[string]int{
		"": 0, "unknown.example": 0, "a.b.site.example": 0, "api.site.example": 1, "site.example": 2,
		"www.Site.example": 2, "renewed.example": 4, "lapsed.example": 3, "old.site.example": 1,
	} {
		got, err := store.GetCertificate(&tls.ClientHelloInfo{ServerName: name, SupportedVersions: []uint16{tls.VersionTLS13}})
		if err != nil || got != &certs[want] {
			t.Errorf("%q: got %v, %v; want certificate %d", name, got.Leaf.DNSNames, err, want)
		}
	}
	if want := (Status{"renewed.example", certs[3].Leaf.NotAfter}); !slices.Contains(store.Statuses(), want) {
		t.Errorf("%v lacks %v", store.Statuses(), want)
	}
}

func TestPublicCAIsNotAskedForPrivateNames(t *testing.T) {
	for host, public := range map[string]bool{"example.com": true, "localhost": false, "app.internal": false} {
		if CanOrder(DefaultDirectory, host) != public || !CanOrder("https://ca.internal/directory", host) {
			t.Errorf("wrong answer for %s", host)
		}
	}
	if CanOrder("https://ca.internal/directory", "192.0.2.1") {
		t.Error("an address can be ordered")
	}
}
