"""JSON rows that do not make a table as they stand. Polars would take minutes, and a column for every key."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO

import polars as pl

from housecall.signals.bundle.columns import find_columns
from housecall.signals.bundle.fields import MEANINGFUL

MOST_LEVELS = 100  # an OTLP record nests a dozen deep, and Polars' time grows with the cube
MOST_SPARSE_KEYS = 200  # more, of which a row has few, are data used as keys: a map by order or by user
SPARSE_SHARE = 0.1
MOST_SPARSE_CELLS = 20_000_000  # rows times keys: a few seconds, and a gigabyte
MAX_JSON_KEYS = 50  # that are read one by one, since each costs a pass over the file
BARE = ("labels", "tags", "attributes")  # the keys inside these stand alone

_WINDOWS, _WINDOW_BYTES = 32, 2**15
_SAMPLE_ROWS = 2000
_MOST_NAMES = 20_000
_DEEPEST_COLUMN = 4
_KEY = re.compile(rb'[{,]\s*"([^"\\]{1,200})" ?:')
_TEXT = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?')
_TO_BRACES = bytes.maketrans(b"[]", b"{}")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))

Steps = tuple[str, ...]


def is_tabular(file: IO[bytes], most_cells: int) -> bool:
    return not _is_deep(file) and not _is_sparse(file, most_cells)


def _is_deep(file: IO[bytes]) -> bool:
    """Brackets in texts do not count, but to take texts out is slow and seldom needed."""
    file.seek(0)
    if not _nest(iter(partial(file.read, 2**22), b"")):
        return False
    file.seek(0)
    return _nest(_TEXT.sub(b"", line) for line in file)


def _nest(chunks: Iterable[bytes]) -> bool:
    braces = b"".join(chunk.translate(_TO_BRACES, _NOT_BRACKETS) for chunk in chunks)
    for _ in range(MOST_LEVELS):
        braces = braces.replace(b"{}", b"")
    return b"{}" in braces


def _is_sparse(file: IO[bytes], most_cells: int) -> bool:
    size, keys = file.seek(0, 2), Counter[bytes]()
    stride = max(size // _WINDOWS, _WINDOW_BYTES)
    for start in range(0, size, stride):
        file.seek(start)
        keys.update(_KEY.findall(file.read(_WINDOW_BYTES)))
    cells = len(keys) * max(keys.values(), default=0)
    sparse = len(keys) > MOST_SPARSE_KEYS and keys.total() < SPARSE_SHARE * cells
    return sparse and cells * stride / _WINDOW_BYTES > most_cells


def key_by_key(table: str, lines: pl.Series) -> tuple[pl.DataFrame, bool]:
    """The table's own columns and the commonest other keys, as text; and whether any key was left out."""
    seen = Counter[Steps]()
    for line in (*lines.gather_every(len(lines) // _SAMPLE_ROWS + 1), *_with_rare_keys(table, lines)):
        with suppress(ValueError, RecursionError):
            seen.update(list(_leaves(json.loads(line), ())))
    paths: dict[str, Steps] = {}
    for steps, _ in seen.most_common():
        paths.setdefault(".".join(steps[1:] if steps[0] in BARE and steps[1:] else steps), steps)
    names = list(paths)
    wanted = list(dict.fromkeys(_known(table, names) + names))[:MAX_JSON_KEYS]
    columns = [
        lines.str.json_path_match("$" + "".join(f"['{step}']" for step in paths[name])).rename(name) for name in wanted
    ]
    return pl.DataFrame(columns), len(names) > len(wanted)


def _known(table: str, names: list[str]) -> list[str]:
    return [names[place] for place in find_columns(table, names).values()] + sorted(MEANINGFUL.intersection(names))


def _with_rare_keys(table: str, lines: pl.Series) -> pl.Series:
    """A line with each key that has a meaning. The only one with a `level` may be the only error."""
    keys = lines.str.extract_all(r'"[A-Za-z@_. -]{1,40}" ?:').rename("key").to_frame().with_row_index("row")
    first = keys.explode("key").drop_nulls().unique("key", keep="first", maintain_order=True).head(_MOST_NAMES)
    rows = dict(zip(first["key"].str.strip_chars('": '), first["row"], strict=True))
    return lines.gather([rows[name] for name in _known(table, list(rows))])


def _leaves(value: object, steps: Steps) -> Iterator[Steps]:
    if isinstance(value, dict) and len(steps) < _DEEPEST_COLUMN:
        for key, inner in value.items():
            if key.isprintable() and not re.search(r"^$|['\\]", key):  # JSONPath could not name it
                yield from _leaves(inner, (*steps, key))
    elif steps and value is not None:
        yield steps
