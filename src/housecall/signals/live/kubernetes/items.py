"""An object as the API sent it, less its bulk, and with the times at which it was written."""

import json
from dataclasses import dataclass
from datetime import datetime

from housecall.signals.kubernetes.credentials import SETTING_LIMIT
from housecall.signals.kubernetes.tree import Json, Tree

# The rest are never held, since `last-applied-configuration` and its like repeat the whole object.
REVISION = "deployment.kubernetes.io/revision"
FORMER_REVISIONS = "deployment.kubernetes.io/revision-history"
CHANGE_CAUSE = "kubernetes.io/change-cause"
MAIN_CONTAINER = "kubectl.kubernetes.io/default-container"
_ANNOTATIONS = (REVISION, FORMER_REVISIONS, CHANGE_CAUSE, MAIN_CONTAINER)

_CONTENT = ("f:spec", "f:data", "f:binaryData", "f:revision", "f:metadata.f:labels")
_TOKEN_VOLUME = "kube-api-access-"  # added to every pod, under a name of its own
_PER_POD = ("nodeName", "hostname")


@dataclass(frozen=True)
class Write:
    """The last time that one client, such as helm, changed the object."""

    time: datetime | None  # scaling records none
    client: str
    parts: frozenset[str]  # which of the object's content, and its `f:template`, that client has set


@dataclass(frozen=True, eq=False)
class Item:
    kind: str
    namespace: str
    name: str
    tree: Tree
    created: datetime | None
    writes: tuple[Write, ...]
    pod_spec: Tree  # of a pod or a template. Pods that are alike share one

    @property
    def changed(self) -> datetime | None:
        """A time since which its spec, data and labels have stood as they are."""
        content = [write.time for write in self.writes if write.parts]
        # After an undated write, its controller's answer in the status is the nearest thing to a date.
        times = content if all(content) else [write.time for write in self.writes]
        return max(filter(None, times), default=None)

    @property
    def owner(self) -> tuple[str, str]:
        """The kind and name of its controller."""
        owners = (one for one in self.tree["metadata.ownerReferences"].items if one["controller"].flag)
        return next(((one["kind"].text, one["name"].text) for one in owners), ("", ""))

    def annotation(self, key: str) -> str:
        return self.tree["metadata.annotations"].mapping.get(key, "")


def read_item(kind: str, found: Json, specs: dict[str, Json]) -> Item:
    """Takes `found` apart. `specs` holds the pod specs that have been seen."""
    tree = Tree(found)
    found["kind"] = kind
    writes = () if kind == "Event" else tuple(map(_write, tree["metadata.managedFields"].items))
    if isinstance(metadata := found.get("metadata"), dict):
        metadata.pop("managedFields", None)
        annotations = tree["metadata.annotations"].mapping
        metadata["annotations"] = {key: annotations[key] for key in _ANNOTATIONS if key in annotations}
    if kind == "Node" and isinstance(found.get("status"), dict):
        found["status"].pop("images", None)
    if kind == "ConfigMap":
        found |= thinned(tree, SETTING_LIMIT)
    spec = tree["spec.template.spec"] or tree["spec.jobTemplate.spec.template.spec"] or tree["data.spec.template.spec"]
    if kind == "Pod" and isinstance(found.get("spec"), dict):
        common = found["spec"]
        found["spec"] = {key: common.pop(key) for key in _PER_POD if key in common}
        _drop_token_volume(common)
        spec = Tree(specs.setdefault(json.dumps(common), common))
    name, namespace = tree["metadata.name"].text, tree["metadata.namespace"].text
    return Item(kind, namespace, name, tree, tree["metadata.creationTimestamp"].time, writes, spec)


def thinned(config_map: Tree, longest: int) -> Json:
    """Its entries, with only the keys of those that are binary or longer than this."""
    entries = config_map["data"].mapping
    kept = {key: text for key, text in entries.items() if len(text) <= longest}
    others = (key for key in (*entries, *config_map["binaryData"].mapping) if key not in kept)
    return {"data": kept, "binaryData": dict.fromkeys(others, "")}


def _write(entry: Tree) -> Write:
    fields = Tree() if entry["subresource"].text == "status" else entry["fieldsV1"]
    parts = frozenset(part.rpartition(".")[2] for part in (*_CONTENT, "f:spec.f:template") if fields[part])
    return Write(entry["time"].time, entry["manager"].text, parts)


def _drop_token_volume(spec: Json) -> None:
    containers = [one.value for key in ("containers", "initContainers") for one in Tree(spec)[key].items]
    for holder, key in ((spec, "volumes"), *((one, "volumeMounts") for one in containers)):
        if isinstance(holder, dict) and key in holder:
            entries = Tree(holder[key]).items
            holder[key] = [one.value for one in entries if not one["name"].text.startswith(_TOKEN_VOLUME)]
