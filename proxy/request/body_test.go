package request

import (
	"net/http"
	"strings"
	"testing"
)

func TestField(t *testing.T) {
	const form, json, multi = formType, "application/json", "multipart/form-data; boundary=b"
	part := func(disposition, value string) string {
		return "--b\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + value + "\r\n"
	}
	const end, unclear = "--b--\r\n", "unclear"
	for _, c := range []struct{ kind, query, body, want string }{
		{form, "", "a=1&wpName=Ann+B%21", "Ann B!"},
		{form + "; charset=UTF-8", "", "%77PNAME=ann", "ann"},
		{form, "", "other=ann", ""},
		{form, "?wpName=ann", "a=1", "ann"},
		{"", "?wpName=ann", "", "ann"},
		{form, "?wpName=decoy", "wpName=ann", unclear},
		{form, "", "wpName=decoy&wpName[]=ann", unclear},
		{form, "", "a=1;wpName=ann", unclear},
		{form, "", "wpName=ann;1", unclear},
		{form, "", "wpName=ann&pad=" + strings.Repeat("x", MaxBody), unclear},
		{form + "; charset=utf-16", "", "wpName=ann", unclear},
		{json, "", `{"a":{"wpName":"x"},"wp\u004eame":"\u0061nn"}`, "ann"},
		{json, "", "\uFEFF" + `{"wpName":7}`, "7"},
		{"text/plain", "", `{"wpName":"ann"}`, "ann"},
		{form, "", `{"wpName":"ann","x":"&wpName=decoy&"}`, unclear},
		{json, "", `{"wpName":"decoy","WPNAME":"ann"}`, unclear},
		{json, "", `{"wpName":["ann"]}`, unclear},
		{json, "", `[{"wpName":"ann"}]`, unclear},
		{json, "", `{"wpName":"ann"`, unclear},
		{json, "", strings.Repeat("[", 60_000), unclear},
		{"text/xml", "", "<wpName>ann</wpName>", unclear},
		{multi, "", part(`name="a"; filename="f"`, "x") + part(`name="wpName"`, "ann") + end, "ann"},
		{multi, "", part(`name='wpName'`, "ann") + end, "ann"},
		{multi, "", part(`name="wpName"`, "decoy") + part(`name=wpName`, "ann") + end, unclear},
		{multi, "", part(`name="wpName"`, "decoy") + end + part(`name="wpName"`, "ann"), unclear},
		{multi, "", part(`name="a"; name="wpName"`, "ann") + end, unclear},
		{multi, "", part(`name="wpName"`, "ann"), unclear},
		{form + ",x", "", `{"x":"&wpName=ann&"}`, unclear},
		{form + " x", "", `{"x":"&wpName=ann&"}`, unclear},
		{form + "x", "", `{"x":"&wpName=ann&"}`, "ann"},
		{json, "", `{"wpName":"ann","next":"/?a&wpName=b"}`, "ann"},
		{multi, "", part(`name="wpName"`, "ann\r\n--b123") + end, unclear},
		{multi, "", part(`name="wpName"; NAME*=utf-8''a`, "ann") + end, unclear},
		{multi, "", part(`name="wpName"; name*=utf-8''a; filename*=utf-8''f`, "ann") + end, unclear},
		{multi, "", part(`name="a"; filename*=utf-8''f`, "x") + part(`name="wpName"`, "ann") + end, "ann"},
	} {
		r := Request{Target: "/" + c.query, Header: http.Header{"Content-Type": {c.kind}}}
		r.SetBody(c.body)
		got, certain := r.Field(FieldName("wpName"))
		if !certain {
			got = unclear
		}
		if got != c.want {
			t.Errorf("%s %s %.80q: got %q, want %q", c.kind, c.query, c.body, got, c.want)
		}
	}
}

func TestFieldOfABodyThatReachesTheBackendWithoutAType(t *testing.T) {
	for _, header := range []http.Header{{}, {"Content-Type": {"application/json"}, "Connection": {"close, content-type"}}} {
		r := Request{Target: "/", Header: header, HasBody: true, Body: textBody(`{"user":"decoy","x":"&user=ann&"}`)}
		if got, certain := r.Field("user"); certain {
			t.Errorf("%v: got %q for certain", header, got)
		}
	}
}
