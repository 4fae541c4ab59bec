listen: "{{.Listen}}"
{{- if .TLS}}
tls: {cert_file: cert.pem, key_file: key.pem}
{{- end}}
{{- if .Redis}}
redis:
  url: redis://{{index .Redis 0}}
  mode: {{if .Cluster}}cluster{{else}}single{{end}}
{{- end}}
{{- if or .Forwarded .Trusting}}
clients:
  trusted_proxies: [127.0.0.1]
{{- end}}
{{- if .Conditions}}
  block: [{ip_file: listed.txt}, {user_agent: Bytespider}, {user_agent: MJ12bot}, {path: /.env}, {path: /.git}, {path: "*.sql"}]
  exempt: [{ip: 192.0.2.0/24}, {header: X-Monitor=secret}]
  priority: [{cookie: wikiUserID}]
{{- end}}
{{- if .Admin}}
admin: {listen: "{{.AdminListen}}"}
{{- end}}
{{- if .FreePasses}}
passes: {bits: 4}
{{- end}}
{{- if .AccessLog}}
log: {access: all}
{{- end}}
{{- if or .Limits .Challenge}}
limits:
{{- end}}
{{- range .Limits}}
  - name: {{.Name}}
    algorithm: {{or .Algorithm "token_bucket"}}
    per: {{or .Per "header:X-Client"}}
    {{if .Unit}}rate: {{.Count}}/{{.Unit}}{{else}}max: {{.Count}}{{end}}
    {{.More}}
{{- end}}
{{- if .Conditions}}
  - {name: crawlers, rate: 1/s, when: [{user_agent: GPTBot}, {user_agent: ClaudeBot}, {user_agent: Amazonbot}]}
  - {name: costly, rate: 1/s, when: [{query: diff}, {query: oldid}, {query: action=history}, {path: "/wiki/Special:*"}], unless: {ip: 198.51.100.0/24}}
  - {name: guesses, rate: 1/s, when: [{method: POST, query: "title=Special:UserLogin"}, {method: POST, path: /login}]}
  - {name: admin, rate: 1/s, when: [{host: admin.example.com}, {header: X-Debug}]}
{{- end}}
{{- if .Challenge}}
  - {name: gate, per: global, rate: 1/day, challenge: true}
{{- end}}
{{- if .Keys}}
api_keys:
  {{if .KeysInRedis}}store: redis{{else}}file: keys.yaml{{end}}
  {{- if .JWT}}
  jwt: {jwks: jwks.json, issuer: "https://id.example.com/", audience: api, plan_claim: plan}
  {{- end}}
plans:
  - {name: plan, limits: [{{range .Limits}}{{if eq .Per "api_key"}}{{.Name}}, {{end}}{{end}}]}
{{- end}}
backends:
  - name: backend
    urls: ["http://{{.Backend}}"]
    {{- if .MaxInFlight}}
    max_in_flight: {{.MaxInFlight}}
    {{- end}}
    {{- if .Challenge}}
    challenge: true
    {{- end}}
routes:
  - {name: ready, path: /ready, backend: backend, api_key: none}
{{- if .Challenge}}
  - {name: gate, path: /gate, backend: backend, limits: [gate]}
{{- end}}
{{- range .Routes}}
  - {name: r{{.}}, path: /r{{.}}, {{template "sluice-route" $}}}
{{- else}}
  - {name: site, path: /, {{template "sluice-route" $}}}
{{- end}}

{{- define "sluice-route" -}}
backend: backend, limits: [{{range .Limits}}{{if ne .Per "api_key"}}{{.Name}}, {{end}}{{end}}{{if .Conditions}}crawlers, costly, guesses, admin{{end}}]{{if .Keys}}, api_key: required{{end}}
{{- end}}
