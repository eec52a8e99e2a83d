"""Times and text in the forms that both databases keep."""

from datetime import UTC, datetime


def naive(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL, and neither database takes the undecodable bytes of an argument."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
