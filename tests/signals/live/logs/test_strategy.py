"""What holds for every log source when there is more than may be read."""

import asyncio
import re
from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall import diagnose
from housecall.analysis.logs.severity import IS_TROUBLE, with_levels
from housecall.api.capturing import capture
from housecall.core.errors import SourceError
from housecall.core.events import Focus
from housecall.signals.live.logs.paging import Batch, TimePager
from housecall.signals.live.logs.plan import Part, make_plan
from housecall.signals.live.logs.store import Losses, Selection, Span
from housecall.signals.live.logs.stretch import read_stretch
from housecall.signals.live.logs.trouble import PATTERN
from housecall.signals.log_lines import parse_lines
from tests.signals.live.logs.stories import END, ONSET, at, changes, healthy, in_files, lines
from tests.stacks import configure, fetch
from tests.worlds import first


def diagnosed(home, entry, second=ONSET + 60, **settings):
    configure(home, logs=entry | settings)
    return diagnose(at=at(second), service="web", save=False)


def logs_status(report):
    return next(source for source in report.sources if source.name == "logs")


def assert_true_counts(report, story):
    """Each count and rate in evidence is that of the story itself, over the evidence's own window."""
    facts = [fact for fact in report.facts if fact.kind in ("log.new", "log.surge", "log.relayed")]
    assert facts
    for fact in facts:
        (evidence,) = fact.evidence
        shape = re.sub(r"\d+", "", fact.details["line"])
        start, end = evidence.window.start, evidence.window.end
        true = sum(
            service == fact.component and shape.endswith(re.sub(r"\d+", "", message)) and start <= at(second) <= end
            for second, service, _, message in story
        )
        count, rate = (float(each.replace(",", "")) for each in re.findall(r"[\d,.]+", evidence.detail)[:2])
        assert count == true
        assert rate == pytest.approx(60 * true / (end - start).total_seconds(), rel=0.1)


def test_a_loud_healthy_system_is_read_whole_if_it_fits_and_yields_no_cause_if_not(stored, home):
    story = healthy()
    entry = stored(story)

    whole = fetch(entry, "logs.lines", at(0), at(END))
    assert whole.outcome == "data"
    assert Counter(whole.table.select("time", "service", "level").rows()) == Counter(
        (at(second), service, level) for second, service, level, _ in story
    )

    for cap in (300, 2000):
        report = diagnosed(home, entry, max_rows=cap)
        assert (report.verdict, logs_status(report).outcome) == ("inconclusive", "partial")
        assert logs_status(report).rows <= cap
        assert changes(report) == []

    cut = fetch(entry | {"max_rows": 2000}, "logs.lines", at(0), at(END), onset=at(ONSET))
    held = Counter(cut.table.select("service", "level").rows())
    assert (held["mail", "info"], held["web", "error"], held["cart", "warn"]) == (90, 240, 60)
    stretch = cut.table.filter(service="search")["time"]
    assert at(0) < stretch.min() < at(ONSET - 60) < at(ONSET + 60) < stretch.max()
    assert re.fullmatch(
        r"There are 18,690 lines, and `max_rows` is 2,000\. Only the warnings and errors of web, cart were read\. "
        r"Only the warnings and errors of search from 03:1\d:\d\d to 03:2\d:\d\d UTC were read\.",
        cut.detail,
    )


def test_a_decisive_error_at_the_onset_is_found_among_fifty_thousand_lines(stored, home):
    story = [
        *lines("web", 20_000, "rendered page {}"),
        *lines("cart", 30_000, "added item {}"),
        *lines("cart", 40, "ledger {} is corrupt", "error", since=ONSET, until=ONSET + 120),
    ]
    report = diagnosed(home, stored(story), max_rows=1000)

    assert first(report)[1:] == ("cart", "new-error")
    (evidence, *_) = report.causes[0].evidence
    assert "is corrupt" in evidence.detail
    assert "no earlier line" not in evidence.detail
    assert "cart" in evidence.query
    assert evidence.selection
    assert_true_counts(report, story)


def test_one_fatal_line_is_found_in_a_flood_of_routine_errors(tmp_path, home):
    story = [*lines("cart", 50_000, "item {} has no picture", "error"), (ONSET + 50, "cart", "fatal", "disk is gone")]
    report = diagnosed(home, in_files(tmp_path, story), max_rows=5000)

    assert first(report)[1:] == ("cart", "new-error")
    assert "disk is gone" in report.causes[0].summary
    assert_true_counts(report, story)


def test_a_flood_that_began_minutes_before_the_alert_is_read_from_its_start(stored, home):
    story = [
        *lines("cart", 2000, "added item {}"),
        *lines("cart", 3000, "ledger {} is corrupt", "error", since=ONSET),
        *lines("search", 6000, "shard {} is stale", "error"),
        *lines("mail", 90, "sent mail {}"),
    ]
    report = diagnosed(home, stored(story), ONSET + 300, max_rows=3000)

    assert first(report) == ("cause_found", "cart", "new-error")
    assert_true_counts(report, story)
    (chart,) = [chart for chart in report.charts if "corrupt" in chart.title]
    assert chart.usual == 0
    assert chart.points[-1][1] == pytest.approx(300, rel=0.5)


def test_an_earlier_flood_does_not_take_the_reading_away_from_the_onset(tmp_path, home):
    story = [*lines("cart", 200, "added {}"), *lines("cart", 6000, "no picture {}", "error", since=400)]
    report = diagnosed(home, in_files(tmp_path, [*story, (ONSET + 55, "cart", "fatal", "disk is gone")]), max_rows=1000)

    assert any("disk is gone" in fact.details["line"] for fact in changes(report))
    assert re.search(r"from 03:0\S+ to 03:0\S+ and from 03:\S+ to 03:2\S+ UTC", logs_status(report).detail)


def test_a_captured_excerpt_replays_to_the_same_facts(tmp_path, home):
    story = [*lines("cart", 3000, "added {}"), *lines("cart", 900, "ledger {} is corrupt", "error", since=ONSET)]
    live = diagnosed(home, in_files(tmp_path, story), max_rows=500)
    capture(tmp_path / "bundle.zip", Focus(at=at(ONSET + 60), service="web"), None, None, None, home, lambda _: None)

    assert changes(live)
    assert diagnose(tmp_path / "bundle.zip", save=False).facts == live.facts


def test_the_last_line_of_a_loud_service_that_crashed_is_found(stored, home):
    story = [*lines("cart", 600, "added {}", until=ONSET), (ONSET + 0.000_456, "cart", "fatal", "disk is gone")]
    assert first(diagnosed(home, stored(story), max_rows=100))[1:] == ("cart", "new-error")


def test_time_before_a_service_logged_at_all_is_no_calm_baseline(stored, home):
    story = [
        *lines("web", 3000, "rendered page {}", since=900),
        *lines("web", 600, "card {} was declined", "error", since=900),
    ]
    report = diagnosed(home, stored(story), max_rows=1000)
    assert changes(report) == []


def test_only_the_services_that_a_skill_names_are_read(stored):
    entry = stored([*lines("cart", 50, "added {}"), *lines("web", 500, "rendered {}")])
    answer = fetch(entry | {"max_rows": 100}, "logs.lines", at(0), at(END), services=("c*",))
    assert (answer.outcome, answer.table["service"].to_list()) == ("data", ["cart"] * 50)

    nothing = fetch(entry, "logs.lines", at(0), at(END), services=("absent",))
    assert nothing.outcome == "empty"
    assert "absent" in nothing.detail


def test_a_lead_is_read_whole_before_a_quieter_service():
    parts = make_plan({"lead": 700, "other": 600}, {}, ["lead"], 1000)
    assert [(set(part.selection.services), part.selection.trouble) for part in parts] == [
        ({"lead"}, False),
        ({"other"}, True),
    ]


@given(
    st.dictionaries(st.text("abcdef", min_size=1, max_size=2), st.tuples(st.integers(0, 3000), st.integers(0, 3000))),
    st.integers(100, 5000),
)
def test_a_plan_has_every_service_once_and_stays_within_the_cap(counts, most):
    totals = {name: routine + trouble for name, (routine, trouble) in counts.items()}
    parts = make_plan(totals, {name: trouble for name, (_, trouble) in counts.items()}, ["a", "b"], most)

    assert sorted(name for part in parts for name in part.selection.services) == sorted(totals)
    assert len(parts) <= 4
    assert sum(part.limit for part in parts) <= most
    for part in parts:
        assert part.selection.trouble or sum(totals[name] for name in part.selection.services) <= part.limit


@given(
    times=st.lists(st.integers(0, 59), max_size=80),
    onset=st.integers(0, 60),
    limit=st.integers(0, 90),
    page=st.integers(2, 30),
    fails_after=st.integers(0, 30),
)
def test_wherever_reading_ends_the_stretch_has_the_onset_and_lacks_no_line(times, onset, limit, page, fails_after):
    held, asked = pl.DataFrame({"at": times}, {"at": pl.Int64}).with_columns(service=pl.lit("cart")), []

    class Store:
        losses = Losses()

        def reader(self, selection, span, backward):
            async def ask(left, size):
                asked.append(left)
                if len(asked) > fails_after:
                    raise SourceError("gone")
                rows = held.filter(left.holds).sort("at", descending=backward)
                return Batch(rows.head(min(size, page)), min(size, page), left)

            return TimePager(ask, span, backward, self.losses)

    stretch = asyncio.run(read_stretch(Store(), Part(Selection(), limit), Span(0, 60), onset))

    assert stretch.span.start <= onset <= stretch.span.end
    assert stretch.rows.height <= limit
    if not Store.losses.gaps:
        read = stretch.rows["at"].to_list() if stretch.rows.height else []
        assert read == sorted(time for time in times if stretch.span.start <= time < stretch.span.end)
    if len(times) <= limit and not stretch.problem:
        assert stretch.span == Span(0, 60)


TROUBLE = [
    "2025-03-01 03:00:00 WARN pool is low",
    "\x1b[31mERROR\x1b[0m no seats",
    "[crit] worker died",
    "level=error msg=nope",
    '{"level":"warning","msg":"x"}',
    '{"level":50,"msg":"x"}',
    '{"s":"E","msg":"x"}',
    '{"msg":"served","status":503}',
    '{"severity": "CRITICAL", "message": "x"}',
    "E0301 03:00:00.000000 1 sync.go:10] lost the lease",
    "Traceback (most recent call last):",
    "java.lang.NullPointerException",
    "ValueError: bad",
    "panic: nil map",
    "dial tcp 10.0.0.1:80: connection refused",
    '10.0.0.1 - - [01/Mar/2025:03:00:00 +0000] "GET / HTTP/1.1" 502 17',
    "INFO POST /pay 500 12ms",
]


def test_the_filter_for_servers_takes_what_analysis_calls_trouble_and_leaves_routine_lines():
    raw = pl.Series("message", TROUBLE)
    assert with_levels(parse_lines(raw.to_frame())).filter(~IS_TROUBLE).is_empty()
    assert raw.filter(~raw.str.contains(PATTERN)).to_list() == []

    routine = pl.Series(['{"level":"info","error":null,"msg":"ok"}', "INFO transferred 503 bytes", "GET /terrain 200"])
    assert not routine.str.contains(PATTERN).any()
