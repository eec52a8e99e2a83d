"""The commands that show a person what Housecall read. They are only ever shown, never run."""

import shlex
from dataclasses import dataclass

from housecall.signals.live.kubernetes.items import Item
from housecall.signals.live.kubernetes.resources import Resource


@dataclass(frozen=True)
class Kubectl:
    context: str = ""  # named only where the settings chose one

    def command(self, namespace: str | None, *words: str) -> str:
        place = ["-n", namespace] if namespace else []
        return shlex.join(["kubectl", *words, *place, *(["--context", self.context] if self.context else [])])

    def shows(self, item: Item) -> str:
        if item.kind == "Event":
            about = f"--field-selector=involvedObject.name={item.tree['involvedObject.name'].text}"
            return self.command(item.namespace, "get", "events", about)
        return self.command(item.namespace, "get", item.kind.lower(), item.name, "-o", "yaml")

    def lists(self, resource: Resource, namespace: str | None) -> str:
        return self.command(namespace, "get", resource.plural, *(["-A"] * (resource.namespaced and not namespace)))
