import shlex

from hypothesis import given
from hypothesis import strategies as st

from housecall.skills.templates import fill, fill_step, fill_within


def test_only_placeholders_are_filled_and_only_once():
    assert fill('{a} {"json": 1} {b.c} {z}', {"a": "{b.c}", "b.c": "x"}) == '{b.c} {"json": 1} x unknown'


@given(st.text())
def test_a_value_in_a_command_is_one_word_and_cannot_start_another_command(value):
    before, command, after = fill_step("Look at {x}: `kubectl logs {x}`.", {"x": value}).split("`")
    assert shlex.split(command)[:2] == ["kubectl", "logs"]
    assert len(shlex.split(command)) == 3
    assert (before[:8], after) == ("Look at ", ".")


@given(st.text(max_size=900), st.text(max_size=900))
def test_a_long_summary_keeps_its_own_words(line, field):
    summary = fill_within("It logs {line} in {field}, which is new.", {"line": line, "field": field}, 300)
    assert len(summary) <= 300
    assert summary.endswith(", which is new.")
