//go:build unix

package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"sluice/test/harness"
)

// An apiDescription is docs/openapi.yaml, ready to check answers against.
type apiDescription struct {
	operations *http.ServeMux // only its patterns are used
	answers    map[string]*jsonschema.Schema
}

var describedAPI = sync.OnceValues(func() (d apiDescription, _ error) {
	type response struct {
		Ref     string         `yaml:"$ref"`
		Content map[string]any `yaml:"content"`
	}
	var whole any
	var file struct {
		Paths map[string]map[string]struct{ Responses map[string]response }
	}
	text, err := os.ReadFile("../docs/openapi.yaml")
	compiler := jsonschema.NewCompiler()
	if err != nil || yaml.Unmarshal(text, &whole) != nil || yaml.Unmarshal(text, &file) != nil || compiler.AddResource("api.json", whole) != nil {
		return d, fmt.Errorf("cannot read docs/openapi.yaml: %w", err)
	}
	d = apiDescription{http.NewServeMux(), map[string]*jsonschema.Schema{}}
	escape := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace
	for path, operations := range file.Paths {
		for method, operation := range operations {
			pattern := strings.ToUpper(method) + " " + path
			d.operations.Handle(pattern, http.NotFoundHandler())
			for status, r := range operation.Responses {
				at := "#/paths/" + escape(path) + "/" + method + "/responses/" + status
				if r.Ref != "" {
					at, r.Content = r.Ref, map[string]any{"application/problem+json": nil}
				} else if r.Content == nil {
					d.answers[pattern+" "+status+" "] = nil
				}
				for kind := range r.Content {
					if d.answers[pattern+" "+status+" "+kind], err = compiler.Compile("api.json" + at + "/content/" + escape(kind) + "/schema"); err != nil {
						return d, err
					}
				}
			}
		}
	}
	return d, nil
})

// expectDescribed holds an answer's status, type and body to the OpenAPI file.
func expectDescribed(t *testing.T, method, target string, r harness.Response) {
	t.Helper()
	d, err := describedAPI()
	if err != nil {
		t.Error(err)
		return
	}
	_, pattern := d.operations.Handler(httptest.NewRequest(method, target, nil))
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	schema, described := d.answers[pattern+" "+strconv.Itoa(r.Status)+" "+kind]
	if !described {
		t.Errorf("docs/openapi.yaml lacks the answer %d (%s) to %s %s", r.Status, kind, method, target)
	}
	if schema == nil || !strings.Contains(kind, "json") {
		return
	}
	for line := range strings.Lines(r.Body) {
		body, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
		if err == nil {
			err = schema.Validate(body)
		}
		if err != nil {
			t.Errorf("%s %s differs from docs/openapi.yaml: %v", method, target, err)
		}
	}
}

// The tests of customers do the same for their routes.
func TestOpenAPIDescribesTheAnswers(t *testing.T) {
	t.Parallel()
	s := startReadyPaid(t, paidConfig(""))
	s.use(s.signUp("acme"), "/", 200)
	s.api("GET", "status", "", 200)
	s.api("GET", "clients/acme", "", 200)
	s.api("GET", "clients/acme?limit=none", "", 404)
	s.api("DELETE", "clients/acme", "", 200)
	s.api("PUT", "blocks/192.0.2.0%2F24", `{"for": "1h"}`, 200)
	s.api("PUT", "blocks/0.0.0.0%2F0", "", 409)
	s.api("GET", "blocks/192.0.2.7", "", 200)
	s.api("GET", "blocks", "", 200)
	s.api("DELETE", "blocks/192.0.2.0%2F24", "", 200)
	s.api("POST", "restore", "", 409)
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/api/status"} {
		expectDescribed(t, "GET", path, s.Get(s.AdminURL+path))
	}
}
