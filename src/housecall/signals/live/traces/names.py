"""Call a traced service what the other sources call it: `cart`, where a mesh says `cart.shop`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from housecall.signals.live.source import Query

_LABEL = r"[a-z0-9][a-z0-9-]*"
_DOTTED = re.compile(rf"(?P<name>{_LABEL})\.(?P<space>{_LABEL})(?P<sure>\.svc(?:\.[a-z0-9.-]+)?(?::[0-9]+)?)?")
_SLASHED = re.compile(rf"(?P<space>{_LABEL})(?P<sure>/)(?P<name>{_LABEL})")
_USUAL_NAMESPACES = ("default", "istio-system", "istio-ingress")


def plain_names(stored: Iterable[str], query: Query) -> dict[str, str]:
    """Each stored name's plain one. Only names are consulted, so that spans and dependencies agree.

    A dot need not mean a namespace. It does if the ending is the event's namespace, a usual one, that of several
    services, or all that parts a name from a lead. Namesakes in two namespaces stay apart.
    """
    names = {name: name for name in stored}
    parts = {name: found for name in names if (found := _DOTTED.fullmatch(name) or _SLASHED.fullmatch(name))}
    sharing = Counter(found["space"] for found in parts.values())
    asked = {query.service, *query.leads}
    spaces = {query.namespace, *_USUAL_NAMESPACES} | {
        found["space"]
        for found in parts.values()
        if found["sure"] or sharing[found["space"]] > 1 or found["name"] in asked
    }
    spaces -= {found["space"] for name, found in parts.items() if name in asked}  # the others write it so too
    homes = Counter(name for name, _ in {found.group("name", "space") for found in parts.values()})
    for name, found in parts.items():
        if found["space"] in spaces and (homes[found["name"]] == 1 or found["space"] == query.namespace):
            names[name] = found["name"]
    return names


def unknown(name: str, known: Collection[str]) -> str:
    """Why there are no traces for a service, with the names that may have been meant."""
    holding = sorted(each for each in known if name.lower() in each.lower())
    near = list(dict.fromkeys([*holding, *get_close_matches(name, sorted(known))]))[:3]
    return f"it has no service {name}" + (f" (nearest: {', '.join(near)})" if near else "")
