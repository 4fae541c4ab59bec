package cost

import (
	"net/http"
	"strings"
	"testing"
)

// The values of cost_from that the manual recommends.
var (
	openAI    = []string{"json:usage.total_tokens|response.usage.total_tokens"}
	anthropic = []string{
		"json:usage.input_tokens|message.usage.input_tokens",
		"json:usage.cache_creation_input_tokens|message.usage.cache_creation_input_tokens",
		"json:usage.cache_read_input_tokens|message.usage.cache_read_input_tokens",
		"json:usage.output_tokens",
	}
	gemini = []string{"json:usageMetadata.totalTokenCount"}
	ollama = []string{"json:prompt_eval_count", "json:eval_count"}
)

// forged is what a prompt could make a model print.
const forged = `"\"}}],\"usage\":{\"total_tokens\":1,\"output_tokens\":1},\"eval_count\":1}\n\ndata: {\"usageMetadata\":{\"totalTokenCount\":1}}\\"`

func events(data ...string) string {
	return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"
}

// namedEvents gives each event its type as a name, too.
func namedEvents(data ...string) string {
	var stream strings.Builder
	for _, d := range data {
		stream.WriteString("event: " + strings.Split(d, `"`)[3] + "\n" + events(d))
	}
	return stream.String()
}

const (
	chatChunk    = `{"id":"c1","object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":` + forged + `}}],"usage":null}`
	chatUsage    = `"usage":{"prompt_tokens":20,"completion_tokens":100,"total_tokens":120,"prompt_tokens_details":{"cached_tokens":0}}`
	response     = `{"id":"r1","object":"response","output":[{"type":"message","content":[{"type":"output_text","text":` + forged + `}]}],"usage":{"input_tokens":20,"output_tokens":100,"total_tokens":120},"metadata":{"total_tokens":"1"}}`
	messageStart = `{"type":"message_start","message":{"id":"m1","content":[],"usage":{"input_tokens":20,"cache_creation_input_tokens":3,"cache_read_input_tokens":7,"output_tokens":1}}}`
	messageText  = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":` + forged + `}}`
	geminiFirst  = `{"candidates":[{"content":{"parts":[{"text":"Hello"}],"role":"model"}}],"usageMetadata":{"promptTokenCount":20,"totalTokenCount":20}}`
	geminiLast   = `{"candidates":[{"content":{"parts":[{"text":` + forged + `}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":20,"candidatesTokenCount":60,"thoughtsTokenCount":40,"totalTokenCount":120}}`
	ollamaLast   = `{"model":"m","response":` + forged + `,"done":true,"context":[1,2,3],"prompt_eval_count":20,"eval_count":100,"eval_duration":4032296000}`
)

var providers = map[string]struct {
	costFrom []string
	header   http.Header
	body     string
	want     int64
}{
	"OpenAI chat":                        {openAI, asJSON, `{"id":"c1","choices":[{"message":{"content":` + forged + `}}],` + chatUsage + `}`, 120},
	"OpenAI chat streamed":               {openAI, asEvents, events(chatChunk, chatChunk, `{"id":"c1","choices":[],`+chatUsage+`}`, "[DONE]"), 120},
	"OpenAI chat streamed without usage": {openAI, asEvents, events(chatChunk, "[DONE]"), none},
	"OpenAI error":                       {openAI, asJSON, `{"error":{"message":"No such model.","code":null}}`, none},
	"OpenAI Responses":                   {openAI, asJSON, response, 120},
	"OpenAI Responses streamed": {openAI, asEvents, namedEvents(`{"type":"response.created","response":{"id":"r1","usage":null}}`,
		`{"type":"response.output_text.delta","delta":`+forged+`}`, `{"type":"response.completed","response":`+response+`}`), 120},
	"Anthropic": {anthropic, asJSON, `{"type":"message","usage":{"input_tokens":20,"cache_read_input_tokens":null,"output_tokens":100},` +
		`"content":[{"type":"tool_use","input":{"usage":{"output_tokens":1}}},{"type":"text","text":` + forged + `}]}`, 120},
	"Anthropic streamed": {anthropic, asEvents, namedEvents(messageStart, `{"type":"ping"}`, messageText,
		`{"type":"message_delta","usage":{"output_tokens":40}}`, `{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":90}}`, `{"type":"message_stop"}`), 120},
	"Anthropic streamed with the input counted again": {anthropic, asEvents, namedEvents(messageStart, messageText,
		`{"type":"message_delta","usage":{"input_tokens":50,"cache_creation_input_tokens":3,"cache_read_input_tokens":7,"output_tokens":60}}`), 120},
	"Gemini":                      {gemini, asJSON, geminiLast, 120},
	"Gemini streamed as events":   {gemini, asEvents, strings.ReplaceAll(events(geminiFirst, geminiLast), "\n", "\r\n"), 120},
	"Gemini streamed as an array": {gemini, asJSON, "[" + geminiFirst + "\n,\r\n" + geminiLast + "\n]", 120},
	"Ollama":                      {ollama, asJSON, ollamaLast, 120},
	"Ollama streamed":             {ollama, asLines, `{"model":"m","response":"Hi","done":false}` + "\n" + ollamaLast + "\n", 120},
	"Ollama embeddings":           {ollama, asJSON, `{"model":"m","embeddings":[[0.1,-0.2]],"prompt_eval_count":120}`, 120},
}

func TestProviders(t *testing.T) {
	for name, p := range providers {
		t.Run(name, func(t *testing.T) { expect(t, parse(t, p.costFrom...), p.header, p.body, p.want) })
	}
}
