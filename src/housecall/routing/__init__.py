"""The one way to ask a model: choice, caps, failover and the log."""
