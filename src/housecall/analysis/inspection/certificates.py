"""Certificates that expire soon, from a time of expiry or from the time that is left."""

import re
from datetime import timedelta

import numpy as np

from housecall.analysis.inspection.history import DAY, HOUR, MINUTE, History, held
from housecall.analysis.inspection.risks import Risk, Survey, between, key_of, measured, span, stated
from housecall.analysis.metrics.measures import words
from housecall.analysis.numbers import Array
from housecall.core.inspection import Due
from housecall.core.times import EARLIEST, LATEST, minute_of

# Strength by days left. Automatic renewal comes at 30, so at 21 it has been failing for more than a week.
BY_DAYS_LEFT = ((0, 1), (3, 0.75), (14, 0.45), (21, 0.2), (23, 0.1))
_EXPIRY = re.compile(r"(?=.*\b(ssl|tls|x ?509|cert\w*|chain)\b).*\b(expir\w+|not after|(days|ttl) \w*)|days to expiry")
_NO_TIME = re.compile(r"\b(bucket|count|sum|total|expired|renewal|threshold|errors?)\b")
_NAMES = ("name", "secret_name", "cn", "subject_CN", "common_name", "domain", "host", "target", "filepath", "instance")
_UNITS = {"days?": DAY, "hours?": HOUR, "minutes": MINUTE, "ms|milliseconds": 0.001, "seconds|secs?|s": 1}
RENEWAL_SLACK = 0.8  # of the time that was left at earlier renewals


def examine_certificates(history: History, survey: Survey) -> set[int]:
    """Returns the rows that are about certificates."""
    about = {one.metric for one in history.series}
    about = {metric for metric in about if _EXPIRY.search(words(metric)) and not _NO_TIME.search(words(metric))}
    rows = {row for row, one in enumerate(history.series) if one.metric in about}
    for row in sorted(rows):
        series = history.series[row]
        left = _seconds_left(history, row)
        if not history.fresh[row] or left is None:
            continue
        name = next(filter(None, map(series.labels.get, _NAMES)), "")
        key = key_of("certificate", series, f"certificate {name}".strip())
        survey.examined.add(key)
        now = float(left[history.seen[1][row]]) - (history.width - 1 - history.seen[1][row]) * history.step
        if now > BY_DAYS_LEFT[-1][0] * DAY or _renews_later(left, now):
            continue
        expiry = history.now + timedelta(seconds=round(now))
        when = f"in {span(now)}" if now > 0 else f"{span(now)} ago"
        detail = f"It reads {history.latest[row]:.10g}, which is {minute_of(expiry)}"
        fact = stated(
            key,
            "certificate",
            series.metric,
            f"{expiry:%Y-%m-%d}",
            f"over {BY_DAYS_LEFT[-2][0]} days left",
            between(now / DAY, *BY_DAYS_LEFT),
            [measured(history, row, history.step, detail)],
            state="expiring" if now > 0 else "expired",
            when=when,
        )
        size = BY_DAYS_LEFT[-1][0] * DAY / max(now, DAY) * (1 if now > 0 else 2)
        due = Due(at=expiry, earliest=expiry, latest=expiry)
        survey.risks.append(Risk(key, fact, size, series.selector, due, cause=f"{expiry:%Y-%m-%d %H:%M}"))
    return rows


def _seconds_left(history: History, row: int) -> Array | None:
    """None for a time that cannot be one: cert-manager reports 0 until a certificate is issued."""
    values, latest, name = history.values[row], history.latest[row], words(history.series[row].metric)
    times = history.now.timestamp() - history.step * np.arange(history.width)[::-1]
    for per_second in (1, 1000):
        if EARLIEST.timestamp() <= latest / per_second < LATEST.timestamp():
            return np.asarray(np.where(values > 0, values / per_second - times, np.nan))
    named = next((size for word, size in _UNITS.items() if re.search(rf"\b({word})\b", name)), None)
    if not (unit := named or _counts_down_in(values, history.step)):
        return None
    is_moment = unit <= 1 and (latest == 0 or re.search(r"timestamp|not after|earliest", name))
    return None if is_moment or abs(latest * unit) > EARLIEST.timestamp() else values * unit


def _counts_down_in(values: Array, step: int) -> float | None:
    """The unit of a time left whose name gives none: 45 may be seconds or days, but it loses a day a day."""
    falls = -np.diff(held(values))
    falls = falls[falls >= 0]  # less renewals
    pace = falls.mean() / step if len(falls) else 0
    return next((unit for unit in _UNITS.values() if 0.5 < pace * unit < 2), None)


def _renews_later(left: Array, now: float) -> bool:
    """A short-lived certificate always expires soon. It is in trouble only once it has missed its renewal."""
    left = held(left)
    renewed = np.diff(left) > HOUR / 2
    return bool(now > 0 and renewed.any() and now > RENEWAL_SLACK * left[:-1][renewed].min())
