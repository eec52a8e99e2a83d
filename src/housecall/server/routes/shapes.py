"""What the API's routes have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Query
from pydantic import AfterValidator, Field

from housecall.core.incidents import Page
from housecall.core.records import Record
from housecall.server.access import GuardedRoute
from housecall.store.values import storable

PREFIX = "/api/v1"
LONGEST_PAGE = 1000
LONGEST_NAME, LONGEST_WORDS = 253, 4000  # the first as in Kubernetes
LARGEST_NUMBER = 2**31 - 1  # what both databases take

T = TypeVar("T")
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), AfterValidator(storable)]
Words = Annotated[str, Field(max_length=LONGEST_WORDS), AfterValidator(storable)]


class Problem(Record):
    error: str


@dataclass(frozen=True)
class Slice:
    limit: int
    offset: int

    def of(self, items: Sequence[T]) -> Page[T]:
        return Page(items=tuple(items[self.offset : self.offset + self.limit]), total=len(items))


async def _slice(
    limit: Annotated[int, Query(ge=0, description=f"More than {LONGEST_PAGE} gives {LONGEST_PAGE}.")] = 50,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Slice:
    return Slice(min(limit, LONGEST_PAGE), min(offset, LARGEST_NUMBER))


Paging = Annotated[Slice, Depends(_slice)]


def new_router(subject: str, prefix: str = PREFIX) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[subject],
        route_class=GuardedRoute,
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": Problem, "description": "Refused; the same request would be refused again"},
            503: {"model": Problem, "description": "Not now; try again"},
        },
    )
