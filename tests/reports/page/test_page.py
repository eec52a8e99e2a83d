import base64
import hashlib
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.report import Report
from housecall.reports.page import render_html
from tests.reports.samples import COMMAND, ONSET, awkward_text, saying, slow_price

HARMLESS_TAGS = set(
    "html head meta title style body header main footer section article div p span b i br h1 h2 h3 h4 h5 h6 "  # noqa: SIM905
    "dl dt dd ul ol li code pre em strong blockquote details summary time figure figcaption "
    "svg defs marker g path rect line circle text".split()
)


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.source = render_html(report)
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        if self.lasttag != "style":
            self.texts.append(data)

    @property
    def text(self):
        return " ".join(" ".join(self.texts).split())


def test_the_answer_comes_first_then_why_then_what_to_do():
    text = Page(slow_price()).text
    story = ["Cause found price", "03:12:00 UTC", "failed commands.json", "1,204 spans", "latency_p95_ms", COMMAND]
    story += ["Look for a new lock", "Other suspects", "Call graph", "released 2.4.1", "matches every alert", "empty"]
    places = [text.index(part) for part in story]
    assert places == sorted(places)


@pytest.mark.parametrize("verdict", ["inconclusive", "no_fault"])
def test_a_lead_is_never_called_a_cause(verdict):
    text = Page(slow_price(verdict=verdict)).text
    assert "Best lead, unconfirmed price" in text
    assert "cause" not in text.lower()
    assert "affected" not in text.lower()


def test_a_bare_report_has_no_empty_sections():
    page = Page(Report(id="a", created_at=ONSET, bundle="quiet", verdict="no_fault", reason="Nothing changed."))
    assert "No fault found Nothing changed." in page.text
    assert page.tags.count("section") == 1


def test_the_policy_allows_the_pages_own_style_and_nothing_else():
    page = Page(slow_price())
    style = re.search("<style>(.*)</style>", page.source, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in page.source
    assert "url(" not in style
    assert not page.attributes & {"style", "src", "href"}


@given(words=awkward_text, verdict=st.sampled_from(["cause_found", "inconclusive"]))
def test_users_text_cannot_add_to_the_page(words, verdict):
    page, harmless = Page(saying(words, verdict)), Page(slow_price())
    assert set(page.tags) <= HARMLESS_TAGS
    assert page.attributes <= harmless.attributes | {"start", "cx", "cy", "r"}
    assert [page.tags.count(tag) for tag in ("style", "meta", "section")] == [1, 4, 7]
    assert page.source.replace("\n", "").replace("\u200c", "").isprintable()


def test_users_text_reads_as_it_was_written():
    assert '<img src="a"> &amp; {{ 1 }}' in Page(saying('<img src="a"> &amp; {{ 1 }}')).texts


def test_a_passage_keeps_its_lists_and_emphasis():
    source = Page(slow_price()).source
    assert "<strong>inside</strong>" in source
    assert "<li>Compare <code>GC</code> pauses.</li>" in source
