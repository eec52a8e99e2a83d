"""The credentials that variables and ConfigMaps give away, so that they can be masked wherever they turn up."""

import re
from collections.abc import Iterator

from housecall.core.redaction import distinctive
from housecall.signals.kubernetes.credentials import credentials_among
from housecall.signals.kubernetes.tree import Tree
from housecall.signals.live.kubernetes.inventory import Stock
from housecall.signals.live.kubernetes.resources import WORKLOADS

HOLDERS = ("Pod", *WORKLOADS, "ReplicaSet", "ConfigMap")

# A line of a properties, INI, YAML or JSON file.
_ASSIGNMENT = re.compile(r"""(?m)^[ \t"']*([\w.-]{1,100})["']?[ \t]*[:=][ \t]*["']?([^\s"']{6,500})["']?,?[ \t\r]*$""")


def credentials_seen(stock: Stock) -> tuple[str, ...]:
    specs = {id(item.pod_spec.value): item.pod_spec for item in stock.of(*HOLDERS, "ControllerRevision")}
    containers = (one for spec in specs.values() for key in ("containers", "initContainers") for one in spec[key].items)
    # Old revisions and replicas repeat the same few settings.
    settings = {(one["name"].text, one["value"].text) for container in containers for one in container["env"].items}
    for config in stock.of("ConfigMap"):
        settings.update(_settings(config.tree))
    # One that is part of a component's name cannot be hidden without renaming the component.
    names = " ".join({name for item in stock.of(*WORKLOADS, "Service") for name in (item.name, item.namespace)})
    return tuple(value for value in distinctive(credentials_among(settings)) if value not in names)


def _settings(config: Tree) -> Iterator[tuple[str, str]]:
    for key, text in config["data"].mapping.items():
        yield key, text
        yield from _ASSIGNMENT.findall(text)
