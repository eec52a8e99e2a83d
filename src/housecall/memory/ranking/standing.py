"""How those who followed a producer, or one run, have fared."""

from housecall.core.records import Record
from housecall.store.rankers import Tally

DOUBT = 4.0  # reports' worth of "no better or worse than any other", so that one bad night sinks nobody
MISLEADING = -0.75  # a dozen failures and no success. Such advice is withheld until the reports fade.
SINKING = 0.8  # the share of its score that the worst would lose
RISING = 0.1  # far less, or nobody would ever try a newcomer


class Standing(Record):
    producer: str
    reports: int
    standing: float  # from -1 (misleads) through 0 (unknown) to 1


def standing(tally: Tally) -> float:
    return tally.total / (tally.weight + DOUBT)


def trust(value: float) -> float:
    """What a score is multiplied by. It applies to every ranker, so a producer sinks without waiting for training."""
    return (1 + value * (SINKING if value < 0 else RISING)) / (1 + RISING)
