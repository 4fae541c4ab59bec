package admin

import (
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Package test holds the answers of the running binary to the same file.
func TestOpenAPIHasExactlyTheRoutes(t *testing.T) {
	text, err := os.ReadFile("../../docs/openapi.yaml")
	var file struct{ Paths map[string]map[string]any }
	if err == nil {
		err = yaml.Unmarshal(text, &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	var described []string
	for path, operations := range file.Paths {
		for method := range operations {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	served := []string{"GET /healthz", "GET /readyz", "GET /metrics"}
	for _, group := range guardedRoutes(Options{}) {
		for pattern := range group {
			if strings.Contains(pattern, " /api/") {
				served = append(served, strings.Replace(pattern, "...}", "}", 1))
			}
		}
	}
	slices.Sort(described)
	if slices.Sort(served); !slices.Equal(described, served) {
		t.Errorf("docs/openapi.yaml has\n%q, and the code\n%q", described, served)
	}
}
