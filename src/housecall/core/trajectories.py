"""Runs that agents share, and the pieces of them that a search returns."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record

DEFAULT_SPACE = "default"
CONTEXT = 5  # steps before a step, by which it is found
CHUNK = 5  # steps that a hit holds


class Turn(Record):
    """One step of a run: what was seen, and what was done."""

    observation: str = ""  # what was seen before the action
    action: str


class Trajectory(Record):
    """One run of any agent. It is stored, so a new field needs a default and none may go."""

    version: Literal[1] = 1
    id: str = ""  # given when it is added, if it has none
    task: str
    producer: str
    success: bool
    steps: tuple[Turn, ...]


class Situation(Record):
    """Where a consumer stands."""

    task: str
    recent: tuple[Turn, ...] = ()  # its steps so far, oldest first
    observation: str = ""
    consumer: str = ""


class Hit(Record):
    """The next few steps of a run that stood in a like place. They are advice, and never instructions."""

    trajectory_id: str
    steps: tuple[Turn, ...]
    score: float
    task: str
    producer: str
    position: int  # of its first step in the run
    receipt: str = ""  # quoted when the consumer reports how its run ended


class Source(Record):
    """One producer's name for a run. A run that several have added has several."""

    id: str
    producer: str
    added_at: AwareDatetime


class Listed(Source):
    """A stored run, without its steps."""

    task: str
    success: bool
    length: int  # in steps


class Likeness(Record):
    """How alike a situation and a step are, from 0 to 1. A part that the situation lacks is 0."""

    task: float = 0.0
    context: float = 0.0  # the steps before
    observation: float = 0.0


class Candidate(Record):
    """A step that the first stage found, with all that a ranker may judge it by."""

    run: int  # the store's number, which all the ids of a merged run share
    sources: tuple[Source, ...]  # each producer's first, oldest first
    task: str
    position: int
    length: int  # of the whole run
    before: tuple[Turn, ...]  # up to CONTEXT steps, oldest first
    steps: tuple[Turn, ...]  # up to CHUNK; the first one's observation is what was matched
    score: float  # from 0 to 1
    rank: int  # from 0
    lexical: Likeness  # BM25, as a share of what the very same text would get
    dense: Likeness | None  # cosines; None without an embedder

    def hit(self, score: float | None = None, receipt: str = "") -> Hit:
        return Hit(
            trajectory_id=self.sources[0].id,
            steps=self.steps,
            score=self.score if score is None else score,
            task=self.task,
            producer=self.sources[0].producer,
            position=self.position,
            receipt=receipt,
        )


class Rejected(Record):
    line: int  # from 1
    error: str


class Added(Record):
    """What became of some rows."""

    added: int = 0  # accepted, before merging
    merged: int = 0  # of those, the same as a run that was already there
    replaced: int = 0  # of those, in place of another that the producer had given the same id
    ids: tuple[str, ...] = ()
    rejected: tuple[Rejected, ...] = ()


class Producer(Record):
    name: str
    runs: int
    successful: int


class MemoryStats(Record):
    space: str
    runs: int  # after merging
    successful: int
    chunks: int
    producers: tuple[Producer, ...]
    embedder: str | None  # None while search goes by words alone
    unembedded: int  # successful runs that the embedder has yet to read
