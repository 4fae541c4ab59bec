//go:build unix

package redistest

import (
	"bufio"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
)

// A ProxyKind is the way in which a proxy treats a script with several keys.
type ProxyKind int

// The kinds of proxy.
const (
	RoutesByFirstKey ProxyKind = iota // by that key's {tag}, as Envoy does with enable_hashtagging
	IgnoresTags                       // by the whole of the first key
	RefusesCrossSlot                  // unless all keys have one tag, as Redis Enterprise does
)

// A Proxy is a mock of one address in front of two shards. It passes only commands that have a key.
type Proxy struct {
	Shards []*Server
	kind   ProxyKind
	addr   string
}

// StartProxy runs a proxy and its shards until the test ends.
func StartProxy(t testing.TB, kind ProxyKind) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	p := &Proxy{Shards: []*Server{Start(t), Start(t)}, kind: kind, addr: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p
}

// URL is the value for redis.url.
func (p *Proxy) URL() string { return "redis://" + p.addr }

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	shards := map[string]*bufio.ReadWriter{}
	for in := bufio.NewReader(client); ; {
		command, words, err := readValue(in)
		if err != nil {
			return
		}
		address, reply := p.route(words)
		if reply == "" && shards[address] == nil {
			if conn, err := net.Dial("tcp", address); err == nil {
				defer conn.Close()
				shards[address] = bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
			}
		}
		if shard := shards[address]; shard != nil {
			_, _ = shard.WriteString(command)
			_ = shard.Flush()
			reply, _, err = readValue(shard.Reader)
		}
		if reply == "" || err != nil {
			reply, shards[address] = "-upstream failure\r\n", nil
		}
		_, _ = io.WriteString(client, reply)
	}
}

// route returns the shard for a command, or the proxy's own reply.
func (p *Proxy) route(words []string) (address, reply string) {
	keys := words[1:min(2, len(words))]
	switch name := strings.ToLower(words[0]); name {
	case "eval", "evalsha":
		n, _ := strconv.Atoi(words[2])
		keys = words[3 : 3+n]
	case "hello", "info", "select", "script", "scan", "multi", "subscribe", "cluster", "client", "xread":
		keys = nil
	}
	if len(keys) == 0 {
		return "", fmt.Sprintf("-unsupported command '%s'\r\n", words[0])
	}
	for _, key := range keys {
		if p.kind == RefusesCrossSlot && p.hashed(key) != p.hashed(keys[0]) {
			return "", "-CROSSSLOT Keys in request don't hash to the same slot\r\n"
		}
	}
	hash := fnv.New32a()
	_, _ = io.WriteString(hash, p.hashed(keys[0]))
	return p.Shards[int(hash.Sum32()%251)%len(p.Shards)].Addr, ""
}

func (p *Proxy) hashed(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, ok := strings.Cut(rest, "}"); ok && p.kind != IgnoresTags {
		return tag
	}
	return key
}

// readValue reads one RESP2 value, and returns its bytes and the bulk strings in it.
func readValue(in *bufio.Reader) (raw string, words []string, err error) {
	if raw, err = in.ReadString('\n'); err != nil {
		return "", nil, err
	}
	n, _ := strconv.Atoi(strings.TrimSpace(raw[1:]))
	if raw[0] == '$' && n >= 0 {
		text := make([]byte, n+2)
		_, err = io.ReadFull(in, text)
		return raw + string(text), []string{string(text[:n])}, err
	}
	for isArray := raw[0] == '*'; isArray && n > 0 && err == nil; n-- {
		var element string
		var more []string
		element, more, err = readValue(in)
		raw, words = raw+element, append(words, more...)
	}
	return raw, words, err
}
