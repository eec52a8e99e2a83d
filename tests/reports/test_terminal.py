import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len, chop_cells
from rich.console import Console

from housecall.core.report import SourceStatus
from housecall.reports.series import sparkline
from housecall.reports.terminal import BLOCKS, render_terminal
from tests.reports.samples import COMMAND, awkward_text, chart, saying, slow_price

VERDICTS = ["cause_found", "inconclusive", "no_fault"]


def view(report, **options):
    screen = io.StringIO()
    Console(file=screen, color_system=None).print(render_terminal(report, **options), soft_wrap=True)
    return screen.getvalue()


def rows(text, width=80):
    return sum(max(len(chop_cells(line, width)), 1) for line in text.splitlines())


def with_steps(*steps):
    return slow_price(causes=(slow_price().causes[0].model_copy(update={"next_steps": steps}),))


def test_the_answer_comes_first_then_why_then_what_to_do():
    shown = view(slow_price())
    assert shown.startswith("CAUSE FOUND  price\nprice spends 812 ms")
    story = ["Since 2025-03-04 03:12:00 UTC", "1,204 spans", 'spans{service="price"', "▁█", COMMAND, "web 6%"]
    story += ["cart, web", "slow-service", "Window", "housecall show 7f3a9c21d0b4 --verbose"]
    places = [shown.index(part) for part in story]
    assert places == sorted(places)


def test_the_four_outcomes_of_a_source_are_kept_apart():
    lines = view(slow_price()).splitlines()
    assert "Data     metrics.csv, spans.parquet" in lines
    assert "Empty    topology.csv" in lines
    assert "Partial  logs.jsonl: 14 lines are not JSON" in lines
    assert "Failed   commands.json: the file ends in the middle of a string" in lines


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("verdict", ["inconclusive", "no_fault"])
def test_a_lead_is_never_called_a_cause(verdict, verbose):
    shown = view(slow_price(verdict=verdict, reason="Nothing stands out."), verbose=verbose)
    assert "price (unconfirmed" in shown
    assert "cause" not in shown.lower()
    assert "Affected" not in shown


def test_a_quiet_verdict_still_says_what_it_could_not_read():
    shown = view(slow_price(verdict="no_fault", reason="Nothing changed.", causes=()))
    assert shown.startswith("NO FAULT FOUND  Nothing changed.")
    assert "Failed   commands.json" in shown
    assert "Mend the sources" in shown


@given(
    words=awkward_text,
    length=st.sampled_from([1, 4, 60]),
    copies=st.sampled_from([1, 2, 12]),
    verdict=st.sampled_from(VERDICTS),
    width=st.sampled_from([40, 80, 200]),
)
def test_any_report_fits_one_screen_and_keeps_what_matters_most(words, length, copies, verdict, width):
    shown = view(saying("x" + words * length, verdict, copies), width=width)
    assert rows(shown, width) <= 23
    labels = {line[:9].strip() for line in shown.splitlines()}
    assert {"Failed", "Partial", "Warning", "More"} <= labels


def test_a_crowd_of_failed_sources_is_named_as_far_as_it_fits_and_then_counted():
    sources = tuple(SourceStatus(name=f"logs/app-{n}.log", outcome="failed", detail="unreadable") for n in range(200))
    shown = view(slow_price(sources=sources))
    named = shown.count("logs/app-")
    assert named >= 9
    assert f"and {200 - named} more" in " ".join(shown.split())


@given(words=awkward_text, verdict=st.sampled_from(VERDICTS), verbose=st.booleans())
def test_users_text_cannot_drive_the_terminal(words, verdict, verbose):
    assert view(saying(words, verdict), verbose=verbose).replace("\n", "").replace("\u200c", "").isprintable()


def test_markup_and_emoji_codes_are_shown_as_written():
    assert "CAUSE FOUND  [red]a[/] :smile:" in view(saying("[red]a[/] :smile:"))


@pytest.mark.parametrize("step", ["Run `{}`.", "Run `{}` and compare."])
def test_a_long_command_is_never_broken(step):
    command = "kubectl get pods --selector 'a  b' " + "--field-selector=status.phase=Failed " * 3 + "-o wide"
    shown = view(with_steps(step.format(command)))
    assert command in shown
    assert rows(shown) <= 23


def test_a_command_that_ends_a_step_stands_alone_on_its_line():
    assert COMMAND in [line.strip() for line in view(slow_price()).splitlines()]


def test_a_command_too_long_for_the_screen_is_left_out_rather_than_cut():
    report = with_steps(f"Run `rm -r /srv/{'a' * 3000}`")
    assert "rm -r" not in view(report)
    assert f"rm -r /srv/{'a' * 3000}" in view(report, verbose=True)


def test_prose_is_wrapped_by_cells_not_by_characters():
    shown = view(slow_price(verdict="inconclusive", reason="支付服务变慢" * 15))
    assert max(map(cell_len, shown.splitlines())) <= 80


def test_a_terminal_without_unicode_gets_ascii():
    shown = view(slow_price(verdict="inconclusive", reason="größe"), encoding="ascii")
    assert shown.isascii()
    assert "___###" in shown
    assert r"gr\xf6\xdfe" in shown


def test_verbose_leaves_nothing_out():
    shown = view(slow_price(), verbose=True)
    hidden = ["Its CPU rose", "Look for a new lock", "5,000 lines", "released 2.4.1", "cart -> price", "cpu_cores"]
    hidden += ["span.self_time", "there is no cluster state", "48,210 rows", "CheckoutSlow", "checkout-slow"]
    assert [part for part in hidden if part not in shown] == []


def test_a_sparkline_keeps_gaps_and_does_not_dramatise_noise():
    assert "  " in sparkline(chart(missing=range(-25, -10)), 24, BLOCKS)
    assert " " not in sparkline(chart(), 100, BLOCKS)
    assert set(sparkline(chart(usual=100, raised=100), 24, BLOCKS)) <= set("▇█")
