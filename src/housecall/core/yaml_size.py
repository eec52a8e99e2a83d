"""Refuse YAML that is small on disk and vast once loaded."""

from dataclasses import dataclass

import yaml

from housecall.core.errors import HousecallError

MOST_LEVELS = 100  # real objects nest some 30 deep, and libyaml's composer overflows the C stack on thousands
MOST_ALIASED_NODES = 100_000  # anchors in real files repeat a few blocks; a bomb expands to billions

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class TooLargeError(HousecallError):
    pass


@dataclass
class _Extent:
    nodes: int = 1
    levels: int = 0


def check_size(document: str) -> None:
    anchored: dict[str, _Extent | None] = {}  # None while it is open
    opened: list[tuple[str | None, _Extent]] = [(None, _Extent())]
    aliased = 0
    for event in yaml.parse(document, _Loader):
        anchor, done = None, None
        if isinstance(event, yaml.AliasEvent):
            # An alias to a node that is still open is a loop, which expands for ever.
            done = anchored.get(event.anchor or "", _Extent()) or _Extent(MOST_ALIASED_NODES + 1)
            if (aliased := aliased + done.nodes) > MOST_ALIASED_NODES:
                raise TooLargeError(f"its YAML aliases expand to more than {MOST_ALIASED_NODES:,} values")
        elif isinstance(event, yaml.ScalarEvent):
            anchor, done = event.anchor, _Extent(1 + len(event.value) // 100)  # a long text, repeated, is a bomb too
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, _Extent(levels=1)))
            if event.anchor:
                anchored[event.anchor] = None
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, done = opened.pop()
        if len(opened) - 1 + (done.levels if done else 0) > MOST_LEVELS:  # an alias brings its own levels
            raise TooLargeError(f"it nests more than {MOST_LEVELS} levels deep")
        if done:
            _, parent = opened[-1]
            parent.nodes, parent.levels = parent.nodes + done.nodes, max(parent.levels, done.levels + 1)
            if anchor:
                anchored[anchor] = done
