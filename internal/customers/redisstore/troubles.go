package redisstore

import (
	"time"

	"go.uber.org/zap"

	"sluice/internal/customers"
)

// reminderInterval is how often a trouble that lasts is logged again.
const reminderInterval = time.Minute

// troubles are all that can be wrong with a copy.
type troubles struct{ down, lost, waiting, withoutPlan trouble }

// report logs what an attempt to catch up has changed.
func (t *troubles) report(log *zap.Logger, s customers.Status, p progress, err error) {
	t.down.report(log, err != nil, describeOutage(s.Ready), "customers are followed in Redis again", zap.Error(err))
	t.lost.report(log, s.Lost > 0, `Redis has lost customers; this instance serves its own copy: run "sluice customers restore" before it stops`,
		"Redis has all customers again", zap.Int("lost", s.Lost))
	t.waiting.report(log, !s.Ready && p.lost, `Redis has lost customers that another instance has; keys get 503 here until "sluice customers restore" is run there`, "")
	t.withoutPlan.report(log, s.WithoutPlan > 0, "some customers have a plan that the config lacks, and get 503: define it, or give them another",
		"every customer has a plan again", zap.Int("customers", s.WithoutPlan))
}

func describeOutage(ready bool) string {
	if ready {
		return "cannot follow the customers in Redis; this instance serves its own copy"
	}
	return "cannot read the customers from Redis; keys get 503 until it can"
}

// A trouble is logged when it starts, every reminderInterval while it lasts, and when it ends.
type trouble struct{ logged time.Time }

func (t *trouble) report(log *zap.Logger, present bool, message, ended string, fields ...zap.Field) {
	switch {
	case present && time.Since(t.logged) >= reminderInterval:
		t.logged = time.Now()
		log.Error(message, fields...)
	case !present && !t.logged.IsZero():
		if t.logged = (time.Time{}); ended != "" {
			log.Info(ended)
		}
	}
}
