import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.analysis.kubernetes.log_clues import Clue
from housecall.analysis.kubernetes.stating import QUOTE_LIMIT

FULL = "write: no space left on device"
WORDS = st.lists(st.sampled_from(["request", "id=7", "failed:", "x" * 70]), max_size=30).map(" ".join)


def test_a_log_whose_clock_runs_ahead_does_not_age_the_others(shop):
    shop.log("api", FULL, times=3, at="2030-01-01T11:59:00Z")
    shop.log("web", "started", at="2030-01-01T20:00:00Z")
    shop.blames("api", "storage.full")


def test_an_error_of_hours_ago_is_over(shop):
    shop.log("api", FULL, times=3, at="2030-01-01T09:00:00Z")
    shop.log("web", "GET / 200", at="2030-01-01T11:59:00Z")
    shop.is_quiet()


@given(WORDS, WORDS)
def test_a_quote_keeps_the_error_and_the_end_of_its_line(before, after):
    quote = Clue("dns", "api", None, False, (f"{before} no such host {after} the reason",)).quote
    assert "no such host" in quote
    assert quote.endswith("the reason")
    assert len(quote) <= QUOTE_LIMIT


def test_last_words_are_the_innermost_exception_without_its_frames(shop):
    shop.crashing("api")
    outer = "Error creating bean with name 'orders'; nested exception is " * 4
    shop.log("api", outer + "IllegalStateException: no ledger at com.example.Ledger.open(Ledger.java:7)")
    assert shop.verdicts()[0].summary.endswith("…IllegalStateException: no ledger")


@pytest.mark.parametrize(
    ("area", "shown", "hidden"), [("Metaspace", "Size=32m", "-Xmx"), ("Java heap space", "-Xmx64m", "Size=")]
)
def test_a_memory_error_names_the_option_that_caps_that_area(shop, area, shown, hidden):
    shop.variable("api", "JAVA_OPTS", "-Xmx64m -XX:MaxMetaspaceSize=32m")
    shop.log("api", f"java.lang.OutOfMemoryError: {area}", times=3)
    assert hidden not in shop.blames("api", "runtime.heap", shown).summary


def test_an_option_that_mentions_memory_errors_is_not_one(shop):
    shop.log("api", "java -XX:+HeapDumpOnOutOfMemoryError -jar app.jar", times=3)
    shop.is_quiet()
