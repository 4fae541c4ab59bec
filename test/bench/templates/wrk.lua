wrk.headers["Host"] = "bench"
{{- range .Headers}}
wrk.headers["{{.Name}}"] = [[{{.Value}}]]
{{- end}}
{{- if .Upload}}
wrk.method = "POST"
wrk.body = string.rep("x", {{.Upload}})
{{- end}}

{{- if gt .Clients 1}}

-- All that the requests have in common is formatted once.
local rest = string.match(wrk.format(), "\r\n.*")
{{- if .Bearers}}
local bearers = { {{range .Bearers}}"{{.}}", {{end}} }
{{- end}}
local turn = {{.First}}
function request()
  turn = turn + 1
  local n = turn % {{.Clients}}
  local path = {{if .Routes}}"/r" .. (turn * 7919 % {{.Routes}}) .. "/"{{else}}wrk.path{{end}}
  local address = {{if .Addresses}}string.format("\r\nX-Forwarded-For: %d.%d.%d.1", 1 + n % 126, n * 7 % 256, 1 + n * 2 % 256){{else}}""{{end}}
  return wrk.method .. " " .. path .. " HTTP/1.1\r\n{{.Header}}: {{if .Bearers}}" .. bearers[n + 1]{{else}}{{.Prefix}}" .. n{{end}} .. address .. rest
end
{{- else}}
wrk.headers["{{.Header}}"] = "{{or .Client (print .Prefix 0)}}"
{{- end}}

-- wrk counts the statuses from 400 up by itself. Telling 429 from the others
-- costs a call for each response, so only a load that expects 429 pays for it.
refused = 0
{{- if .Admits}}
function response(status)
  if status == 429 then refused = refused + 1 end
end
{{- end}}

local thread
function setup(t) thread = t end

function done(summary, latency)
  local errors, refused = summary.errors, thread:get("refused")
  local failed = errors.connect + errors.read + errors.write + errors.timeout + errors.status - refused
  print(string.format('{"Requests":%d,"Refused":%d,"Failed":%d,"Elapsed":%d,"P50":%d,"P99":%d,"Max":%d}',
    summary.requests, refused, failed, summary.duration, latency:percentile(50), latency:percentile(99), latency.max))
end
