"""Times, text and records in the forms that both databases keep."""

from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from housecall.core.errors import DamagedRecordError, HousecallError, StoreError, explain

R = TypeVar("R", bound=BaseModel)


def naive(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL, and neither database takes the undecodable bytes of an argument."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def record_of(kind: type[R], stored: str, named: str, damage: type[HousecallError] = StoreError) -> R:
    """`named` starts the message of the error for one that cannot be read."""
    try:
        return kind.model_validate_json(stored)
    except ValidationError as error:
        problem = f"{named} is damaged, or was written by a newer release of Housecall ({explain(error)})."
        raise damage(problem) from error


def vital_record_of(kind: type[R], stored: str, named: str) -> R:
    """For one that changes to production depend on. Raises DamagedRecordError."""
    return record_of(kind, stored, named, DamagedRecordError)
