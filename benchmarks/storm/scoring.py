"""One measure for every way of grouping."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.storm.simulation import Storm


@dataclass(frozen=True)
class Outcome:
    notifications: int  # messages that tell people something anew; news of an end is not counted
    threads: list[set[int]]  # for each that people were told of, the faults with an alert on their own component in it


def hidden(storm: Storm, outcome: Outcome) -> int:
    """The faults left without a thread of their own, when each thread can stand for only one."""
    owner: dict[int, int] = {}

    def seat(fault: int, tried: set[int]) -> bool:
        for thread, faults in enumerate(outcome.threads):
            if fault in faults and thread not in tried:
                tried.add(thread)
                if thread not in owner or seat(owner[thread], tried):
                    owner[thread] = fault
                    return True
        return False

    return sum(not seat(fault, set()) for fault in range(len(storm.faults)))


def score(storms: Sequence[Storm], outcomes: Sequence[Outcome]) -> dict[str, float]:
    notifications = sum(outcome.notifications for outcome in outcomes)
    return {
        "notification_cut": round(1 - notifications / sum(len(storm.alerts) for storm in storms), 4),
        "hidden": sum(map(hidden, storms, outcomes)),
        "mixed_threads": sum(len(faults) > 1 for outcome in outcomes for faults in outcome.threads),
        "notifications": notifications,
        "threads": sum(len(outcome.threads) for outcome in outcomes),
    }
