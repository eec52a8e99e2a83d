"""The rows of a file of JSON Lines, or of indented JSON, one at a time."""

import codecs
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

from housecall.core import json_text
from housecall.core.errors import HousecallError

STDIN = "-"
LONGEST_LINE = 64 * 2**20  # characters: room for a run with its screenshots, which are then dropped

_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\x28\xb5\x2f\xfd")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

Line = tuple[int, str | None]  # its number, and its text unless that is too long


@contextmanager
def open_rows(file: str) -> Iterator[Iterator[tuple[int, object]]]:
    """As `read_rows`, of a file's name or of STDIN. Raises HousecallError."""
    try:
        with io.FileIO(sys.stdin.fileno(), closefd=False) if file == STDIN else io.FileIO(file) as raw:
            yield read_rows(io.BufferedReader(raw), file)
    except OSError as error:
        raise HousecallError(f"Cannot read {file}: {error.strerror}.") from error


def read_rows(file: io.BufferedReader, name: str) -> Iterator[tuple[int, object]]:
    """Each row with the number of its line. A line that cannot be read gives a HousecallError in place of a row."""
    start = file.peek(4)[:4]
    if start.startswith(_PACKED):
        raise HousecallError(f"{name} is not text. Unpack it, or convert it to JSON Lines.")
    encoding = _encoding(start)
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8" else "replace")
    # Files that were joined have a mark each.
    lines = ((number, line and line.lstrip("\ufeff")) for number, line in enumerate(_lines(text), 1))
    filled = (each for each in lines if each[1] is None or each[1].strip())
    if (first := next(filled, None)) is None:
        return
    opening = (first[1] or "").strip()
    rest = chain([] if opening == "[" else [first], filled)
    for number, written in _indented(rest, listed=opening == "[") if opening in ("[", "{") else rest:
        row = _parsed(written)
        if number == first[0] and isinstance(row, list) and row and all(isinstance(each, dict) for each in row):
            yield from ((number, each) for each in row)  # the whole file on one line
        else:
            yield number, row


def _indented(lines: Iterable[Line], *, listed: bool) -> Iterator[Line]:
    """Rows that are spread over lines, each as one. A row opens at the margin of the first, so a bad one ends there."""
    opening, start, size, parts = "", 0, 0, list[str]()

    def whole() -> Line:
        return start, "".join(parts).rstrip(", \t\n]" if listed else None) if size <= LONGEST_LINE else None

    for number, line in lines:
        if not opening:
            opening, start = (line or "").removesuffix((line or "").lstrip()) + "{", number
        elif line and line.startswith(opening):
            yield whole()
            start, size, parts = number, 0, []
        size += LONGEST_LINE + 1 if line is None else len(line)
        if line and size <= LONGEST_LINE:
            parts.append(line)
    if size and whole()[1] != "":
        yield whole()


def _encoding(start: bytes) -> str:
    if marked := next((name for mark, name in _MARKS if start.startswith(mark)), None):
        return marked
    return "utf-16-be" if start[:1] == b"\0" else "utf-16-le" if start[1:2] == b"\0" else "utf-8"


def _lines(text: IO[str]) -> Iterator[str | None]:
    while line := text.readline(LONGEST_LINE + 1):
        if len(line.removesuffix("\n")) <= LONGEST_LINE:
            yield line
            continue
        while line and not line.endswith("\n"):
            line = text.readline(2**20)
        yield None


def _parsed(line: str | None) -> object:
    if line is None:
        return HousecallError(f"it is longer than {LONGEST_LINE:,} characters")
    try:
        line.encode()
    except UnicodeEncodeError:  # not UTF-8, so most likely saved on Windows
        line = line.encode(errors="surrogateescape").decode("cp1252", "replace")
    try:
        return json_text.load(line.strip())
    except json_text.JsonError as error:
        return HousecallError(f"it is {error}".replace(" at line ", " at the row's line "))
