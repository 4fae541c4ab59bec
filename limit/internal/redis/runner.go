package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"

	"sluice/internal/redisconn"
	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// scriptRunner runs the script in Redis.
type scriptRunner struct {
	store  *Store
	source string
	sha    string
}

func newScriptRunner(store *Store, source string) *scriptRunner {
	source = cmp.Or(source, scripts.Source())
	return &scriptRunner{store, source, redis.NewScript(source).Hash()}
}

// sentOnce is a command that go-redis does not repeat, though it follows redirects.
type sentOnce struct{ *redis.StringCmd }

func (sentOnce) NoRetry() bool { return true }

// Run sends the calls in one trip. It repeats only those that met NOSCRIPT, with the source.
func (r *scriptRunner) Run(ctx context.Context, calls []*script.Call) {
	for withSource := false; len(calls) > 0; withSource = true {
		r.send(ctx, calls, withSource)
		var again []*script.Call
		for _, c := range calls {
			switch {
			case c.Err == nil:
			case redis.HasErrorPrefix(c.Err, "NOSCRIPT"):
				again = append(again, c)
			default:
				c.Err = r.classify(c.Err)
			}
		}
		calls = again
	}
}

// send leaves a reply or an error in each call.
func (r *scriptRunner) send(ctx context.Context, calls []*script.Call, withSource bool) {
	client := r.store.conn.Decisions()
	if c := calls[0]; len(calls) == 1 {
		command := r.command(ctx, c, withSource)
		c.Err = client.Process(ctx, command)
		c.Reply = command.Val()
		return
	}
	pipeline := client.Pipeline()
	commands := make([]sentOnce, len(calls))
	for i, c := range calls {
		commands[i] = r.command(ctx, c, withSource && i == 0)
		_ = pipeline.Process(ctx, commands[i])
	}
	_, err := pipeline.Exec(ctx)
	for i, c := range calls {
		if c.Reply, c.Err = commands[i].Result(); c.Reply == "" && c.Err == nil {
			c.Err = err // a failed sign-in is not put in the commands
		}
	}
}

// command passes strings by pointer, which saves an allocation for each.
func (r *scriptRunner) command(ctx context.Context, c *script.Call, withSource bool) sentOnce {
	args := append(make([]any, 0, len(c.Keys)+4), "evalsha", &r.sha, len(c.Keys))
	if withSource {
		args[0], args[1] = "eval", &r.source
	}
	for i := range c.Keys {
		args = append(args, &c.Keys[i])
	}
	args[3] = c.Keys[0] // go-redis routes by a plain string
	command := redis.NewStringCmd(ctx, append(args, c.Arg)...)
	command.SetFirstKeyPos(3)
	return sentOnce{command}
}

// classify works out what an error says about the call and about the server.
func (r *scriptRunner) classify(err error) error {
	if redisconn.OutOfDescriptors(err) {
		return batch.CallError{Err: fmt.Errorf("%w: %w", batch.ErrOverloaded, err), NotRun: true, OnlyThisCall: true}
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		return batch.CallError{Err: err, NotRun: dial.Op == "dial"}
	}
	if !errors.As(err, new(redis.Error)) {
		return err
	}
	if r.store.options.Mode == redisconn.Cluster && slotMoving(err) {
		return batch.CallError{Err: err, NotRun: true, OnlyThisCall: true}
	}
	text := redisconn.SafeText(err)
	// A key that holds another program's value, or that a migration took from under
	// the script. The probe would pass, so to call this an outage would only flap.
	if redisconn.ContainsAny(text, "WRONGTYPE", "ERR user_script:", "Script attempted to access") {
		r.store.sampledLog.Warn("redis failed a call, whose requests meet on_failure", redisconn.ErrorField(err))
		return batch.CallError{Err: err, OnlyThisCall: true}
	}
	// Redis refuses a script's writes for these reasons at the first one or not at all.
	NotRun := redisconn.ContainsAny(text, "OOM ", "READONLY ", "LOADING ", "CLUSTERDOWN ", "MASTERDOWN ", "MISCONF ",
		"NOREPLICAS ", "BUSY ", "NOAUTH ", "WRONGPASS ", "NOPERM ")
	return batch.CallError{Err: errors.New(text), NotRun: NotRun}
}
