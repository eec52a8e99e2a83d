"""The rows of a JSON Lines file, a line at a time."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import IO

from housecall.core.errors import HousecallError

LONGEST_LINE = 64 * 2**20  # characters: room for a run with its screenshots, which are then dropped

_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\x28\xb5\x2f\xfd")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_rows(file: io.BufferedReader, name: str) -> Iterator[tuple[int, object]]:
    """Each row with the number of its line. A line that cannot be read gives a HousecallError in place of a row."""
    start = file.peek(4)[:4]
    if start.startswith(_PACKED):
        raise HousecallError(f"{name} is not text. Unpack it, or convert it to JSON Lines.")
    encoding = _encoding(start)
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8" else "replace")
    first = True
    for number, line in enumerate(_lines(text), 1):
        if line is None:
            yield number, HousecallError(f"it is longer than {LONGEST_LINE:,} characters")
        elif line := line.strip().lstrip("\ufeff"):  # files that were joined have a mark each
            if first and line in ("[", "{"):
                raise HousecallError(
                    f"{name} is indented JSON. Give one object a line, as `jq -c '.[]'` does for a list."
                )
            row = _parsed(line)
            whole_file = first and isinstance(row, list) and row and all(isinstance(each, dict) for each in row)
            yield from ((number, each) for each in (row if whole_file and isinstance(row, list) else [row]))
            first = False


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


def _parsed(line: str) -> object:
    try:
        line.encode()
    except UnicodeEncodeError:  # not UTF-8, so most likely saved on Windows
        line = line.encode(errors="surrogateescape").decode("cp1252", "replace")
    try:
        return json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        return HousecallError(f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})")
    except (ValueError, RecursionError):
        return HousecallError("it is nested too deeply, or holds too long a number")
