"""Metrics from Prometheus, and from servers with its API: Mimir, Thanos and VictoriaMetrics."""

from housecall.signals.live.prometheus.source import Prometheus

__all__ = ["Prometheus"]
