from datetime import UTC, datetime

import pytest

from housecall.core.report import Cause, Report
from housecall.demo.outcome import is_right, reveal
from housecall.demo.story import Truth

NOW = datetime(2030, 1, 1, tzinfo=UTC)
BROKEN = Truth(fault="cpu-burn", cause="cart", onset=NOW, decoy="web")
HEALTHY = Truth(fault="healthy", cause=None, onset=None, decoy=None)


def report(verdict, *components):
    causes = [Cause(component=name, summary="", confidence=0.5, evidence=()) for name in components]
    return Report(id="1", created_at=NOW, bundle="shop", verdict=verdict, reason="", causes=causes)


@pytest.mark.parametrize(
    ("truth", "diagnosis", "right", "words"),
    [
        (BROKEN, report("cause_found", "cart", "web"), True, "diagnosis matches: it names cart"),
        (BROKEN, report("cause_found", "web", "cart"), False, "is wrong: it blames web"),
        (BROKEN, report("inconclusive", "cart"), True, "partly matches"),
        (BROKEN, report("inconclusive", "web"), False, "missed it: it is inconclusive, and ranks web first"),
        (BROKEN, report("inconclusive"), False, "missed it"),
        (BROKEN, report("no_fault", "cart"), False, "missed it: it found no fault"),
        (HEALTHY, report("no_fault"), True, "diagnosis matches"),
        (HEALTHY, report("inconclusive", "web"), True, "partly matches"),
        (HEALTHY, report("cause_found", "web"), False, "is wrong: it blames web"),
    ],
)
def test_the_demo_owns_up_to_a_miss(truth, diagnosis, right, words):
    assert is_right(truth, diagnosis) is right
    assert words in reveal(truth, diagnosis)[1]


def test_the_red_herring_is_revealed_with_the_fault():
    happened, _ = reveal(BROKEN, report("no_fault"))
    assert happened.endswith("cart was made to burn CPU (cpu-burn). The release of web was harmless.")
