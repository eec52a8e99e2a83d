"""Which of Loki's labels name the service and the namespace, and the LogQL that follows from that."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from housecall.core.errors import SourceError
from housecall.core.promql import any_of, quote
from housecall.signals.labels import SERVICE_LABELS, WORKLOAD_LABELS
from housecall.signals.live.logs import trouble
from housecall.signals.live.logs.lines import service_name
from housecall.signals.live.logs.loki_api import LokiApi
from housecall.signals.live.logs.store import Selection, Span
from housecall.signals.live.wording import census

PODS = ("pod", "k8s_pod_name", "pod_name", "kubernetes_pod_name")
CONTAINERS = ("container", "k8s_container_name", "container_name", "kubernetes_container_name")
NAMESPACES = ("namespace", "k8s_namespace_name", "namespace_name", "kubernetes_namespace_name", "service_namespace")
LEVELS = ("level", "severity", "severity_text", "lvl")
SERVICES = (
    *(*SERVICE_LABELS, *WORKLOAD_LABELS, "k8s_deployment_name", "compose_service"),
    *(*PODS, *CONTAINERS, "unit", "job"),
)
UNNAMED = "unknown_service"  # what Loki puts in `service_name` when it finds no name
NEARLY_ALL = 0.9  # of the streams that the best label names; a likelier label that names as many is taken instead

# The parser makes a label of the match, so that one filter can take a line for its words or for its level.
_MATCH = "housecall_trouble"
_IS_LEVEL = quote(f"(?i)({'|'.join(trouble.LEVELS)})")
TROUBLE = f" | regexp {quote(f'(?P<{_MATCH}>{trouble.PATTERN})')} | " + " or ".join(
    [f'{_MATCH}!=""', *(f"{label}=~{_IS_LEVEL}" for label in (*LEVELS, "detected_level"))]
)


@dataclass(frozen=True)
class Streams:
    label: str  # that names the service
    scope: tuple[str, ...]  # matchers that every query has
    unnamed: int = 0  # streams in scope that lack the label
    values: set[str] = field(default_factory=set)  # of the label, as far as they have been seen

    def name(self, value: str) -> str:
        return service_name(value, self.label in PODS)

    def values_of(self, services: Collection[str]) -> list[str]:
        return sorted(value for value in self.values if self.name(value) in services)

    def selector(self, values: Sequence[str] | None = None) -> str:
        """Without `values`, of every service."""
        if values is None:
            return _braced([f'{self.label}=~".+"', *self.scope])
        matcher = f"={quote(values[0])}" if len(values) == 1 else f"=~{any_of(values)}"
        return _braced([self.label + matcher, *self.scope])

    def logql(self, selection: Selection) -> str:
        values = None if not selection.services else self.values_of(selection.services)
        return self.selector(values) + (TROUBLE if selection.trouble else "")


async def discover(api: LokiApi, span: Span, given: str | None, selector: str, namespace: str | None) -> Streams | None:
    """None if Loki holds nothing for that time."""
    labels = set(await api.listed("/labels", span))
    if not labels:
        return None
    candidates = [label for label in ([given] if given else SERVICES) if label in labels]
    if not candidates:
        lack = f"No stream has the label {given}" if given else "No label is known to name a service"
        raise SourceError(f"{lack}. Set `service_label` to one of: {', '.join(sorted(labels)[:30])}.")
    scope = [selector] if selector else []
    spaces = [label for label in NAMESPACES if label in labels] if namespace else []
    scopes = [[*scope, f"{label}={quote(namespace or '')}"] for label in spaces] or [scope]
    for each in scopes:  # two collectors may each have their own word for the namespace
        try:
            matches = [_braced([f'{label}=~".+"', *each]) for label in candidates]
            found = await api.listed("/series", span, {"match[]": matches})
        except SourceError:  # too many to list
            return Streams(candidates[0], tuple(each))
        if found:
            return _choose(candidates, list({tuple(sorted(one.items())): one for one in found}.values()), tuple(each))
    return Streams(candidates[0], tuple(scopes[0]))


def unnamed_note(streams: Streams) -> str:
    count = f"{streams.unnamed:,} stream{' lacks' if streams.unnamed == 1 else 's lack'}"
    return (
        f"{count} the label {streams.label} and went unread. "
        "Set `service_label` to one that all have, or `selector` to leave them out."
    )


def summary(streams: Streams) -> str:
    return census(set(map(streams.name, streams.values)), f"the label {streams.label}")


def _choose(candidates: Sequence[str], streams: Sequence[Mapping[str, str]], scope: tuple[str, ...]) -> Streams:
    named = {label: sum(each.get(label, UNNAMED) != UNNAMED for each in streams) for label in candidates}
    label = next(label for label in candidates if named[label] >= NEARLY_ALL * max(named.values()))
    values = [each[label] for each in streams if label in each]
    return Streams(label, scope, len(streams) - len(values), set(values))


def _braced(matchers: Sequence[str]) -> str:
    return "{" + ", ".join(matchers) + "}"
