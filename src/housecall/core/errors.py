"""Errors that a user can mend. Each message says what was wrong, where, and what to do."""

import re

from pydantic import ValidationError

from housecall.core.redaction import is_secret_name, redact

NO_BREAK = "it has a no-break space, as text copied from a web page does; type a plain one"


class HousecallError(Exception):
    """Bad input or usage. The command line prints the message and exits with status 2."""


class BundleError(HousecallError):
    """A bundle, or one file in it, cannot be read."""


class SkillError(HousecallError):
    """A Skill's folder is not valid."""


class ActionError(HousecallError):
    """A declared action is not valid, or cannot take the values that it was given."""


class ConfigError(HousecallError):
    """The configuration file is missing or not valid."""


class SourceError(HousecallError):
    """A live source cannot answer. The message says why, and how to mend it."""


class ModelError(HousecallError):
    """No model gave a usable answer. What was computed without one still stands."""


class BudgetError(ModelError):
    """A cap on tokens, money, calls or time was reached."""


class StoreError(HousecallError):
    """The database cannot be opened, or lacks what was asked for."""


class UnusableStoreError(StoreError):
    """The database itself is the trouble, whatever was asked of it."""


class DamagedRecordError(HousecallError):
    """Of a record that changes to production depend on. No StoreError, since fixes and sessions wait those out."""


def explain(error: ValidationError) -> str:
    """Name each bad field. The values are left out, because one may be a secret."""
    return "; ".join(_explained(problem["loc"], problem["msg"]) for problem in error.errors()[:5])


def _explained(place: tuple[int | str, ...], message: str) -> str:
    field, problem = ".".join(map(str, place)), message.removeprefix("Value error, ")
    problem = re.sub(r"datetime\.timedelta\(days=(\d+)\)", r"\1d", problem)  # a bound, as it would be written
    if "\xa0" in field:  # it looks like an indent, so nothing else would lead anybody to it
        return f"{field.replace(chr(0xA0), '')} ({NO_BREAK})"
    if place and is_secret_name(str(place[-1])):  # what follows `password:` would be masked
        return f"{field} ({problem})"
    return f"{field}: {problem}" if field else problem


def why_failed(error: Exception) -> str:
    """For a step that may fail without ending the work. Only our own errors are written to be shown."""
    if isinstance(error, TimeoutError):
        return "It took too long."
    return redact(str(error)) if isinstance(error, HousecallError) else f"It failed with {type(error).__name__}."
