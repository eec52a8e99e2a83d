"""A long list, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from housecall.core.incidents import Page

PAGE_SIZE = 50

T = TypeVar("T")


@dataclass(frozen=True)
class Paging:
    number: int  # from 1
    total: int

    @classmethod
    def of(cls, asked: str, total: int) -> "Paging":
        """A list may have shrunk since its link was made, so a page past the end is the last."""
        return cls(min(_number(asked), cls(1, total).last), total)

    @classmethod
    def holding(cls, index: int, total: int) -> "Paging":
        return cls(index // PAGE_SIZE + 1, total)

    @property
    def last(self) -> int:
        return max(-(-self.total // PAGE_SIZE), 1)

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE

    @property
    def end(self) -> int:
        return min(self.offset + PAGE_SIZE, self.total)

    def cut(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset : self.end]


def read_page(asked: str, read: Callable[..., Page[T]]) -> tuple[tuple[T, ...], Paging]:
    """`read` takes a `limit` and an `offset`."""
    page = read(limit=PAGE_SIZE, offset=(_number(asked) - 1) * PAGE_SIZE)
    paging = Paging.of(asked, page.total)
    if paging.number < _number(asked):
        page = read(limit=PAGE_SIZE, offset=paging.offset)
    return page.items, paging


def _number(asked: str) -> int:
    return max(int(asked), 1) if asked.isdecimal() and len(asked) < 8 else 1
