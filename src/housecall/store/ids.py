"""Finding a record by the start of its id, as people type it."""

from collections.abc import Mapping
from typing import TypeVar

import sqlalchemy as sa

from housecall.core.errors import StoreError

T = TypeVar("T")

LAST = "last"  # stands for the newest
CANDIDATES = 5  # enough to choose from when a start fits several


def starts_with(column: sa.ColumnElement[str], start: str) -> sa.ColumnElement[bool]:
    """An empty start fits nothing, so that an unset shell variable never picks a record."""
    return column.istartswith(start, autoescape=True) if start else sa.false()


def the_one(
    found: Mapping[str, T], start: str, plural: str, missing: StoreError, several: type[StoreError] = StoreError
) -> T:
    """`found` is by id. Raises `missing` if it is empty, and `several` if the start is too short to tell."""
    if not found:
        raise missing
    if start in found:
        return found[start]
    if len(found) > 1:
        named = ", ".join(list(found)[:CANDIDATES])
        raise several(f"Several {plural} start with '{start}', among them {named}. Give more of the id.")
    return next(iter(found.values()))
