package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"sluice/internal/config/yamldoc"
	"sluice/test/testkit"
)

const schemaPath = "../../config.schema.json"

// A schemaNode is the part of a JSON Schema that names settings.
type schemaNode struct {
	Description string
	Default     any
	Enum        []string
	Properties  map[string]schemaNode
	Items       *schemaNode
	AnyOf       []schemaNode
	Definitions map[string]schemaNode
	Ref         string `json:"$ref"`
}

// collect adds every setting under n to found, by its dotted key.
func (n schemaNode) collect(prefix string, definitions, found map[string]schemaNode) {
	if n.Ref != "" {
		definitions[path.Base(n.Ref)].collect(prefix, definitions, found)
	}
	for key, child := range n.Properties {
		found[prefix+key] = child
		child.collect(prefix+key+".", definitions, found)
	}
	for _, option := range n.AnyOf {
		option.collect(prefix, definitions, found)
	}
	if n.Items != nil {
		n.Items.collect(prefix, definitions, found)
	}
}

func settingKeys() []string { return slices.Sorted(maps.Keys(yamldoc.Settings[settings]())) }

func TestSchemaFollowsTheCode(t *testing.T) {
	var root schemaNode
	testkit.Must(t, json.Unmarshal([]byte(testkit.Read(t, schemaPath)), &root))
	found := map[string]schemaNode{}
	root.collect("", root.Definitions, found)
	testkit.Equal(t, "settings", slices.Sorted(maps.Keys(found)), settingKeys())
	for key, tag := range yamldoc.Settings[settings]() {
		if text, ok := tag.Lookup("default"); ok {
			testkit.Equal(t, "default of "+key, fmt.Sprint(found[key].Default), text)
		}
	}
	for key, node := range found {
		if node.Description == "" {
			t.Errorf("%s has no description", key)
		}
		if len(node.AnyOf) == 0 || node.AnyOf[0].Enum == nil {
			continue
		}
		// The code lists its choices when it meets a wrong one.
		section, name, _ := strings.Cut(key, ".")
		entry := "{" + name + ": zzzzzz}"
		if found[section].Items != nil {
			entry = "[" + entry + "]"
		}
		got := loadErrors(t, site(t, section+": "+entry))
		if want := "use one of " + strings.Join(node.AnyOf[0].Enum, ", ") + "\n"; !strings.Contains(got+"\n", want) {
			t.Errorf("%s: the schema says %q, and the code:\n%s", key, want, got)
		}
	}
}

func TestManualNamesEverySetting(t *testing.T) {
	page := testkit.Read(t, "../../docs/configuration.md")
	for _, key := range settingKeys() {
		name := key[strings.LastIndex(key, ".")+1:]
		if !regexp.MustCompile("[`.]" + name + "[`.]").MatchString(page) {
			t.Errorf("%s is missing", key)
		}
	}
}

var (
	yamlBlockPattern = regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```")
	variablePattern  = regexp.MustCompile(`\$\{(\w+)\}`)
	routesPattern    = regexp.MustCompile(`(?m)^routes:`)
)

func TestDocsConfigsLoadAndFitTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	testkit.Must(t, err)
	validate := func(text string) error {
		var doc any
		testkit.Must(t, yaml.Unmarshal([]byte(text), &doc))
		return schema.Validate(doc)
	}
	testkit.Must(t, validate(testkit.Read(t, "../../config.yaml")))
	testkit.Must(t, validate(testkit.Read(t, "testdata/full.yaml")))
	if validate(oneRoute+"shutdown_timeout: 60") == nil || validate(oneRoute+"listn: x") == nil {
		t.Error("the schema takes a broken config")
	}
	pages, err := filepath.Glob("../../docs/*.md")
	testkit.Must(t, err)
	readmes, err := filepath.Glob("../../README.md")
	testkit.Must(t, err)
	for _, page := range append(pages, readmes...) {
		for i, block := range yamlBlockPattern.FindAllStringSubmatch(testkit.Read(t, page), -1) {
			text := block[1]
			if !routesPattern.MatchString(text) {
				continue
			}
			t.Run(fmt.Sprintf("%s/%d", filepath.Base(page), i+1), func(t *testing.T) {
				for _, variable := range variablePattern.FindAllStringSubmatch(text, -1) {
					if name := variable[1]; strings.HasSuffix(name, "REDIS_URL") {
						t.Setenv(name, "redis://cache")
					} else if name == "WEBHOOK_SECRET" {
						t.Setenv(name, strings.Repeat("base", 8))
					} else {
						t.Setenv(name, "secret")
					}
				}
				testkit.Equal(t, "warnings", load(t, site(t, text)).Warnings, nil)
				testkit.Must(t, validate(text))
			})
		}
	}
}
