"""Tell people: Slack, PagerDuty and webhooks, through an outbox."""
