"""The credentials that variables and ConfigMaps give away, so that they can be masked wherever they turn up."""

import re
from collections.abc import Iterator

from housecall.core.redaction import distinctive
from housecall.signals.kubernetes.credentials import SETTING_LIMIT, credentials_in
from housecall.signals.kubernetes.tree import Tree
from housecall.signals.live.kubernetes.inventory import Stock
from housecall.signals.live.kubernetes.resources import WORKLOADS

HOLDERS = ("Pod", *WORKLOADS, "ReplicaSet", "ConfigMap")

# A line of a properties, INI, YAML or JSON file.
_ASSIGNMENT = re.compile(r"""(?m)^[ \t"']*([\w.-]{1,100})["']?[ \t]*[:=][ \t]*["']?([^\s"']{6,500})["']?,?[ \t\r]*$""")


def credentials_seen(stock: Stock) -> tuple[str, ...]:
    specs = {id(item.pod_spec.value): item.pod_spec.value for item in stock.of(*HOLDERS, "ControllerRevision")}
    documents = [Tree({"spec": spec}) for spec in specs.values()]
    for config in stock.of("ConfigMap"):
        documents += [config.tree, *_assignments(config.tree)]
    # One that is part of a component's name cannot be hidden without renaming the component.
    names = " ".join({name for item in stock.of(*WORKLOADS, "Service") for name in (item.name, item.namespace)})
    found = distinctive(value for document in documents for value in credentials_in(document))
    return tuple(value for value in found if value not in names)


def _assignments(config: Tree) -> Iterator[Tree]:
    for text in config["data"].mapping.values():
        if len(text) <= SETTING_LIMIT:
            yield from (Tree({"data": {key: value}}) for key, value in _ASSIGNMENT.findall(text))
