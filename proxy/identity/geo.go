package identity

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/oschwald/maxminddb-golang/v2"
)

// An ASN is the number of an autonomous system, or 0 if that is unknown.
type ASN uint32

// ParseASN reads "AS64500" or "64500".
func ParseASN(text string) (ASN, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(text), "AS"), 10, 32)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not the number of an autonomous system: write one such as 64500 or AS64500", text)
	}
	return ASN(n), nil
}

func (n ASN) String() string { return "AS" + strconv.FormatUint(uint64(n), 10) }

// ParseCountry reads a country's ISO 3166 code, and returns it in upper case.
func ParseCountry(text string) (string, error) {
	code := strings.ToUpper(text)
	switch {
	case code == "UK":
		return "", fmt.Errorf("%q is not an ISO code: write GB", text)
	case len(code) != 2 || strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "":
		return "", fmt.Errorf("%q is not a country's code: write its two letters, such as DE", text)
	}
	return code, nil
}

// Geo is databases in MaxMind's format. The first that knows an address answers.
// The zero value knows none.
type Geo struct{ asn, country []*maxminddb.Reader }

// Add takes in a database, whose bytes must not be changed afterwards.
func (g *Geo) Add(data []byte) error {
	db, err := maxminddb.OpenBytes(data)
	if err != nil {
		return errors.New("is not a database in MaxMind's format: name an unpacked .mmdb file")
	}
	// The metadata does not say which fields the records have, so look at some.
	const sample = 1000
	var hasASN, hasCountry bool
	seen := 0
	for record := range db.Networks() {
		hasASN, hasCountry = hasASN || asnIn(record) != 0, hasCountry || countryIn(record) != ""
		if seen++; seen == sample {
			break
		}
	}
	if hasASN {
		g.asn = append(g.asn, db)
	}
	if hasCountry {
		g.country = append(g.country, db)
	}
	if !hasASN && !hasCountry {
		return errors.New("gives neither autonomous systems nor countries: use an ASN, Country or City database")
	}
	return nil
}

// HasASN reports whether any database gives autonomous systems.
func (g *Geo) HasASN() bool { return len(g.asn) > 0 }

// HasCountry reports whether any database gives countries.
func (g *Geo) HasCountry() bool { return len(g.country) > 0 }

// asnIn reads the field of MaxMind and DB-IP, or else that of IPinfo.
func asnIn(record maxminddb.Result) ASN {
	var number uint32
	if record.DecodePath(&number, "autonomous_system_number") == nil && number != 0 {
		return ASN(number)
	}
	var text string
	if record.DecodePath(&text, "asn") != nil || text == "" {
		return 0
	}
	asn, _ := ParseASN(text) // an unreadable one is unknown
	return asn
}

// countryIn reads the field of MaxMind and DB-IP, or else that of IPinfo.
func countryIn(record maxminddb.Result) (code string) {
	if record.DecodePath(&code, "country", "iso_code") != nil || code == "" {
		_ = record.DecodePath(&code, "country_code") // a record without it leaves the code empty
	}
	return code
}

func lookUp[T comparable](databases []*maxminddb.Reader, addr netip.Addr, read func(maxminddb.Result) T) (found T) {
	var unknown T
	for i := 0; i < len(databases) && found == unknown; i++ {
		found = read(databases[i].Lookup(addr))
	}
	return found
}

// location keeps what has been looked up about one client.
type location struct {
	asn                          ASN
	country                      string
	asnLookedUp, countryLookedUp bool
}

// ASN returns the autonomous system of the client's address, or 0.
func (c *Client) ASN() ASN {
	if l := &c.location; !l.asnLookedUp && c.geo != nil {
		l.asn, l.asnLookedUp = lookUp(c.geo.asn, c.Addr, asnIn), true
	}
	return c.location.asn
}

// Country returns the code of the country of the client's address, or "".
func (c *Client) Country() string {
	if l := &c.location; !l.countryLookedUp && c.geo != nil {
		l.country, l.countryLookedUp = lookUp(c.geo.country, c.Addr, countryIn), true
	}
	return c.location.country
}
