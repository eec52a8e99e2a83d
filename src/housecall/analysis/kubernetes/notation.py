"""Quantities and label selectors: what they mean, and how to write them for people."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from housecall.core.cluster import Labels, PodSpec, Requirement, Selector
from housecall.core.phrases import first_few

_SCALES: dict[str, Decimal] = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", start=1)},
}
MOST_NAMES = 4  # more would crowd the mechanism out of a summary


def amount(quantity: str) -> Decimal:
    """The value of `250m`, `1.5Gi` or `1e3`. What is not a quantity counts as nothing."""
    found = re.fullmatch(r"\+?((?:[0-9]{1,24}\.?[0-9]{0,24}|\.[0-9]{1,24})(?:[eE][+-]?[0-9]{1,2})?)(\w{0,2})", quantity)
    return Decimal(found[1]) * _SCALES.get(found[2], Decimal(0)) if found else Decimal(0)


def written(resource: str, value: Decimal) -> str:
    if resource.endswith("cpu") and value != value.to_integral_value():
        return f"{value * 1000:.0f}m"
    if re.search("memory|storage$|hugepages", resource) and value >= _SCALES["Mi"]:
        unit = "Gi" if value >= _SCALES["Gi"] else "Mi"
        return f"{value / _SCALES[unit]:.2f}".rstrip("0").removesuffix(".") + unit
    return f"{value:.0f}"


def pod_total(spec: PodSpec, limits: bool = False) -> dict[str, Decimal]:
    """What a pod needs: its containers together, or its largest init container. A missing request takes the limit."""
    total: dict[str, Decimal] = {}
    for container in sorted(spec.containers, key=lambda container: container.init):
        for resource, quantity in (container.limits if limits else container.limits | container.requests).items():
            before = total.get(resource, Decimal(0))
            total[resource] = max(before, amount(quantity)) if container.init else before + amount(quantity)
    return total


def holds(requirement: Requirement, labels: Labels) -> bool:
    value = labels.get(requirement.key)
    if requirement.operator in ("Gt", "Lt"):
        if value is None or not requirement.values:
            return False
        bound = amount(requirement.values[0])
        return amount(value) > bound if requirement.operator == "Gt" else amount(value) < bound
    if requirement.operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (requirement.operator == "Exists")
    return (value in requirement.values) == (requirement.operator == "In")


def selects(selector: Selector, labels: Labels) -> bool:
    return all(holds(requirement, labels) for requirement in selector)


def carries(labels: Labels | None, wanted: Labels) -> bool:
    return labels is not None and wanted.items() <= labels.items()


def letters(name: str) -> str:
    """A name without its case and punctuation, so that `BILLING_API` compares equal to `billing-api`."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def pairs(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())


def terms(selector: Iterable[Requirement]) -> str:
    return ",".join(map(_term, selector))


def _term(one: Requirement) -> str:
    if one.operator == "In" and len(one.values) == 1:
        return f"{one.key}={one.values[0]}"
    return f"{one.key} {one.operator}" + (f" ({','.join(one.values)})" if one.values else "")


def names(items: Iterable[object], otherwise: str = "none") -> str:
    return first_few(map(str, items), MOST_NAMES) or otherwise
