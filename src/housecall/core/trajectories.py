"""Runs that agents share, and the pieces of them that a search returns."""

from typing import Literal

from housecall.core.records import Record

DEFAULT_SPACE = "default"


class Turn(Record):
    observation: str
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
