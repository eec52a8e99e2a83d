"""What is sent to a team's channels. These are stored, so a new field needs a default and none may go."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record

Kind = Literal["incident", "findings", "handover", "test", "fix", "stabilize"]


class Part(Record):
    heading: str = ""
    lines: tuple[str, ...]


class Bulletin(Record):
    """A message that stands alone, in plain text."""

    title: str
    parts: tuple[Part, ...] = ()
    page: str = ""  # the console's path for it


class Letter(Record):
    """One thing to tell one channel."""

    number: int = 0
    channel: str
    key: str
    subject: str  # an incident's id, or else the key
    kind: Kind
    notifies: bool = True  # False: it only updates a thread that exists
    created_at: AwareDatetime
    state: Literal["waiting", "sent", "failed"] = "waiting"
    attempts: int = 0
    problem: str = ""
    content: str  # JSON: an incident's journal entry, or else a Bulletin


class Thread(Record):
    """An incident's place in a channel."""

    channel: str
    incident_id: str
    follows: str
    handle: str
    ended_at: AwareDatetime | None = None
