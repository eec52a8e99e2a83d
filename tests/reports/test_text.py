from datetime import timedelta, timezone

import pytest
from hypothesis import given

from housecall.core.records import Window
from housecall.reports.text import instant, number, percent, period, plain, split_commands
from tests.reports.samples import ONSET, awkward_text, minute


@given(awkward_text)
def test_plain_text_holds_nothing_that_a_terminal_would_act_on(words):
    assert plain(words).replace("\u200c", "").isprintable()
    assert plain(plain(words)) == plain(words)


def test_control_characters_are_spelt_out_and_languages_are_kept():
    assert plain("\x1b[2Ja\u202eb\nc") == r"\x1b[2Ja\u202eb c"
    assert plain("größe 支付 ✓") == "größe 支付 ✓"


def test_times_are_shown_in_utc_whatever_their_offset():
    assert instant(ONSET.astimezone(timezone(timedelta(hours=-8)))) == "2025-03-04 03:12:00 UTC"


def test_a_window_across_midnight_gives_both_dates():
    window = Window(start=minute(-200), end=ONSET)
    assert period(window, known_day="2025-03-04") == "2025-03-03 23:52:00 to 2025-03-04 03:12:00 UTC"


@pytest.mark.parametrize(
    ("value", "written"),
    [(-0.0, "0"), (0.01234, "0.0123"), (812.4, "812"), (999.9, "1k"), (-1250, "-1.25k"), (3.4e9, "3.4G")],
)
def test_numbers_are_short(value, written):
    assert number(value) == written


def test_near_certainty_is_not_rounded_up_to_certainty():
    assert (percent(0.002), percent(0.999), percent(1)) == ("<1%", "99%", "100%")


def test_a_stray_backtick_is_only_text():
    assert split_commands("Run `ls` on o`hare") == [("Run ", False), ("ls", True), (" on o`hare", False)]
