package yamldoc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/viper"
)

type condition struct {
	At   Value   `mapstructure:"@"`
	IP   []Value `mapstructure:"ip"`
	Port Value   `mapstructure:"port" default:"80"`
}

type blockGroup struct {
	Block []condition `mapstructure:"block" plain:"ip"`
}

type whenGroup struct {
	When []condition `mapstructure:"when" oneOrList:"true"`
}

type example struct {
	First  blockGroup `mapstructure:",squash"`
	Second whenGroup  `mapstructure:",squash"`
}

// read returns each condition of a document as LINE:IPS:PORT, or the errors.
func read(t *testing.T, text string) string {
	var r Report
	root := Walk[example](&r, Parse(&r, "f", text), Options{})
	if err := r.Err(); err != nil {
		return err.Error()
	}
	var s example
	v := viper.New()
	if err := errors.Join(v.MergeConfigMap(root), v.Unmarshal(&s)); err != nil {
		t.Fatal(err)
	}
	SetDefaults(&s)
	var words []string
	for _, c := range slices.Concat(s.First.Block, s.Second.When) {
		var ips []string
		for _, ip := range c.IP {
			ips = append(ips, ip.Text)
		}
		words = append(words, fmt.Sprintf("%d:%s:%s", c.At.Line, strings.Join(ips, "+"), c.Port.Text))
	}
	return strings.Join(words, " ")
}

func TestListsOfPlainValuesAndSections(t *testing.T) {
	for text, want := range map[string]string{
		"block:\n- a\n- {ip: [b, c], port: 1}": "2:a:80 3:b+c:1",
		"block: a":                             "1:a:80",
		"block: a, b":                          "f:1: block: several values go in brackets: write block: [A, B]",
		"block: {ip: a}":                       `f:1: block: takes a list: start each entry with "- ", as in - {ip: ...}`,
		"when: {ip: a}":                        "1:a:80",
		"when: [{ip: a}, {port: 2}]":           "1:a:80 1::2",
		"when: a":                              "f:1: when: takes settings here, as in {ip: ...}",
		"when: {prot: 1}":                      `f:1: unknown setting "prot": did you mean "port"?`,
		"colour: red":                          `f:1: unknown setting "colour": use one of block, when`,
	} {
		if got := read(t, text); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}
