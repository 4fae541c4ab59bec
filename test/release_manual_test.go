//go:build unix

package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sluice/test/harness"
)

func TestReleaseManualsConfigsPassCheck(t *testing.T) {
	t.Parallel()
	source := harness.Released(t).Source
	pages, _ := filepath.Glob(filepath.Join(source, "docs", "*.md"))
	configs := map[string]string{"config.yaml": contentOf(t, source, "config.yaml")}
	yamlBlock := regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```")
	for _, page := range append(pages, filepath.Join(source, "README.md")) {
		for i, block := range yamlBlock.FindAllStringSubmatch(contentOf(t, filepath.Dir(page), filepath.Base(page)), -1) {
			if strings.Contains("\n"+block[1], "\nroutes:") { // the others are fragments
				configs[fmt.Sprintf("%s block %d", filepath.Base(page), i+1)] = block[1]
			}
		}
	}
	if len(configs) != 15 {
		t.Errorf("found %d configs in %s, but the release has 15", len(configs), source)
	}
	id := newIdentity(t, "localhost")
	for name, config := range configs {
		r := harness.RunWith(t, harness.Args("check"), harness.Env("REDIS_PASSWORD=secret"),
			harness.File("config.yaml", config), harness.File("keys.yaml", "keys: []\n"),
			harness.File("cert.pem", id.certPEM), harness.File("key.pem", id.keyPEM), harness.File("ca.pem", id.certPEM))
		if r.Code != 0 {
			t.Errorf("today's check rejects the release's %s:\n%s\nThe config:\n%s", name, r.Stderr, config)
		}
	}
}

func TestReleaseExampleOfLimitPassesFromAnotherModule(t *testing.T) {
	t.Parallel()
	example := contentOf(t, harness.Released(t).Source, "limit/example_test.go")
	dir, root := t.TempDir(), harness.Root()
	// The module starts from today's requirements, so that it needs no download.
	module := strings.Replace(contentOf(t, root, "go.mod"), "module sluice", "module example.com/user", 1)
	harness.WriteFile(t, filepath.Join(dir, "go.mod"), fmt.Sprintf("%s\nrequire sluice v0.0.0\n\nreplace sluice => %q\n", module, root))
	harness.WriteFile(t, filepath.Join(dir, "go.sum"), contentOf(t, root, "go.sum"))
	harness.WriteFile(t, filepath.Join(dir, "example_test.go"), example)
	cmd := exec.Command("go", "test", "-v", "-vet=off", "-race=false", ".")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: Example") {
		t.Errorf("the release's limit/example_test.go does not pass against today's package (%v):\n%s", err, out)
	}
}
