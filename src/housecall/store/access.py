"""Tokens, sessions and the audit log. No credential is stored, only its digest."""

import hashlib
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from housecall.core.access import SPACE, AuditEntry, Role, Token
from housecall.core.errors import HousecallError, StoreError
from housecall.core.incidents import Page
from housecall.core.redaction import redact
from housecall.core.trajectories import DEFAULT_SPACE
from housecall.store.database import Database
from housecall.store.schema.access import audit, sessions, tokens
from housecall.store.values import naive, storable

TOKEN_PREFIX = "housecall_"  # by which redaction and secret scanners know one
TOKEN_BYTES = 32  # too many to guess, so a fast digest is as safe as a slow one
FIRST_NAME = "admin"
ENVIRONMENT_NAME = "$HOUSECALL_TOKEN"  # no stored token can be named so
HOUSECALL = "housecall"  # the actor of what no person did
LONGEST_TEXT = 500  # of a field in the audit log
_NAME = r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}"
_LARGEST = 2**31 - 1  # what both databases take as a LIMIT or an OFFSET
_SHOWN = [tokens.c[name] for name in Token.model_fields]
# Built once, since every request runs it.
_BY_DIGEST = sa.select(*_SHOWN).where(tokens.c.digest == sa.bindparam("digest"), tokens.c.revoked_at.is_(None))


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Access:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_token(
        self,
        name: str,
        role: Role,
        now: datetime,
        *,
        by: str,
        expires_at: datetime | None = None,
        spaces: Sequence[str] = (),
    ) -> tuple[Token, str]:
        """The token's record, and its secret, which cannot be had again."""
        if not re.fullmatch(_NAME, name) or redact(name) != name:
            raise HousecallError("Name a token after its holder, with up to 64 letters, digits and . _ @ + -")
        if expires_at and expires_at <= now:
            raise HousecallError("The token would have expired already. Give it longer.")
        if not all(re.fullmatch(SPACE, space) for space in spaces):
            raise HousecallError("Name a space with up to 64 letters, digits and . _ -")
        spaces = tuple(dict.fromkeys(spaces)) or (DEFAULT_SPACE,)
        token = Token(name=name, role=role, created_at=now, expires_at=expires_at, spaces=spaces)
        with self._database.writing() as connection:
            if connection.scalar(sa.select(tokens.c.name).where(tokens.c.name == name, _valid(now))):
                raise HousecallError(f"There is a token named {name} already. Revoke it, or choose another name.")
            return token, _add_token(connection, token, by)

    def create_first_token(self, now: datetime, hand_over: Callable[[str], None]) -> bool:
        """Make an administrator's token, unless there ever was one. It is kept only if `hand_over` succeeds."""
        with self._database.writing() as connection:
            taken = (tokens.c.role == "admin") | (tokens.c.name == FIRST_NAME)
            if connection.scalar(sa.select(tokens.c.name).where(taken).limit(1)):
                return False
            hand_over(_add_token(connection, Token(name=FIRST_NAME, role="admin", created_at=now), "first start"))
        return True

    def tokens(self) -> tuple[Token, ...]:
        """Oldest first, with those that are revoked or have expired."""
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(*_SHOWN).order_by(tokens.c.created_at, tokens.c.name)).mappings()
            return tuple(map(_token, rows))

    def token(self, token_digest: str, now: datetime) -> Token | None:
        """None unless it is valid now."""
        with self._database.reading() as connection:
            row = connection.execute(_BY_DIGEST, {"digest": token_digest}).mappings().first()
        token = _token(row) if row else None
        return token if token and not (token.expires_at and token.expires_at <= now) else None

    def note_use(self, token_digest: str, now: datetime) -> None:
        with self._database.writing() as connection:
            connection.execute(tokens.update().where(tokens.c.digest == token_digest).values(used_at=naive(now)))

    def revoke_token(self, name: str, now: datetime, *, by: str) -> None:
        """Its sessions end with it."""
        named = (tokens.c.name == storable(name)) & _valid(now)
        with self._database.writing() as connection:
            connection.execute(sessions.delete().where(sessions.c.voucher.in_(sa.select(tokens.c.digest).where(named))))
            if not connection.execute(tokens.update().where(named).values(revoked_at=naive(now))).rowcount:
                raise StoreError("No valid token has that name. `housecall tokens list` lists them.")
            audit_line(connection, now, by, "token.revoke", name)

    def add_session(self, session_digest: str, voucher: str, now: datetime, expires_at: datetime) -> None:
        with self._database.writing() as connection:
            connection.execute(sessions.delete().where(sessions.c.expires_at <= naive(now)))
            row = {"digest": session_digest, "voucher": voucher, "expires_at": naive(expires_at)}
            connection.execute(sessions.insert(), row)

    def voucher(self, session_digest: str, now: datetime) -> str | None:
        """What a session was begun with, unless it has ended."""
        live = (sessions.c.digest == session_digest) & (sessions.c.expires_at > naive(now))
        with self._database.reading() as connection:
            voucher: str | None = connection.scalar(sa.select(sessions.c.voucher).where(live))
        return voucher

    def end_session(self, session_digest: str) -> None:
        with self._database.writing() as connection:
            connection.execute(sessions.delete().where(sessions.c.digest == session_digest))

    def record(
        self, now: datetime, actor: str, action: str, target: str = "", detail: str = "", address: str = ""
    ) -> None:
        """Add a line to the audit log. It is redacted."""
        with self._database.writing() as connection:
            audit_line(connection, now, actor, action, target, detail, address)

    def audit(
        self, *, actor: str | None = None, since: datetime | None = None, limit: int = 50, offset: int = 0
    ) -> Page[AuditEntry]:
        """Newest first."""
        where = [audit.c.actor == storable(actor)] if actor else []
        where += [audit.c.time >= naive(since)] if since else []
        page = sa.select(audit).where(*where).order_by(audit.c.number.desc())
        with self._database.reading() as connection:
            total = connection.scalar(sa.select(sa.func.count()).select_from(audit).where(*where)) or 0
            rows = connection.execute(page.limit(min(limit, _LARGEST)).offset(min(offset, _LARGEST))).mappings()
            return Page[AuditEntry](items=tuple(AuditEntry(**_aware(row)) for row in rows), total=total)

    def delete_before(self, moment: datetime) -> int:
        """Delete old lines of the audit log. Tokens stay: with none left, a start would make a new one."""
        with self._database.writing() as connection:
            connection.execute(sessions.delete().where(sessions.c.expires_at < naive(moment)))
            return connection.execute(audit.delete().where(audit.c.time < naive(moment))).rowcount


def _valid(now: datetime) -> sa.ColumnElement[bool]:
    return tokens.c.revoked_at.is_(None) & (tokens.c.expires_at.is_(None) | (tokens.c.expires_at > naive(now)))


def _add_token(connection: sa.Connection, token: Token, by: str) -> str:
    secret = TOKEN_PREFIX + secrets.token_hex(TOKEN_BYTES)
    row = {name: naive(value) if isinstance(value, datetime) else value for name, value in token}
    connection.execute(tokens.insert(), row | {"digest": digest(secret), "spaces": "\n".join(token.spaces)})
    where = "" if token.spaces == (DEFAULT_SPACE,) else f" in {', '.join(token.spaces)}"
    audit_line(connection, token.created_at, by, "token.create", token.name, token.role + where)
    return secret


def audit_line(
    connection: sa.Connection, now: datetime, actor: str, action: str, target: str, detail: str = "", address: str = ""
) -> None:
    texts = {"actor": actor, "action": action, "target": target, "detail": detail, "address": address}
    row = {name: redact(storable(text))[:LONGEST_TEXT] for name, text in texts.items()}
    connection.execute(audit.insert(), {"time": naive(now), **row})


def _token(row: Mapping[Any, Any]) -> Token:
    return Token(**_aware(row) | {"spaces": row["spaces"].splitlines()})


def _aware(row: Mapping[Any, Any]) -> dict[str, Any]:
    return {name: value.replace(tzinfo=UTC) if isinstance(value, datetime) else value for name, value in row.items()}
