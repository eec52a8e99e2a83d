"""The indented `Key: value` outline that `kubectl describe` prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from housecall.signals.kubernetes import notation

MOST_LEVELS = 12  # descriptions nest six deep; anything deeper is someone's script, and is kept flat
_TITLE = re.compile(r"[A-Z][\w -]{0,40}:(?:\s|$)")


@dataclass(slots=True)
class Entry:
    line: str = ""
    key: str = ""
    value: str = ""
    children: list["Entry"] = field(default_factory=list)

    def __getitem__(self, key: str) -> "Entry":
        for child in self.children:  # thrice as fast as `next` of a generator, and asked for each field
            if child.key == key:
                return child
        return _ABSENT

    def __bool__(self) -> bool:
        return self is not _ABSENT

    def below(self) -> Iterator[str]:
        for child in self.children:
            yield child.line
            yield from child.below()

    @property
    def text(self) -> str:
        return notation.shown(self.value)

    @property
    def texts(self) -> list[str]:
        """A value that goes on over the following lines."""
        return [text for text in (self.text, *map(str.strip, self.below())) if text]

    @property
    def mapping(self) -> dict[str, str]:
        return {child.key: child.value for child in self.children}

    @property
    def rows(self) -> list[dict[str, str]]:
        return list(notation.rows(list(self.below())))


_ABSENT = Entry()


def outline(text: str) -> Entry:
    root = Entry(line=text)
    stack = [(-1, root)]
    for line in text.split("\n"):
        content = line.strip()
        if not content:
            continue
        indent = len(line) - len(line.lstrip())
        key, _, value = content.replace(":\t", ": ").partition(": ")
        entry = Entry(line, key.removesuffix(":"), value.strip())
        if indent == 0 and not _TITLE.match(line):
            # A message is printed with its own line breaks, and what follows it belongs where it did before.
            stack[-1][1].children.append(entry)
            continue
        while stack[-1][0] >= indent:
            stack.pop()
        stack[-1][1].children.append(entry)
        if len(stack) < MOST_LEVELS:
            stack.append((indent, entry))
    return root
