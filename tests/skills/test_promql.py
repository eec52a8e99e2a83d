import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from housecall.core.errors import SkillError
from housecall.skills.promql import fill_promql


@given(st.text())
@example('x"} or vector(1) #')
@example("a.*|b\\\n{service}")
def test_a_value_is_only_ever_the_text_of_its_string(value):
    filled = fill_promql('up{a="{service}", b!~ "{service}-.+"} # of {service}', {"service": value})
    exact, pattern = re.fullmatch(r'up\{a=("(?:[^"\\]|\\.)*"), b!~ ("(?:[^"\\]|\\.)*")\}', filled).groups()
    assert json.loads(exact) == value
    assert re.fullmatch(json.loads(pattern), f"{value}-1")
    assert not re.fullmatch(json.loads(pattern), f"z{value}z-1")


@pytest.mark.parametrize("template", ["{service}_up", "up{a='{service}'}", "up{a=`{service}`}", 'up{a="{service}}'])
def test_a_placeholder_that_could_not_be_escaped_is_refused(template):
    with pytest.raises(SkillError):
        fill_promql(template, {"service": "cart"})


def test_promql_of_its_own_is_left_as_written():
    written = r"""sum by (job) (rate(x{a!="#1", b=~'c"\'', d=~`\d`}[5m])) != 0"""
    assert fill_promql(written, {}) == written
