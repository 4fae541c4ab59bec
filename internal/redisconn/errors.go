package redisconn

import (
	"errors"
	"strings"

	"go.uber.org/zap"
)

// What the limiter's probe can find out about a proxy in front of Redis.
var (
	ErrRoutesByFirstKey = errors.New("this address is a proxy that sends a script to the shard of its first key")
	ErrIgnoresTags      = errors.New("the proxy puts keys with the same {tag} on different shards")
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
	case errors.Is(err, ErrRoutesByFirstKey):
		return "set redis.mode to proxy"
	case errors.Is(err, ErrIgnoresTags):
		return "turn on the proxy's hash tags (in Envoy, enable_hashtagging)"
	case ContainsAny(text, "CROSSSLOT", "same slot"):
		return "check that redis.mode is cluster for a Redis Cluster, or proxy for one address in front of shards"
	case ContainsAny(text, "cluster support disabled", "unknown command", "unsupported command"):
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
