"""Who may do what, and the record of what was done."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record

Role = Literal["ingest", "viewer", "responder", "admin"]

# A sender's token lies in many configuration files, so it reads nothing; and no person needs to post alerts.
GRANTS: dict[Role, tuple[Role, ...]] = {
    "ingest": ("ingest",),
    "viewer": ("viewer",),
    "responder": ("viewer", "responder"),
    "admin": ("ingest", "viewer", "responder", "admin"),
}


class Token(Record):
    """All that is kept of a token, beside its digest."""

    name: str
    role: Role
    created_at: AwareDatetime
    expires_at: AwareDatetime | None = None
    revoked_at: AwareDatetime | None = None
    used_at: AwareDatetime | None = None  # to within an hour


class Actor(Record):
    """Whoever is making a request."""

    name: str
    role: Role
    csrf: str = ""  # in a browser session: what each of its forms and scripts must send back

    def may(self, role: Role) -> bool:
        return role in GRANTS[self.role]


class AuditEntry(Record):
    number: int
    time: AwareDatetime
    actor: str
    action: str  # such as incident.merge
    target: str = ""
    detail: str = ""
    address: str = ""  # empty for the command line
