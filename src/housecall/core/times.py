"""Times and durations as people type and read them."""

import re
from datetime import UTC, datetime, timedelta

from housecall.core.errors import HousecallError

# Times outside this range are placeholders (zero, year 1) or a wrong unit, not moments in an incident.
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
LATEST = datetime(2100, 1, 1, tzinfo=UTC)

# An epoch number's unit is told by its size: the ranges that mean a plausible time are a thousandfold apart.
# Each pair is (numbers below this, microseconds per unit).
EPOCH_UNITS = ((1e11, 1e6), (1e14, 1e3), (1e17, 1.0), (float("inf"), 1e-3))

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION_PART = r"(\d{1,12}(?:\.\d{1,9})?) ?(ms|[smhdw]) ?"


def parse_time(text: str) -> datetime:
    """Read an ISO 8601 time or an epoch number. Without an offset it is UTC, whatever the host's zone."""
    try:
        moment = _moment(text.strip())
    except (ValueError, OverflowError):
        raise HousecallError(
            f"{text[:60]!r} is not a time. Write it as 2024-05-17T03:20:00Z, with an offset, or as epoch seconds."
        ) from None
    if not EARLIEST <= moment < LATEST:
        raise HousecallError(f"{text[:60]!r} is not between the years {EARLIEST.year} and {LATEST.year}.")
    return moment.astimezone(UTC)


def _moment(text: str) -> datetime:
    if re.fullmatch(r"\d{9,19}(\.\d+)?", text):
        number = float(text)
        scale = next(scale for below, scale in EPOCH_UNITS if number < below)
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=round(number * scale))
    moment = datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "", text.upper()))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def in_utc(moment: datetime) -> datetime:
    """One with no offset is UTC already."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def minute_of(moment: datetime) -> str:
    """For a message. It says UTC, so it converts."""
    return f"{in_utc(moment):%Y-%m-%d %H:%M} UTC"


def duration(length: timedelta, *, tenths: bool = False) -> str:
    """In the largest unit of which there are at least two. With `tenths`, a few hours or days keep one decimal."""
    seconds = abs(length.total_seconds())
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if (amount := seconds / size) >= 2:
            fine = tenths and amount < 10 and unit != "min"
            return f"{amount:.1f} {unit}".replace(".0", "") if fine else f"{amount:.0f} {unit}"
    return f"{seconds:.0f} s"


def exact_duration(length: timedelta) -> str:
    """To the second, for what a person has set or is to approve."""
    seconds = length.total_seconds()
    return f"{seconds / 60:.0f} min" if seconds and seconds % 60 == 0 else f"{seconds:.0f} s"


def parse_duration(text: str) -> timedelta:
    """Read a duration such as `90s`, `30m` or `1h30m`."""
    written = text.strip()
    if re.fullmatch(f"(?:{_DURATION_PART}){{1,6}}", written):
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_DURATION_PART, written))
        if seconds <= (LATEST - EARLIEST).total_seconds():
            return timedelta(seconds=seconds)
    raise HousecallError(
        f"{text[:60]!r} is not a duration. Write it as 90s, 30m or 1h30m; the units are ms, s, m, h, d, w."
    )
