package redisconn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"
)

// headStart is how long a server has to answer before the next is asked too.
const headStart = 100 * time.Millisecond

// firstAnswer asks servers in random order until one answers, and then ends the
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
	order := rand.Perm(len(addresses))
	for awaited := len(order); awaited > 0; {
		if len(order) > 0 {
			address := addresses[order[0]]
			order = order[1:]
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
