package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/test/testkit"
)

func TestAFaultInOneFileHoldsBackNoOther(t *testing.T) {
	config := func(port int, plan string) string {
		return fmt.Sprintf("listen: ':%d'\ntls: {cert_file: cert.pem, key_file: key.pem}\napi_keys: {}\nplans: [{name: %s}]\n%s", port, plan, oneRoute)
	}
	keys := func(id, plan string) string { return fmt.Sprintf("keys: [{id: %s, plan: %s, key: k}]", id, plan) }
	cert, key := certificate(t, 2)
	const removed = "removed"
	type files = map[string]string
	for name, c := range map[string]struct {
		saves       []files
		want, fault string
	}{
		"a broken config, then a revocation": {[]files{{"config.yaml": "routes: ["}, {"keys.yaml": keys("new", "free")}}, ":1 new 1", "not valid YAML"},
		"no config, then a renewal":          {[]files{{"config.yaml": removed}, {"cert.pem": cert, "key.pem": key}}, ":1 old 2", "cannot read the config"},
		"a config that cannot be applied":    {[]files{{"config.yaml": config(13, "free")}, {"keys.yaml": keys("new", "free")}}, ":1 new 1", "cannot be applied"},
		"a config that names a missing file": {
			[]files{{"config.yaml": strings.Replace(config(2, "free"), "cert.pem", "other.pem", 1)}, {"keys.yaml": keys("new", "free")}}, ":1 new 1", "other.pem",
		},
		"broken keys, with the rest new": {
			[]files{{"keys.yaml": "", "config.yaml": config(2, "free"), "cert.pem": cert, "key.pem": key}}, ":2 old 2", "the file is empty",
		},
		"half a renewal, and a plan renamed in both files": {
			[]files{{"cert.pem": cert, "config.yaml": config(2, "basic"), "keys.yaml": keys("new", "basic")}}, ":2 new 1", "not a certificate and its key",
		},
		"keys that need the broken config": {[]files{{"config.yaml": config(2, "basic") + "x: 1", "keys.yaml": keys("new", "basic")}}, ":1 old 1", "unknown setting"},
		"the fault is mended": {
			[]files{{"config.yaml": ""}, {"keys.yaml": keys("new", "free")}, {"config.yaml": config(2, "free")}}, ":2 new 1", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := site(t, config(1, "free"))
				testkit.Write(t, testkit.Beside(path, "keys.yaml"), keys("old", "free"))
				running, line := load(t, path), startTimeline(t, path)
				for _, save := range c.saves {
					for file, text := range save {
						if testkit.Write(t, testkit.Beside(path, file), text); text == removed {
							testkit.Must(t, os.Remove(testkit.Beside(path, file)))
						}
					}
					time.Sleep(aWhile)
				}
				synctest.Wait()
				var last reload
				for len(line.reloads) > 0 {
					if last = <-line.reloads; last.err == nil {
						running = last.config
					}
				}
				testkit.Equal(t, "port, key and certificate", fmt.Sprint(running.Server.Listen, " ",
					recordsOf(t, running)[0].ID, " ", running.Server.TLS.Certificates[0].Leaf.SerialNumber), c.want)
				if (last.err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(last.err), c.fault) {
					t.Errorf("the last report is %v, want %q", last.err, c.fault)
				}
				line.after(aWhile)
			})
		})
	}
}
