"""Reads a cluster's state, rollouts and pod logs. It sends only GET, and never asks for a Secret."""

from housecall.signals.live.kubernetes.source import Kubernetes

__all__ = ["Kubernetes"]
