package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/webhook"
)

// Webhook reports the deliveries of the sender, which is nil until a config has a webhook.
func Webhook(sender func() *webhook.Sender) prometheus.Collector {
	return collector(func(out scrape) {
		if sender() == nil {
			return
		}
		stats := sender().Stats()
		const help = "Attempts to deliver a webhook event."
		out.counter("webhook_attempts_total", help, stats.Delivered, label{"result", "delivered"})
		out.counter("webhook_attempts_total", help, stats.Failed, label{"result", "failed"})
		out.counter("webhook_abandoned_total", "Events that were given up after a day.", stats.Abandoned)
		out.gauge("webhook_up", "0 after an attempt has failed, or while the outbox does.", oneIf(stats.Up))
	})
}
