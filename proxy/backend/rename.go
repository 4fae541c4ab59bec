package backend

import (
	"net/url"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// successions are the ways in which a backend of a new config can be one of the old, surest
// first. URLs count for more than the name, because that is where the running requests are.
var successions = []func(old, next *settings) bool{
	func(old, next *settings) bool { return old.Name == next.Name && shareURL(old, next) },
	func(old, next *settings) bool { return slices.EqualFunc(old.URLs, next.URLs, sameURL) },
	shareURL,
	func(old, next *settings) bool { return old.Name == next.Name },
}

func sameURL(a, b *url.URL) bool { return a.String() == b.String() }

func shareURL(old, next *settings) bool {
	return slices.ContainsFunc(old.URLs, func(u *url.URL) bool {
		return slices.ContainsFunc(next.URLs, func(other *url.URL) bool { return sameURL(u, other) })
	})
}

// matchPools returns the pool that each backend continues, or nil for a new one, and the pools that are left over.
func matchPools(old []*Pool, backends []*settings) (continued, dropped []*Pool) {
	continued, dropped = make([]*Pool, len(backends)), slices.Clone(old)
	for _, succeeds := range successions {
		for i, next := range backends {
			if continued[i] != nil {
				continue
			}
			if j := slices.IndexFunc(dropped, func(p *Pool) bool { return succeeds(p.settings.Load(), next) }); j >= 0 {
				continued[i] = dropped[j]
				dropped = slices.Delete(dropped, j, j+1)
			}
		}
	}
	return continued, dropped
}

// namedCore adds to each log line the name that its pool has at that moment.
type namedCore struct {
	zapcore.Core
	pool *Pool
}

func (c namedCore) With(fields []zap.Field) zapcore.Core {
	return namedCore{c.Core.With(fields), c.pool}
}

func (c namedCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	return c.Core.With([]zap.Field{zap.String("backend", c.pool.settings.Load().Name)}).Check(entry, checked)
}
