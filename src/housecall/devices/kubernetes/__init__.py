"""A cluster, by its API and by kubectl. Both have the same operations, and read the same state."""

from housecall.devices.kubernetes.api import Kubernetes
from housecall.devices.kubernetes.kubectl import Kubectl

__all__ = ["Kubectl", "Kubernetes"]
