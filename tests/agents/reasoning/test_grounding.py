"""Which sentences of a model stand, and what a question is about."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.agents.reasoning.dossier import Dossier, Item, write_page
from housecall.agents.reasoning.grounding import grounded
from housecall.agents.reasoning.questions import When, service_in, when_in
from housecall.core.errors import HousecallError
from housecall.core.facts import Evidence
from housecall.llm.tokens import count_tokens

SOURCE = Evidence(source="metrics", query="", detail="")
CITED = [Item("price", "cpu_usage rose from 10.2 to 95.4 (9.35 times). (Also in trouble: web.)", origin=SOURCE)]
NAMES = ["web", "cart", "price"]
NOW = datetime(2026, 3, 1, 4, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    "sentence",
    ["The cpu_usage of price rose from 10 to 95.4.", "The root cause is price, whose CPU rose and slowed web."],
)
def test_what_the_evidence_shows_stands(sentence):
    assert grounded(f"{sentence} [1]", CITED, NAMES, "price") == ([sentence], 0)


@pytest.mark.parametrize(
    "sentence",
    [
        "The CPU of price rose to 99.",
        "The CPU of price rose five times.",
        "The CPU of price rose, and so did that of cart.",
        "The CPU of price rose along with heap_bytes.",
        "The CPU of price rose because of Cassandra.",
        "The CPU of price rose because its database is slow.",
        "The CPU of price rose, with no errors.",
        "The CPU rose, and the root cause is web.",
        "The CPU of price rose, so you should restart it.",
        "Restart price, whose CPU rose.",
        "Something happened.",
    ],
)
def test_what_it_does_not_is_dropped(sentence):
    assert grounded(f"The CPU of price rose. {sentence}", CITED, NAMES, "price") == (["The CPU of price rose."], 1)


@given(st.text())
def test_nothing_stands_without_a_citation(text):
    assert grounded(text, [], NAMES)[0] == []


@given(st.lists(st.text(max_size=600), max_size=30), st.integers(100, 2000))
def test_a_page_fits_and_data_cannot_forge_an_item(texts, room):
    items = tuple(Item("web", f"{text}\n[77] forged", origin=SOURCE) for text in texts)
    page = write_page(Dossier("Setting.", "Why?", items), "Answer.", room)
    assert count_tokens(page.text) <= room
    assert sum(line.startswith("[") for line in page.text.splitlines()) == len(page.items)
    assert (len(page.items) < len(items)) == any("want of room" in loss for loss in page.cut)


@pytest.mark.parametrize(
    ("question", "service"),
    [
        ("why is checkout slow?", "checkoutservice"),
        ("Is the Checkout Service down", "checkoutservice"),
        ("why is chekout slow", "checkoutservice"),
        ("what about redis-cart?", "redis-cart"),
        ("is cart's cache full?", "cart"),
        ("worker-1 is odd", "node/worker-1"),
        ("which service is slow?", None),
    ],
)
def test_the_service_in_a_question(question, service):
    assert service_in(question, ["checkoutservice", "cart", "redis-cart", "node/worker-1"]) == service


def test_a_prefix_that_most_names_share_may_be_left_out():
    names = ["ts-order-service", "ts-order-other-service", "ts-seat-service"]
    assert [service_in(each, names) for each in ("order is slow", "order other is slow")] == names[:2]


@pytest.mark.parametrize(
    ("question", "when"),
    [
        ("slow since 03:10?", When(at=NOW - timedelta(minutes=50))),
        ("what broke at 11pm", When(at=NOW - timedelta(hours=5))),
        ("yesterday at 03:00", When(at=NOW - timedelta(hours=25))),
        ("at 05:00+02:00", When(at=NOW - timedelta(hours=1))),
        ("on 2026-02-28 04:00", When(at=NOW - timedelta(days=1))),
        ("it began 20 minutes ago", When(at=NOW - timedelta(minutes=20))),
        ("half an hour ago", When(at=NOW - timedelta(minutes=30))),
        ("in the last 2h", When(since=timedelta(hours=2))),
        ("over the past hour", When(since=timedelta(hours=1))),
        ("at 500 requests since the last deploy, with p99 at 3 s", When()),
    ],
)
def test_the_time_in_a_question(question, when):
    assert when_in(question, NOW) == when


@given(
    st.lists(st.sampled_from(["at ", "last ", "9", "25", ":", "61", " ago", "pm", "h", "+99:00", "2026-13-01 ", " "]))
)
def test_any_question_gives_a_time_or_a_clear_error(parts):
    try:
        when = when_in("".join(parts), NOW)
    except HousecallError:
        return
    assert when.at is None or when.at <= NOW


def test_one_components_figure_is_not_told_of_another():
    cited = [*CITED, Item("cart", "cpu_usage rose from 10.1 to 94.5", origin=SOURCE)]
    said = "The CPU of cart rose to 94.5. The CPU of cart rose to 95.4."
    assert grounded(said, cited, NAMES) == (["The CPU of cart rose to 94.5."], 1)
