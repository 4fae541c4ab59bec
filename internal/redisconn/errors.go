package redisconn

import (
	"strings"

	"go.uber.org/zap"
)

// SafeText is an error's text without the arguments that Redis quotes when it does
// not know a command, since those of AUTH are a password.
func SafeText(err error) string {
	text, _, _ := strings.Cut(err.Error(), ", with args beginning with")
	return text
}

// ErrorField is SafeText as a log field.
func ErrorField(err error) zap.Field { return zap.String("error", SafeText(err)) }

// FixFor says what an operator must do about an error that will not pass by itself, or is empty.
func FixFor(err error) string {
	switch text := err.Error(); {
	case ContainsAny(text, "WRONGPASS", "NOAUTH", "failed to authenticate"):
		return "check the user and password in redis.url"
	case ContainsAny(text, "NOPERM", "ACL failure", "The user executing the script"):
		return "give the Redis user the ACL in docs/fleet.md"
	case ContainsAny(text, "x509: "):
		return "check redis.ca_file, and that the certificate names the host in redis.url"
	case ContainsAny(text, "OOM "):
		return "raise Redis's maxmemory"
	case ContainsAny(text, "CROSSSLOT", "cluster support disabled", "unknown command"):
		return "check that redis.mode is how this Redis is deployed"
	}
	return ""
}

// ContainsAny reports whether an error's text holds one of the parts.
func ContainsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
