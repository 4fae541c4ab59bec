package redis

import (
	"context"
	"iter"

	"github.com/redis/go-redis/v9"

	"sluice/limit/internal/embedded/keyspace"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// importsAtOnce keeps a trip short enough that no decision times out behind it.
const importsAtOnce = 64

var importScript = redis.NewScript(scripts.Import())

// Import adds a state file's records to Redis, and returns the units that this added. To
// import a record again adds nothing, so after an error it is safe to start over.
func (s *Store) Import(ctx context.Context, records iter.Seq[keyspace.Record]) (units int64, err error) {
	var some []keyspace.Record
	send := func() {
		for _, run := range []scriptCall{importScript.EvalSha, importScript.Eval} {
			var added int64
			added, err = s.importSome(ctx, run, some)
			if units += added; !redis.HasErrorPrefix(err, "NOSCRIPT") {
				break
			}
		}
		some = some[:0]
	}
	for r := range records {
		if some = append(some, r); len(some) == importsAtOnce {
			if send(); err != nil {
				return units, err
			}
		}
	}
	send()
	return units, err
}

type scriptCall func(ctx context.Context, c redis.Scripter, keys []string, args ...any) *redis.Cmd

func (s *Store) importSome(ctx context.Context, run scriptCall, records []keyspace.Record) (units int64, err error) {
	client, err := s.conn.Client(ctx)
	if err != nil {
		return 0, err
	}
	pipeline, commands := client.Pipeline(), make([]*redis.Cmd, len(records))
	for i, r := range records {
		kind, keys := script.ImportKeys(s.conn.Prefix(), r.Name)
		commands[i] = run(ctx, pipeline, keys, kind, r.Value, r.Expires/1e6)
	}
	_, err = pipeline.Exec(ctx)
	for _, command := range commands {
		added, _ := command.Int64()
		units += added
	}
	return units, err
}
