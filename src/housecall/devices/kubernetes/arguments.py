"""What the operations on a cluster take. No name that passes here can be read as a path or an option."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from housecall.core.records import Record
from housecall.signals.live.kubernetes.resources import RESOURCES, Resource
from housecall.signals.live.kubernetes.settings import is_namespace

_KINDS = {"deployment": "Deployment", "statefulset": "StatefulSet", "daemonset": "DaemonSet"}


def _name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?", name):
        raise ValueError("a name in Kubernetes has only small letters, digits, hyphens and dots")
    return name


def _namespace(name: str) -> str:
    if not is_namespace(name):
        raise ValueError("a namespace has only small letters, digits and hyphens")
    return name


Name = Annotated[str, AfterValidator(_name)]


class Workload(Record):
    kind: Literal["deployment", "statefulset", "daemonset"] = "deployment"
    namespace: Annotated[str, AfterValidator(_namespace)]
    name: Name

    @property
    def resource(self) -> Resource:
        return RESOURCES[_KINDS[self.kind]]

    @property
    def path(self) -> str:
        return f"{self.resource.path(self.namespace)}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class History(Workload):
    revision: int | None = None  # the one to describe as `wanted`


class RollBack(Workload):
    revision: int = Field(ge=1)  # never kubectl's 0, "the one before", which undoes itself when run twice


class Scale(Workload):
    kind: Literal["deployment", "statefulset"] = "deployment"
    replicas: int = Field(ge=0, lt=2**31)


class Rescale(Scale):
    current: int | None = Field(default=None, ge=0)  # it fails unless that many are still wanted


class Node(Record):
    name: Name

    @property
    def path(self) -> str:
        return f"{RESOURCES['Node'].path(None)}/{self.name}"


class Cordon(Node):
    cordoned: bool = True
