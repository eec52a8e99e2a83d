"""A question about a run, and its answer. It is stored, so a new field needs a default and none may go."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.facts import Evidence
from housecall.core.records import Record
from housecall.core.report import Explanation, Passage

QUESTION_LIMIT = 2000  # characters; a pasted log belongs in a bundle


class Exchange(Record):
    """All of it is computed, but for `explanation`."""

    version: Literal[1] = 1
    run_id: str
    asked_at: AwareDatetime
    question: str
    verdict: str  # the run's
    service: str | None = None  # that the question was taken to be about
    answer: str
    evidence: tuple[Evidence, ...] = ()
    next_steps: tuple[str, ...] = ()
    knowledge: tuple[Passage, ...] = ()
    explanation: Explanation | None = None  # None when no model answered
    warnings: tuple[str, ...] = ()
