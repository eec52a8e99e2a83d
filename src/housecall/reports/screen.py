"""Laying text out in a terminal's columns and rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.text import Text

from housecall.reports.text import plain, split_commands

MARGIN = 9  # the column of labels
COMMAND = "cyan"  # also marks a piece that is never broken across lines
CUT = "..."
GAP = "  "  # between columns

Piece = tuple[str, str]  # text and its style
_WORD = re.compile(r" +|[^ ]+")


@dataclass(frozen=True)
class Entry:
    """A paragraph beside its label. Of several in a row with one label, only the first shows it."""

    label: str
    lines: Sequence[Text]
    label_style: str = "bold"
    margin: int = MARGIN


@dataclass(frozen=True)
class Screen:
    width: int = 80
    encoding: str = "utf-8"

    def clean(self, text: str) -> str:
        """Escaped before it is measured, since an escape is wider than what it stands for."""
        return plain(text).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def can_show(self, text: str) -> bool:
        return self.clean(text) == text

    def clip(self, text: str, width: int) -> str:
        text = self.clean(text)
        return text if cell_len(text) <= width else set_cell_size(text, max(width - len(CUT), 0)) + CUT

    def wrap(self, *pieces: Piece | str, limit: int | None = None, margin: int = MARGIN, indent: int = 0) -> list[Text]:
        """Lines to stand beside a label, cut after `limit` of them. All but the first are indented."""
        room = self.width - margin - indent
        styled = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
        filled = _fill(self._words(styled, room), room, indent)
        lines = list(islice(filled, limit))
        if lines and next(filled, None) is not None:
            lines[-1].truncate(self.width - margin - len(CUT))
            lines[-1].rstrip()
            lines[-1].append(CUT, "dim")
        return lines

    def step(self, bullet: str, text: str) -> list[Text]:
        """A command that ends a step gets a line of its own, with nothing that would be copied along with it."""
        pieces = split_commands(text.strip())
        if len(pieces) > 1 and pieces[-1] == (".", False):
            pieces.pop()
        closing = pieces.pop()[0] if pieces and pieces[-1][1] else None
        prose = [(f"`{piece}`", COMMAND) if is_command else (piece, "") for piece, is_command in pieces]
        lines = self.wrap((bullet, "dim"), *prose, indent=len(bullet))
        if closing is not None:
            lines.append(Text.assemble(" " * len(bullet), (self.clean(closing), COMMAND)))
        return lines

    def table(self, rows: Sequence[Sequence[str]], narrowest_last: int) -> list[Text]:
        """A line a row. The last column gets the width that the others leave, and is cut to it."""
        widths = [max(map(cell_len, column)) + len(GAP) for column in list(zip(*rows, strict=True))[:-1]]
        room = max(self.width - sum(widths), narrowest_last)
        return [Text("".join(map(set_cell_size, row, widths)) + self.clip(row[-1], room)) for row in rows]

    def rows(self, entry: Entry) -> int:
        """The rows that an entry takes, counting those that the terminal adds by folding a long command."""
        return sum(
            1
            if line.cell_len + entry.margin <= self.width
            # A wide character that does not fit at the end of a row leaves one cell unused.
            else -(-(line.cell_len + entry.margin) // (self.width - (not line.plain.isascii())))
            for line in entry.lines
        )

    def _words(self, pieces: Iterable[Piece], room: int) -> Iterator[Piece]:
        for text, style in pieces:
            if style == COMMAND:
                yield self.clean(text), style
                continue
            for match in _WORD.finditer(self.clean(text)):
                word = match.group()
                yield from ((part, style) for part in (chop_cells(word, room) if cell_len(word) > room else [word]))


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table with nothing cut, a line a row."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [GAP.join(map(set_cell_size, row, widths)).rstrip() for row in rows]


def _fill(words: Iterable[Piece], room: int, indent: int) -> Iterator[Text]:
    line, used, gap = Text(), -indent, ""
    for word, style in words:
        if word.isspace():
            gap += word
            continue
        size = cell_len(word)
        if used + len(gap) + size > room:
            if line:
                yield line
                line, used = Text(" " * indent), 0
            gap = ""
        line.append(gap)
        line.append(word, style)
        used, gap = used + len(gap) + size, ""
    if line:
        yield line


BLANK = Entry("", [Text()], margin=0)


def fit(ranked: Sequence[tuple[int, Entry]], screen: Screen, height: int) -> list[Entry]:
    """Keep the entries that fit, whole and in their order. The lower its rank, the sooner an entry gets its rows."""
    kept: dict[int, Entry] = {}
    for position, (_, entry) in sorted(enumerate(ranked), key=lambda item: item[1][0]):
        if (rows := screen.rows(entry)) <= height:
            kept[position] = entry
            height -= rows
    return [kept[position] for position in sorted(kept)]


def compose(entries: Iterable[Entry]) -> Text:
    lines = []
    previous = ""
    for entry in entries:
        if not entry.lines:
            continue
        shown = replace(entry, label="") if entry.label == previous else entry
        previous = entry.label
        for index, line in enumerate(entry.lines):
            label = shown.label if index == 0 else ""
            lines.append(Text.assemble((label, entry.label_style), " " * (entry.margin - len(label)), line))
    return Text("\n").join(lines)
