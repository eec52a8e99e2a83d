"""What is particular to PostgreSQL."""

import sqlalchemy as sa

WRITE_LOCK = int.from_bytes(b"housecal")  # any number that other programs are unlikely to use
ABANDONED_SECONDS = 25  # a worker that froze or lost its network gives up the lock before others tire of waiting

# Without these, a connection whose other end vanished would hang for hours.
_OPTIONS = {
    "application_name": "housecall",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_ADVICE = {
    "55P03": "Another process has held it for too long. Try again when that one has finished.",
    "42501": "Make Housecall's user the owner of the database.",
    "42P07": "Give Housecall a database of its own.",
    "53100": "Free some space; `housecall runs delete --older-than 30d` removes old runs.",
}
_UNREACHABLE = "Check that it is running, and the address and password that Housecall was given."


def with_options(url: sa.URL) -> sa.URL:
    """The user's own options win."""
    return url.set(query={**_OPTIONS, **url.query})


def lock(connection: sa.Connection, wait_seconds: float, *, patient: bool) -> None:
    """The settings last for this transaction only, so they also hold behind a connection pooler."""
    limits = "SELECT set_config('lock_timeout', %s, true), set_config('idle_in_transaction_session_timeout', %s, true)"
    connection.exec_driver_sql(
        limits, (f"{max(1, round(wait_seconds * 1000))}", "0" if patient else f"{ABANDONED_SECONDS}s")
    )
    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITE_LOCK})")


def explain(error: BaseException, url: sa.URL) -> str:
    """Only the first line, since the rest may quote a row."""
    said = str(error).partition("\n")[0].strip().rstrip(".")
    for secret in (url.password, url.query.get("password")):
        # One that is also the user's or the database's name would be given away by masking it there.
        if isinstance(secret, str) and secret and secret not in (url.username, url.database):
            said = said.replace(f'"{secret}"', '"***"')
    state = getattr(error, "sqlstate", None)
    return f"{said}. {_ADVICE.get(state, '') if state else _UNREACHABLE}".strip()
