package token

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/identity/token/tokentest"
)

// A fakeProvider hangs until the fetch times out while it has no keys.
type fakeProvider struct {
	keys    atomic.Pointer[KeySet]
	fetches atomic.Int32
}

func (f *fakeProvider) fetch(ctx context.Context) (*KeySet, error) {
	f.fetches.Add(1)
	if keys := f.keys.Load(); keys != nil {
		return keys, nil
	}
	sleep(ctx, fetchTimeout, nil)
	return nil, errors.New("timeout")
}

func fetching(t *testing.T, keys *KeySet) (*Verifier, *fakeProvider) {
	v, fake := NewVerifier(configWith()), new(fakeProvider)
	fake.keys.Store(keys)
	v.provider = startProvider(fake.fetch, zap.NewNop())
	t.Cleanup(v.provider.stop)
	return v, fake
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestKeysRotate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, fake := fetching(t, keysOf(edSigner))
		old, next := edSigner.Sign("acme", nil), ecSigner.Sign("acme", nil)
		expect(t, "during the first fetch", v, old, Valid)
		pass(time.Minute)
		fake.keys.Store(keysOf(edSigner, ecSigner))
		expect(t, "the first token of a new key", v, next, Valid)
		fake.keys.Store(keysOf(ecSigner))
		pass(refreshEvery)
		expect(t, "a remembered token of a removed key", v, old, UnknownKey)
		expect(t, "one of the other key", v, next, Valid)
	})
}

func TestAKeyRotatedJustAfterAFetchIsNotCalledUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, fake := fetching(t, keysOf(edSigner))
		issued := func(ago time.Duration) string {
			return ecSigner.Sign("acme", tokentest.Claims{"iat": time.Now().Add(-ago).Unix()})
		}
		pass(time.Minute)
		expect(t, "a token whose own fetch finds no key", v, issued(0), UnknownKey)
		pass(time.Second)
		expect(t, "a token older than that fetch", v, issued(time.Minute), UnknownKey)
		fake.keys.Store(keysOf(edSigner, ecSigner))
		fresh := issued(0)
		expect(t, "a token newer than that fetch", v, fresh, NewerThanKeys)
		pass(fetchPause)
		expect(t, "its retry", v, fresh, Valid)
		if n := fake.fetches.Load(); n != 3 || !NewerThanKeys.Undecided() {
			t.Errorf("%d fetches, want 3 and a result that is no refusal", n)
		}
	})
}

func TestUnknownKeysCauseFewFetches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, fake := fetching(t, keysOf(edSigner))
		unknown := ecSigner.Sign("acme", nil)
		for range 120 {
			expect(t, "unknown", v, unknown, UnknownKey)
			pass(100 * time.Millisecond)
		}
		if n := fake.fetches.Load(); n != 3 {
			t.Errorf("%d fetches in 12 s, want 3", n)
		}
	})
}

func TestAHangingProviderHoldsUpOnlyTokensOfUnknownKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, fake := fetching(t, nil)
		takes := func(what, text string, want Result, wait time.Duration) {
			start := time.Now()
			if expect(t, what, v, text, want); time.Since(start) != wait {
				t.Errorf("%s: took %s, want %s", what, time.Since(start), wait)
			}
		}
		known, unknown := edSigner.Sign("acme", nil), ecSigner.Sign("acme", nil)
		takes("never fetched", known, ProviderDown, fetchWait)
		takes("later in that fetch", known, ProviderDown, 0)
		fake.keys.Store(keysOf(edSigner))
		pass(time.Minute)
		fake.keys.Store(nil)
		go takes("an unknown key", unknown, ProviderDown, fetchWait)
		synctest.Wait()
		takes("a known key meanwhile", known, Valid, 0)
		pass(time.Hour)
		takes("after an hour of failures", edSigner.Sign("other", nil), Valid, 0)
	})
}
