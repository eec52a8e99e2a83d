"""The memory as one caller may use it. The API, the console and MCP all come through here."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, AwareDatetime, Field, model_validator

from housecall.core.access import SPACE, Actor
from housecall.core.errors import HousecallError, StoreError
from housecall.core.records import Record
from housecall.core.trajectories import Added, Hit, Rejected, Situation, Trajectory, Turn
from housecall.server.access import ForbiddenError
from housecall.server.context import Context
from housecall.server.routes.shapes import Name
from housecall.store.values import storable

if TYPE_CHECKING:
    from housecall.memory.library import Memory

MOST_HITS = 10
MOST_RECEIPTS = 1000
NO_SUCH_RUN = "This space of the memory has no such run."

Text = Annotated[str, AfterValidator(storable)]


class Search(Record):
    task: Text = Field(min_length=1, description="What you are trying to do, in a sentence.")
    observation: Text = Field(default="", description="What you see now. Leave it out to find how runs began.")
    recent: tuple[Turn, ...] = Field(default=(), description="Your last few steps, oldest first.")
    limit: int = Field(default=3, ge=1, le=MOST_HITS)


class Outcome(Record):
    receipts: tuple[Name, ...] = Field(min_length=1, max_length=MOST_RECEIPTS, description="Of the hits you used.")
    success: bool | None = Field(default=None, description="Whether your task succeeded.")
    score: float | None = Field(default=None, ge=0, le=1, description="In place of `success`: how well it went.")

    @model_validator(mode="after")
    def _one_verdict(self) -> Self:
        if (self.success is None) == (self.score is None):
            raise ValueError("give `success` or `score`, but not both")
        return self


class Counted(Record):
    counted: int = Field(description="A receipt counts once, and only for whoever was given it.")


class Deleted(Record):
    deleted: int


class Contributor(Record):
    name: str
    runs: int
    successful: int
    reports: int = 0  # of outcomes, by those who used its runs
    standing: float = Field(default=0.0, description="From -1 (its runs mislead) through 0 (unknown) to 1.")


class Ranker(Record):
    kind: str
    version: int
    trained_at: AwareDatetime | None
    outcomes: int


class Overview(Record):
    space: str
    spaces: tuple[str, ...] = Field(description="Those that the token may use.")
    runs: int
    successful: int
    chunks: int
    embedder: str | None = Field(description="None while search goes by words alone.")
    ranker: Ranker
    producers: tuple[Contributor, ...] = Field(description="Best standing first.")


@dataclass(frozen=True)
class Sharer:
    """A `space` of None is the caller's first. Every method blocks, and raises HousecallError."""

    context: Context
    actor: Actor
    address: str = ""

    def space(self, asked: str | None) -> str:
        space = self.actor.spaces[0] if asked is None else asked
        if not re.fullmatch(SPACE, space):
            raise HousecallError("A space's name has up to 64 letters, digits and . _ -")
        if not self.actor.may_use(space):  # the same answer whether or not there is such a space
            raise ForbiddenError(f"{self.actor.name} may not use that space, only {', '.join(self.actor.spaces)}.")
        return space

    def spaces(self) -> tuple[str, ...]:
        others = self.context.store.trajectories.spaces() if self.actor.may("admin") else ()
        return tuple(dict.fromkeys((*self.actor.spaces, *others)))

    @contextmanager
    def opened(self, space: str | None) -> Iterator["Memory"]:
        from housecall.memory.library import open_space

        with open_space(self.context.home, self.space(space), config=self.context.config) as memory:
            yield memory

    def overview(self, space: str | None) -> Overview:
        from housecall.memory.ranking import Reranker

        with self.opened(space) as memory:
            stats, reranker = memory.stats(), Reranker(memory.store, memory.space)
            standings, learned = {each.producer: each for each in reranker.standings()}, reranker.learned()
        producers = [Contributor(**dict(each)) for each in stats.producers]
        producers = [
            each.model_copy(update={"reports": known.reports, "standing": known.standing})
            if (known := standings.get(each.name))
            else each
            for each in producers
        ]
        return Overview(
            **stats.model_dump(include={"space", "runs", "successful", "chunks", "embedder"}),
            spaces=self.spaces(),
            ranker=Ranker(**learned.model_dump(include=set(Ranker.model_fields))),
            producers=tuple(sorted(producers, key=lambda each: (-each.standing, -each.runs, each.name))),
        )

    def search(self, space: str | None, asked: Search) -> list[Hit]:
        here = Situation(task=asked.task, recent=asked.recent, observation=asked.observation, consumer=self.actor.name)
        with self.opened(space) as memory:
            return memory.search(here, asked.limit)

    def add(self, space: str | None, rows: Sequence[Any]) -> Added:
        """A row that is refused costs only itself."""
        problems = {line: self._problem(row) for line, row in enumerate(rows, 1)}
        lines = [line for line, problem in problems.items() if not problem]
        with self.opened(space) as memory:
            added = memory.add([rows[line - 1] for line in lines], producer=self.actor.name)
        problems |= {lines[each.line - 1]: each.error for each in added.rejected}
        rejected = tuple(Rejected(line=line, error=problem) for line, problem in problems.items() if problem)
        self._audit("memory.add", memory.space, f"{added.added} added, {len(rejected)} rejected")
        return added.model_copy(update={"rejected": rejected})

    def report(self, space: str | None, outcome: Outcome) -> Counted:
        with self.opened(space) as memory:
            counted = memory.report(outcome.receipts, outcome.success, score=outcome.score, consumer=self.actor.name)
        if counted:
            score = float(outcome.success or outcome.score or 0)
            self._audit("memory.report", memory.space, f"{counted} counted, with the score {score:g}")
        return Counted(counted=counted)

    def get(self, space: str | None, run: str, producer: str | None) -> Trajectory:
        with self.opened(space) as memory:
            if (found := memory.get(run, producer)) is None:
                raise StoreError(NO_SUCH_RUN)
        return found

    def delete(self, space: str | None, run: str | None, producer: str | None) -> Deleted:
        """One run, or all of a producer's. An agent reaches only its own."""
        if not self.actor.may("responder"):
            if producer not in (None, self.actor.name):
                raise ForbiddenError("An agent deletes only its own runs. Another's need the role responder.")
            producer = self.actor.name
        with self.opened(space) as memory:
            if not (deleted := memory.delete(run, producer=producer)):
                raise StoreError(NO_SUCH_RUN if run else "This space of the memory has no run of that producer.")
        self._audit("memory.delete", memory.space, (run or f"all {deleted}") + (f" of {producer}" if producer else ""))
        return Deleted(deleted=deleted)

    def _problem(self, row: object) -> str:
        if not isinstance(row, dict):
            return "a run must be a JSON object"
        if row.get("producer") not in (None, self.actor.name) and not self.actor.may("admin"):
            return f"producer: this token adds runs only as {self.actor.name}; leave `producer` out"
        return ""

    def _audit(self, action: str, space: str, detail: str) -> None:
        self.context.store.access.record(self.context.clock(), self.actor.name, action, space, detail, self.address)
