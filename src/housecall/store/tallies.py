"""Counts by day, kept as things happen, so that a scorecard never reads the alerts themselves."""

from collections.abc import Mapping
from datetime import datetime, time, timedelta
from functools import cache
from statistics import median

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from housecall.core.incidents import Day, Figures, RuleCount
from housecall.store.schema.incidents import incidents, tallies
from housecall.store.values import naive

MOST_DAYS = 731
MOST_TIMED = 2000  # the latest incidents that a median is taken over
NOISIEST = 10
_DAILY = ("alerts", "incidents", "notifications")


def count(connection: sa.Connection, moment: datetime, amounts: Mapping[tuple[str, str], int]) -> None:
    """Add to a day's counts, each named by its kind and, where it has one, its rule."""
    day = naive(moment).date()
    rows = [{"kind": kind, "day": day, "name": name, "amount": n} for (kind, name), n in amounts.items() if n]
    if rows:
        connection.execute(_adding(connection.dialect.name), rows)


@cache
def _adding(dialect: str) -> sa.Insert:
    insert = sqlite.insert(tallies) if dialect == "sqlite" else postgresql.insert(tallies)
    added = {"amount": tallies.c.amount + insert.excluded.amount}
    return insert.on_conflict_do_update(index_elements=list(tallies.primary_key), set_=added)


def figures(connection: sa.Connection, since: datetime, now: datetime) -> Figures:
    last = naive(now).date()
    first = max(naive(since).date(), last - timedelta(days=MOST_DAYS))
    within = tallies.c.day.between(first, last)
    daily = connection.execute(sa.select(tallies).where(tallies.c.kind.in_(_DAILY), within))
    amounts = {(row.day, row.kind): row.amount for row in daily}
    dates = [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
    days = tuple(Day(day=day, **{kind: amounts.get((day, kind), 0) for kind in _DAILY}) for day in dates)
    timed = connection.execute(
        sa.select(
            incidents.c.created_at, incidents.c.first_diagnosed_at, incidents.c.opened_at, incidents.c.resolved_at
        )
        .where(incidents.c.created_at >= datetime.combine(first, time()), incidents.c.status != "merged")
        .order_by(incidents.c.created_at.desc())
        .limit(MOST_TIMED)
    ).all()
    return Figures(
        days=days,
        alerts=sum(day.alerts for day in days),
        incidents=sum(day.incidents for day in days),
        notifications=sum(day.notifications for day in days),
        open_incidents=connection.scalar(sa.select(sa.func.count()).where(incidents.c.status == "open")) or 0,
        seconds_to_diagnose=_median([(row.created_at, row.first_diagnosed_at) for row in timed]),
        seconds_to_resolve=_median([(row.opened_at, row.resolved_at) for row in timed]),
        noisiest=_noisiest(connection, within),
    )


def _median(spans: list[tuple[datetime, datetime | None]]) -> float | None:
    seconds = [max((end - start).total_seconds(), 0) for start, end in spans if end]
    return median(seconds) if seconds else None


def _noisiest(connection: sa.Connection, within: sa.ColumnElement[bool]) -> tuple[RuleCount, ...]:
    total = sa.func.sum(tallies.c.amount)
    sums = sa.select(tallies.c.name, total).where(within).group_by(tallies.c.name)
    top = connection.execute(sums.where(tallies.c.kind == "rule").order_by(total.desc(), "name").limit(NOISIEST)).all()
    noisy = sums.where(tallies.c.kind == "noise", tallies.c.name.in_([name for name, _ in top]))
    noise = dict(connection.execute(noisy).all())
    return tuple(RuleCount(name=name, alerts=alerts, noise=min(noise.get(name, 0), alerts)) for name, alerts in top)
