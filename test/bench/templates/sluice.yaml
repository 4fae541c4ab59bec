listen: "{{.Listen}}"
{{- if .TLS}}
tls: {cert_file: cert.pem, key_file: key.pem}
{{- end}}
{{- if .Redis}}
redis:
  url: redis://{{index .Redis 0}}
  mode: {{if .Cluster}}cluster{{else}}single{{end}}
{{- end}}
{{- if .Forwarded}}
clients: {trusted_proxies: [127.0.0.1]}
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
{{- if .Limits}}
limits:
{{- end}}
{{- range .Limits}}
  - name: {{.Name}}
    algorithm: {{or .Algorithm "token_bucket"}}
    per: {{or .Per "header:X-Client"}}
    {{if .Unit}}rate: {{.Count}}/{{.Unit}}{{else}}max: {{.Count}}{{end}}
{{- end}}
{{- if .Keys}}
api_keys: {file: keys.yaml}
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
{{- range .Routes}}
  - {name: r{{.}}, path: /r{{.}}, {{template "sluice-route" $}}}
{{- else}}
  - {name: site, path: /, {{template "sluice-route" $}}}
{{- end}}

{{- define "sluice-route" -}}
backend: backend, limits: [{{range .Limits}}{{if ne .Per "api_key"}}{{.Name}}, {{end}}{{end}}]{{if .Keys}}, api_key: required{{end}}
{{- end}}
