package token

// A Result says what a token was found to be.
type Result uint8

// The results. They run from 0 to Results-1, so they can index an array.
const (
	None Result = iota // the text is not a token
	Valid
	Malformed
	Expired
	NotYetValid
	MissingClaim
	WrongIssuer
	WrongAudience
	BadID
	UnknownKey
	BadSignature
	ProviderDown
	Throttled
	NewerThanKeys

	Results = iota
)

var resultWords = [Results]struct{ name, description string }{
	Valid:         {"valid", "valid"},
	Malformed:     {"malformed", "malformed, too long, or not signed with a public-key algorithm"},
	Expired:       {"expired", "expired"},
	NotYetValid:   {"not_yet_valid", "not valid yet"},
	MissingClaim:  {"missing_claim", "lacks exp, iss or aud"},
	WrongIssuer:   {"wrong_issuer", "from another issuer"},
	WrongAudience: {"wrong_audience", "for another audience"},
	BadID:         {"bad_id", "its id_claim is missing, or cannot be a customer's id"},
	UnknownKey:    {"unknown_key", "no key in jwks fits its kid and alg"},
	BadSignature:  {"bad_signature", "its signature is wrong"},
	ProviderDown:  {"provider_down", "not checked, since its key could not be fetched"},
	Throttled:     {"throttled", "not checked, since its address has sent too many forged tokens"},
	NewerThanKeys: {"newer_than_keys", "not checked, since its key may be newer than the last fetch"},
}

// String returns the name used in logs and metric labels. It is "" for None.
func (r Result) String() string { return resultWords[r].name }

// Describe says it in plain words.
func (r Result) Describe() string { return resultWords[r].description }

// Undecided reports whether the token was not checked, and so may well be valid.
func (r Result) Undecided() bool { return r == ProviderDown || r == Throttled || r == NewerThanKeys }
