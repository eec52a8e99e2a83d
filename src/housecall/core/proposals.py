"""Versions of a Skill, and edits that wait to become one. Both are stored, so a new field needs a default."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.errors import SkillError
from housecall.core.records import Record

Files = dict[str, str]  # a Skill's own text, by its path in the Skill's folder; empty where there is none
EditOrigin = Literal["draft", "refinement", "mend", "correction", "import", "folder", "rollback", "revert"]
Status = Literal["pending", "accepted", "rejected"]


class StaleError(SkillError):
    """The Skill or the proposal has changed since the edit was made."""


class RefusedError(SkillError):
    """The edit would break a confirmed case, which the message names."""


class Proposal(Record):
    version: Literal[1] = 1
    id: str
    created_at: AwareDatetime
    skill: str
    origin: EditOrigin
    reason: str
    author: str = ""
    run: str = ""  # the run that prompted it
    topic: str = ""  # what it is about, where the same thing must not be proposed twice
    before: Files
    after: Files
    status: Status = "pending"
    decided_at: AwareDatetime | None = None
    decided_by: str = ""
    note: str = ""  # why it was rejected
    became: int | None = None  # the number of the version that it made


class SkillVersion(Record):
    version: Literal[1] = 1
    skill: str
    number: int  # from 1, for each Skill
    created_at: AwareDatetime
    origin: EditOrigin
    reason: str
    author: str = ""
    run: str = ""
    proposal: str = ""
    files: Files  # empty: nothing stored is in force
    folder: Files = {}  # the home's folder of this name at the time, so that a later hand edit can be told apart
