"""Refuse YAML that is small on disk and vast once loaded."""

import yaml

from housecall.core.errors import HousecallError

MOST_LEVELS = 100  # real objects nest some 30 deep, and libyaml's composer overflows the C stack on thousands
MOST_ALIASED_NODES = 100_000  # anchors in real files repeat a few blocks; a bomb expands to billions

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class TooLargeError(HousecallError):
    pass


def check_size(document: str) -> None:
    sizes: dict[str, int] = {}
    opened: list[tuple[str | None, int]] = []
    nodes = aliased = 0
    for event in yaml.parse(document, _Loader):
        if isinstance(event, yaml.AliasEvent):
            # An alias to a node that is still open is a loop, which expands for ever.
            looped = any(anchor == event.anchor for anchor, _ in opened)
            size = MOST_ALIASED_NODES + 1 if looped else sizes.get(event.anchor or "", 1)
            nodes, aliased = nodes + size, aliased + size
            if aliased > MOST_ALIASED_NODES:
                raise TooLargeError(f"its YAML aliases expand to more than {MOST_ALIASED_NODES:,} values")
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100  # a long text, repeated, is a bomb too
            nodes += size
            if event.anchor:
                sizes[event.anchor] = size
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            nodes += 1
            if len(opened) > MOST_LEVELS:
                raise TooLargeError(f"it nests more than {MOST_LEVELS} levels deep")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor or ""] = nodes - before
