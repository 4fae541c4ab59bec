// Package scripts holds the limiter's algorithms, in Lua, and the numbers that Go and
// Lua share. Redis and the embedded store run the same script, which driver.lua describes.
package scripts

import (
	"embed"
	"fmt"
	"regexp"
	"strings"
)

// The algorithms' numbers.
const (
	TokenBucket = iota
	LeakyBucket
	SlidingWindow
	Quota
	Concurrency
)

// NoAlgorithm is the number for ops that are not about a bucket.
const NoAlgorithm = 255

// Algorithms describes each algorithm, by its number.
var Algorithms = [...]struct {
	Name   string // in the config, and of its Lua file
	Letter byte   // in stored keys, so it must never change
	Small  bool   // a bucket is one short string, which the script reads with MGET
}{
	TokenBucket:   {"token_bucket", 't', true},
	LeakyBucket:   {"leaky_bucket", 'l', true},
	SlidingWindow: {"sliding_window", 'w', false},
	Quota:         {"quota", 'q', true},
	Concurrency:   {"concurrency", 'c', false},
}

//go:embed *.lua
var files embed.FS

// Probe is a script of two keys that fails wherever the limiter's would.
var Probe = file("probe")

// include matches a comment that stands for the text of another file.
var include = regexp.MustCompile(`--include (\w+)`)

func file(name string) string {
	text, err := files.ReadFile(name + ".lua")
	if err != nil {
		panic(err)
	}
	return include.ReplaceAllStringFunc(string(text), func(line string) string {
		return file(include.FindStringSubmatch(line)[1])
	})
}

// Source returns the whole script. Redis runs all of its top level on every call,
// so an algorithm, or actions.lua, is set up only in a call that uses it.
func Source() string {
	var b strings.Builder
	b.WriteString(file("state") + "local function algorithm(number, ...)\n")
	for number, algorithm := range Algorithms {
		fmt.Fprintf(&b, "if number == %d then\n%send\n", number, file(algorithm.Name))
	}
	b.WriteString("end\nlocal made\nlocal function actions()\nmade = made or (function()\n")
	b.WriteString(file("ban") + file("accounts") + file("actions") + "end)()\nreturn made\nend\n" + file("driver"))
	return withConstants(b.String())
}

// Import returns the script that adds a state file's keys to Redis.
func Import() string { return withConstants(file("import")) }

func withConstants(source string) string {
	return regexp.MustCompile(`\b[A-Z_]+\b`).ReplaceAllStringFunc(source, func(name string) string {
		if value, ok := constants[name]; ok {
			return fmt.Sprint(value)
		}
		return name
	})
}
