import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from housecall.reports.markdown import render_markdown
from housecall.reports.text import plain
from tests.reports.samples import COMMAND, awkward_text, saying, slow_price

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def structure(markdown):
    """Every element but text and code, which is what a user's words are allowed to become."""
    kinds = [part.type for token in PARSER.parse(markdown) for part in (token, *(token.children or ()))]
    return [kind for kind in kinds if kind not in ("text", "code_inline")]


def test_the_answer_comes_first_then_why_then_what_to_do():
    written = render_markdown(slow_price())
    assert written.startswith("# Cause found: `price`\n\nprice spends 812 ms")
    story = ["`commands.json` (failed", "## Why", "Window: 2025-03-04 03:12:00 to 03:20:00 UTC", f"`{COMMAND}`"]
    story += ["## Other suspects", "`cart`, `web`", "it matches every alert", "Baseline", "`topology.csv`: empty"]
    places = [written.index(part) for part in story]
    assert places == sorted(places)


@pytest.mark.parametrize("verdict", ["inconclusive", "no_fault"])
def test_a_lead_is_never_called_a_cause(verdict):
    written = render_markdown(slow_price(verdict=verdict))
    assert "Best lead, unconfirmed: `price`" in written
    assert "cause" not in written.lower()


@given(
    words=awkward_text.filter(lambda words: words.strip("`").strip()),
    verdict=st.sampled_from(["cause_found", "no_fault"]),
)
def test_users_text_cannot_change_the_documents_structure(words, verdict):
    assert structure(render_markdown(saying(words, verdict))) == structure(render_markdown(saying("a", verdict)))


@given(awkward_text.filter(str.strip))
def test_users_text_reads_as_it_was_written(words):
    reason = PARSER.parse(render_markdown(saying(words, "inconclusive")))[4]
    assert "".join(part.content for part in reason.children) == plain(words).strip()
    title = PARSER.parse(render_markdown(saying(words)))[1]
    assert title.children[-1].content == plain(words).strip()


def test_metric_names_are_not_littered_with_backslashes():
    assert "http_requests_total rose 1.5 times." in render_markdown(saying("http_requests_total rose 1.5 times."))
