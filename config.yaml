# yaml-language-server: $schema=config.schema.json
#
# Sluice's configuration. Save this file and a running Sluice follows within a
# second; "sluice check" says what it means. Every setting: docs/configuration.md

listen: ":8080"

limits:
  # Each address may send 5 requests at once, then 1 a second. That is low on
  # purpose, so that a short loop meets a 429:
  #   for i in 1 2 3 4 5 6 7 8; do curl -s -o /dev/null -w '%{http_code}\n' localhost:8080; done
  # One page of a real site loads dozens of files: start near 10/s, burst 200.
  - name: per-ip
    rate: 1/s
    burst: 5

backends:
  - name: app
    urls: [demo] # built in; put your own here, such as http://127.0.0.1:3000
    # The number of workers that it has. Further requests wait, and networks take turns.
    max_in_flight: 8
    # While it is overloaded, and only then, browsers prove that they are browsers and go first.
    challenge: true

routes:
  - name: site
    path: /
    backend: app
    limits: [per-ip]

# The dashboard, metrics and health checks: http://127.0.0.1:9090
admin:
  listen: "127.0.0.1:9090"

# Counts are kept in this process. To share them between instances:
# redis:
#   url: redis://127.0.0.1:6379/0

# Behind a load balancer, name it, or all clients count as its one address:
# clients:
#   trusted_proxies: [10.0.0.0/8]

# To see what the limits would refuse, without refusing anything:
# shadow: true
