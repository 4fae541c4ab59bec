package logformat

import (
	"strings"

	"sluice/proxy/identity"
)

// setClient reads an address, or a list of them as in X-Forwarded-For. Only the
// last entry of a list must be an address, since a client can write the others.
func (r *Request) setClient(text string) error {
	comma := strings.LastIndexByte(text, ',')
	forwarded, last := text[:max(0, comma)], strings.TrimSpace(text[comma+1:])
	for entry := range strings.SplitSeq(text, ",") {
		if strings.ContainsAny(strings.TrimSpace(entry), " \t") {
			return errClient // the text holds some other field too
		}
	}
	addr, ok := identity.ParseAddr(last)
	if !ok {
		return errClient
	}
	r.Addr, r.Forwarded = addr, forwarded
	return nil
}

// setClientAndPort reads ADDRESS:PORT, in which an IPv6 address need not have brackets.
func (r *Request) setClientAndPort(text string) error {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || !isNumber(text[colon+1:]) {
		return errClient
	}
	return r.setClient(text[:colon])
}

// setCommonClient reads the fields before the time of a Common line:
//
//	[VHOST] CLIENT IDENT USER
func (r *Request) setCommonClient(fields string) error {
	if r.setClientIdentUser(fields) {
		return nil
	}
	host, rest := cutField(fields)
	if !madeOf(host, "-_.:*[]~") || !r.setClientIdentUser(rest) {
		return errClient
	}
	r.Host = unlessDash(host)
	return nil
}

// setClientIdentUser reports whether the fields can only be CLIENT IDENT USER.
// The ident is nearly always "-". The user is the client's own text, and may have spaces.
func (r *Request) setClientIdentUser(fields string) bool {
	client, rest := cutList(fields)
	ident, user := cutField(rest)
	user = strings.TrimRight(user, " ")
	if user == "" || ident != "-" && (strings.Contains(user, " ") || isAddr(ident) || isAddr(user)) {
		return false
	}
	if r.setClient(client) == nil {
		return true
	}
	// Any word could be a host name, so the other fields must leave no doubt.
	if ident != "-" || !isHostName(client) {
		return false
	}
	for word := range strings.FieldsSeq(unlessDash(user)) {
		if word == "-" || isAddr(strings.TrimSuffix(word, ",")) {
			return false
		}
	}
	r.Name = client
	return true
}

// cutList is cutField for a field that may be a list, with a space after each comma.
func cutList(text string) (list, rest string) {
	field, rest := cutField(text)
	for strings.HasSuffix(field, ",") && rest != "" {
		field, rest = cutField(rest)
	}
	return strings.TrimSpace(text[:len(text)-len(rest)]), rest
}

func isAddr(text string) bool {
	_, ok := identity.ParseAddr(text)
	return ok
}

// isHostName tells a name, which Apache's HostnameLookups logs, from a mangled address.
func isHostName(text string) bool {
	dot := strings.LastIndexByte(text, '.')
	if dot < 0 {
		return madeOf(text, "-_") && strings.Trim(text, "-_0123456789") != ""
	}
	return madeOf(text, "-_.") && dot+1 < len(text) && isLetter(text[dot+1])
}
