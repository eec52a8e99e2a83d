"""Judge a release again and again, until there is a verdict or no more time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from housecall.api.running import Progress
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError, SourceError
from housecall.core.gate import GateReport
from housecall.core.times import duration

USUAL_INTERVAL, USUAL_DEADLINE = timedelta(seconds=30), timedelta(minutes=30)
SHORTEST_INTERVAL = timedelta(seconds=1)  # no source is scraped more often, and each look costs it queries

Clock = Callable[[], datetime]
Look = tuple[GateReport, Bundle]


@dataclass(frozen=True)
class Watch:
    interval: timedelta
    deadline: timedelta

    @classmethod
    def of(cls, interval: timedelta | None, deadline: timedelta | None) -> "Watch":
        if interval is not None and interval < SHORTEST_INTERVAL:
            raise HousecallError("--interval must be at least 1s.")
        return cls(interval or USUAL_INTERVAL, USUAL_DEADLINE if deadline is None else deadline)


def watch_release(
    look: Callable[[], Look], watch: Watch, clock: Clock, sleep: Callable[[float], None], waiting: Progress
) -> Look:
    """The last look is taken at the deadline. A source that is down gives a hold, and so another look."""
    end, looks = clock() + watch.deadline, 0
    while True:
        began, looks = clock(), looks + 1
        try:
            report, content = look()
        except SourceError as error:
            if clock() >= end:
                raise
            waiting(f"{began:%H:%M:%S} hold: {error}")
        else:
            if report.verdict != "hold" or clock() >= end:
                break
            waiting(f"{began:%H:%M:%S} hold: {_awaited(report)} ({duration(end - clock())} left)")
        sleep(max((min(began + watch.interval, end) - clock()).total_seconds(), 0.0))
    late = [f"There was no verdict within {duration(watch.deadline)}."] * (report.verdict == "hold")
    steps = tuple(step for step in report.next_steps if "--watch" not in step)
    steps += ("Give it longer with `--deadline`.",) * bool(report.wait)
    return report.model_copy(update={"looks": looks, "reasons": (*report.reasons, *late), "next_steps": steps}), content


def _awaited(report: GateReport) -> str:
    return " ".join(dict.fromkeys([report.reasons[0], *(report.reasons[-1:] if report.wait else ())]))
