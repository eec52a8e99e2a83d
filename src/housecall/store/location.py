"""Which database a home uses: PostgreSQL if one is named, else a SQLite file in the home."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import unquote

import sqlalchemy as sa

from housecall.core.credentials import learn_credentials
from housecall.core.errors import SourceError, StoreError

FILE_NAME = "housecall.db"
VARIABLE = "HOUSECALL_DATABASE_URL"

# The password runs to the last @, since people paste one without escaping it.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?:(?P<user>[^:/]*?)(?::(?P<password>.*))?@)?(?P<place>[^@]*)", re.S)
_followed: dict[Path, Path] = {}
_of_this_call: ContextVar[Path | None] = ContextVar("config", default=None)


def follow(config: Path | None, home: Path) -> None:
    """From now on, this process takes the home's database from `config`, if that file names one."""
    if config is None:
        _followed.pop(home, None)
    else:
        _followed[home] = config
        learn_credentials(config)


@contextmanager
def following(config: Path | None) -> Iterator[None]:
    """As `follow`, but for one call: other threads, and later calls, are not affected."""
    if config:
        learn_credentials(config)
    before = _of_this_call.set(config or _of_this_call.get())
    try:
        yield
    finally:
        _of_this_call.reset(before)


def locate(home: Path) -> sa.URL:
    """Whatever is stored has been this way, so the redactor is told here too. Raises StoreError or ConfigError."""
    paths = [path for path in (_of_this_call.get() or _followed.get(home), home / "housecall.yaml") if path]
    for path in paths:
        learn_credentials(path)
    if written := os.environ.get(VARIABLE, "").strip():
        return _postgres(written, f"${VARIABLE}")
    for path in paths:
        if _may_name_a_database(path) and (url := _configured(path, home)):
            return url
    return sa.URL.create("sqlite", database=str(home / FILE_NAME))


def has_store(home: Path) -> bool:
    """Whether there is a database to read. Unlike `open_store`, it makes none."""
    return locate(home).get_backend_name() != "sqlite" or os.path.exists(home / FILE_NAME)  # noqa: PTH110 - never raises


def describe(url: sa.URL) -> str:
    """For people, so without the password or any option that could hold one."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()


def _may_name_a_database(path: Path) -> bool:
    """A mistake in a file that names none must not cost the commands that need no configuration."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            content = file.read(1_000_000).replace(b"\0", b"")  # which makes UTF-16 searchable
    except OSError:
        return False
    return re.search(rb"""(?m)^[^#\n]*\bdatabase["']?\s*:""", content) is not None


def _configured(path: Path, home: Path) -> sa.URL | None:
    from housecall.core.config import Settings
    from housecall.store.settings import DatabaseSettings

    section = Settings.load(path, home).section("database", DatabaseSettings)
    try:
        url = _postgres(section.url.reveal(), f"{path}: database: url") if section.url else None
        return url.set(password=section.password.reveal()) if url and section.password else url
    except SourceError as error:
        raise StoreError(f"{path}: database: {error}") from None


def _postgres(written: str, origin: str) -> sa.URL:
    refusal = StoreError(
        f"{origin} is not a PostgreSQL address. Write postgresql://USER:PASSWORD@HOST:5432/NAME, "
        "or leave it out to keep the database in the home."
    )
    if not (parts := _URL.fullmatch(written)):
        raise refusal
    try:
        url = sa.make_url(f"postgresql+psycopg://{parts['place']}")
    except (ValueError, sa.exc.ArgumentError):
        raise refusal from None
    user, password = (unquote(parts[name]) if parts[name] else None for name in ("user", "password"))
    return url.set(username=user, password=password)
