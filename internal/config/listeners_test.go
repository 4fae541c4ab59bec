package config

import (
	"fmt"
	"strings"
	"testing"

	"sluice/test/testkit"
)

func TestLoopWarning(t *testing.T) {
	for _, c := range []struct {
		listen, backend string
		loops           bool
	}{
		{":80", "http://127.0.0.1", true},
		{":80", "h2c://[::1]", true},
		{":443", "https://localhost", true},
		{"127.0.0.1:80", "http://localhost", true},
		{"LocalHost:80", "http://127.0.0.1", true},
		{":8080", "http://0.0.0.0:8080", true},
		{"192.0.2.1:80", "http://192.0.2.1", true},
		{":80", "https://127.0.0.1", false},
		{":80", "http://app", false},
		{"127.0.0.1:80", "http://127.0.0.2", false},
		{"192.0.2.1:80", "http://0.0.0.0", false},
	} {
		warnings := load(t, site(t, fmt.Sprintf("listen: %q\nroutes: [{backend: %q}]", c.listen, c.backend))).Warnings
		testkit.Equal(t, c.listen+" to "+c.backend, strings.Contains(fmt.Sprint(warnings), "would loop"), c.loops)
	}
}

func TestLocalhostIsLoopbackInAnyCase(t *testing.T) {
	testkit.Equal(t, "warnings", load(t, site(t, oneRoute+"admin: {listen: 'LocalHost:9090'}")).Warnings, nil)
}
