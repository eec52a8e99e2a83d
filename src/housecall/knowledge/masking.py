"""Redact a document, and keep the number of each line."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from housecall.core.redaction import MASK, is_secret_name, redact

Lines = list[tuple[int, str]]

_EMPHASIS = re.compile(r"\*+|`+|\\(?=[_*])|(?<!\w)_+|(?<!\w_)(?<=\w)_+(?!\w)")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
LONGEST_LABEL = 40  # a longer cell is a sentence, not the name of a value


def masked(lines: Sequence[tuple[int, str]]) -> Lines:
    """Not line by line, since a key spans lines; but by section, since few of those have a word that needs a look."""
    starts = [place for place, (_, text) in enumerate(lines) if not place or text.startswith("## ")]
    sections = (lines[start:end] for start, end in pairwise([*starts, len(lines)]))
    whole = [
        line for each in sections for line in _numbered(each, redact("\n".join(text for _, text in each)).split("\n"))
    ]
    return [(number, _without_emphasis(text)) for number, text in _tables(whole)]


def _numbered(before: Sequence[tuple[int, str]], after: Sequence[str]) -> Lines:
    """A mask may stand for several lines, so each line that is unchanged is looked for further on."""
    if len(before) == len(after):
        return [(number, text) for (number, _), text in zip(before, after, strict=True)]
    found, place, lost = [], 0, len(before) - len(after)
    for text in after:
        if MASK not in text:
            skipped = next((step for step in range(lost + 1) if before[place + step][1] == text), 0)
            place, lost = place + skipped, lost - skipped
        found.append((before[min(place, len(before) - 1)][0], text))
        place += 1
    return found


def _without_emphasis(text: str) -> str:
    """`**Password:** x` hides from the patterns what `Password: x` does not."""
    bare = _EMPHASIS.sub("", text)
    return hidden if bare != text and (hidden := redact(bare)).count(MASK) > text.count(MASK) else text


def _tables(lines: Lines) -> Iterator[tuple[int, str]]:
    """In a table a value is named by the cell above it, or by the one before it."""
    header: list[str] = []
    for place, (number, text) in enumerate(lines):
        cells = _CELL_BORDER.split(text)
        if len(cells) == 1 or _is_rule(text):
            header = header if len(cells) > 1 else []
            yield number, text
            continue
        if place + 1 < len(lines) and _is_rule(lines[place + 1][1]):
            header = cells
            if sum(bool(cell.strip()) for cell in cells) > 2:  # with two, it may be a name and its value
                yield number, text
                continue
        elif not header and not text.lstrip().startswith("|"):  # a shell's pipe
            yield number, text
            continue
        above = [*(header if header is not cells else []), *[""] * len(cells)]
        named = zip(cells, ["", *cells], above, strict=False)
        yield number, "|".join(f" {MASK} " if _is_secret(*each) else each[0] for each in named)


def _is_rule(text: str) -> bool:
    return "|" in text and "-" in text and not text.strip("|-: \t")


def _is_secret(cell: str, *labels: str) -> bool:
    value = _EMPHASIS.sub("", cell).strip()
    names = [
        "_".join(_EMPHASIS.sub("", label).strip(": ").split())
        for label in labels
        if len(label.strip()) <= LONGEST_LABEL
    ]
    if not value or " " in value:
        return False
    return any(is_secret_name(name) and redact(f"{name}={value}").endswith(MASK) for name in names if name)
