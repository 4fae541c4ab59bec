package synced

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/redis/go-redis/v9"

	"sluice/internal/redisconn"
)

// The key's value is the version, which is a hash of the text, and then the text.
const versionSize = 16

var replaceScript = redis.NewScript(fmt.Sprintf(`
if redis.call('GETRANGE', KEYS[1], 0, %d) == ARGV[1] then
  redis.call('SET', KEYS[1], ARGV[2])
end
return 0`, versionSize-1))

// A redisKey uses only commands that the limiter's ACL allows. Each names one key,
// so that a cluster or a proxy can route it.
type redisKey struct {
	conn *redisconn.Conn
	key  string
}

// InRedis is the Store at the key of that name, after the prefix.
func InRedis(conn *redisconn.Conn, name string) Store { return redisKey{conn, conn.Prefix() + name} }

func (r redisKey) String() string { return "the Redis key " + r.key }
func (redisKey) Shared() bool     { return true }

func (r redisKey) Version(ctx context.Context) (version string, err error) {
	err = r.conn.Do(ctx, func(client *redisconn.Client) (err error) {
		version, err = client.GetRange(ctx, r.key, 0, versionSize-1).Result()
		return err
	})
	return version, err
}

func (r redisKey) Read(ctx context.Context) (text []byte, version string, err error) {
	var value string
	err = r.conn.Do(ctx, func(client *redisconn.Client) (err error) {
		value, err = client.GetRange(ctx, r.key, 0, -1).Result()
		return err
	})
	split := min(len(value), versionSize)
	return []byte(value[split:]), value[:split], err
}

func (r redisKey) Replace(ctx context.Context, version string, text []byte) error {
	sum := sha256.Sum256(text)
	return r.conn.Do(ctx, func(client *redisconn.Client) error {
		return replaceScript.Run(ctx, client, []string{r.key}, version, fmt.Sprintf("%x%s", sum[:versionSize/2], text)).Err()
	})
}
