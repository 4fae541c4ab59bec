package route

import (
	"reflect"
	"testing"
)

func TestKeyModesFollowInheritance(t *testing.T) {
	cases := []struct {
		route Route
		want  KeyMode
	}{
		{Route{}, KeyNone},
		{Route{Path: "/v1", APIKey: KeyRequired}, KeyRequired},
		{Route{Path: "/v1/login"}, KeyRequired},
		{Route{Path: "/v1/login", Methods: []string{"GET"}, APIKey: KeyNone}, KeyNone},
		{Route{Path: "/v1/login", Methods: []string{"HEAD"}}, KeyNone},
		{Route{Path: "/v1/*/keys", Query: "all"}, KeyRequired},
		{Route{Host: "*.example.com", Path: "/v1"}, KeyRequired},
		{Route{Host: "*.example.com", Path: "/open", APIKey: KeyOptional}, KeyOptional},
		{Route{Host: "a.example.com", Path: "/open/x"}, KeyOptional},
		{Route{Path: "/open"}, KeyNone},
	}
	var routes []Route
	for _, c := range cases {
		routes = append(routes, c.route)
	}
	for i, got := range KeyUses(routes) {
		if !reflect.DeepEqual(got, []KeyUse{{Mode: cases[i].want}}) {
			t.Errorf("%s: got %v, want mode %d", routes[i].Pattern(), got, cases[i].want)
		}
	}
}

func TestKeyInheritanceDependsOnTheMethod(t *testing.T) {
	got := KeyUses([]Route{
		{APIKey: KeyOptional},
		{Methods: []string{"POST", "PUT"}, APIKey: KeyRequired},
		{Methods: []string{"HEAD"}, APIKey: KeyNone},
		{Path: "/all"},
		{Path: "/get", Methods: []string{"GET"}},
	})[3:]
	want := [][]KeyUse{
		{{KeyOptional, nil}, {KeyNone, []string{"HEAD"}}, {KeyRequired, []string{"POST", "PUT"}}},
		{{KeyOptional, []string{"GET"}}, {KeyNone, []string{"HEAD"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
