"""The vocabulary of Kubernetes facts."""

from housecall.core.facts import FactKind

KINDS: tuple[FactKind, ...] = ()
