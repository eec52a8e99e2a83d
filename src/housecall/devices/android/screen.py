"""Find an element in what `uiautomator dump` printed."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from housecall.devices.android.arguments import Element

_BOUNDS = re.compile(r"\[(-?\d{1,6}),(-?\d{1,6})\]\[(-?\d{1,6}),(-?\d{1,6})\]")


@dataclass(frozen=True)
class View:
    text: str  # empty for a password
    description: str
    id: str
    checked: bool
    enabled: bool
    centre: tuple[int, int]

    def matches(self, wanted: Element) -> bool:
        return (
            wanted.text in (None, self.text)
            and wanted.description in (None, self.description)
            and wanted.id in (None, self.id, self.id.partition(":id/")[2])
        )


def views_in(dump: bytes) -> list[View] | None:
    """Those that take up room on the screen. None if there is no dump, as when the screen would not hold still."""
    # From the root element on, which leaves out the tool's own remarks, and any entity that could be expanded.
    start, end = dump.find(b"<hierarchy"), dump.rfind(b"</hierarchy>")
    if not 0 <= start < end:
        return None
    try:
        root = ElementTree.fromstring(dump[start:end].decode(errors="replace") + "</hierarchy>")
    except ElementTree.ParseError:
        return None
    return [view for node in root.iter("node") if (view := _view(node))]


def _view(node: ElementTree.Element) -> View | None:
    if not (bounds := _BOUNDS.fullmatch(node.get("bounds", ""))):
        return None
    left, top, right, bottom = map(int, bounds.groups())
    if right <= max(left, 0) or bottom <= max(top, 0):
        return None
    return View(
        text="" if node.get("password") == "true" else node.get("text", ""),
        description=node.get("content-desc", ""),
        id=node.get("resource-id", ""),
        checked=node.get("checked") == "true",
        enabled=node.get("enabled") != "false",
        centre=((max(left, 0) + right) // 2, (max(top, 0) + bottom) // 2),
    )
