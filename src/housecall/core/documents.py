"""A team's documents: handbooks, runbooks and post-mortems."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record
from housecall.core.report import Passage


class Scope(Record):
    """Where a document applies, as globs. None at all is everywhere."""

    services: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()


class Document(Record):
    id: str
    name: str  # as it is cited
    title: str
    origin: str = ""  # the file that it was read from; empty for an upload
    services: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    given: Scope = Scope()  # the part of the scope that did not come from the document itself
    passages: int
    digest: str  # of its passages
    updated_at: AwareDatetime


class Section(Record):
    """One passage of a document."""

    heading: str  # with the headings above it: Postgres > Too many connections
    line: int  # where it starts in the file
    text: str

    def cited(self, document: str) -> Passage:
        return Passage(source=f"{document}:{self.line}", title=self.heading, text=self.text)


class Added(Record):
    """What became of one file. `missing`: it has left its folder, but is still stored."""

    name: str
    outcome: Literal["added", "updated", "unchanged", "skipped", "missing", "failed"]
    detail: str = ""
    document: Document | None = None


class Hit(Section):
    document_id: str
    document: str  # its name
    score: float  # from 0 to 1
    matched: tuple[str, ...] = ()  # the query's words that it holds

    @property
    def passage(self) -> Passage:
        return self.cited(self.document)
