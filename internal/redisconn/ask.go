package redisconn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// headStart is how long a server has to answer before the next is asked too.
const headStart = 100 * time.Millisecond

// shuffled returns a copy in random order, which spreads a fleet's questions over the servers.
func shuffled(addresses []string) []string {
	addresses = slices.Clone(addresses)
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	return addresses
}

// firstAnswer asks servers in turn until one answers, and then ends the
// context that it gave them. A hung one costs only its head start.
func firstAnswer[T any](ctx context.Context, addresses []string, ask func(context.Context, string) (T, error)) (none T, failure error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		value   T
		err     error
		address string
	}
	answers := make(chan answer, len(addresses))
	for awaited := len(addresses); awaited > 0; {
		if len(addresses) > 0 {
			address := addresses[0]
			addresses = addresses[1:]
			go func() {
				value, err := ask(ctx, address)
				answers <- answer{value, err, address}
			}()
		}
		select {
		case a := <-answers:
			if awaited--; a.err == nil {
				return a.value, nil
			}
			if failure == nil || errors.As(a.err, new(redis.Error)) { // a refusal says more than silence
				failure = fmt.Errorf("%s: %w", a.address, a.err)
			}
		case <-time.After(headStart):
		}
	}
	return none, failure
}
