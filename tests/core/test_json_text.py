import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.json_text import JsonError, load

PIECES = [*'[]{}",:\n\0', '"a"', "\\ud83d", "\\ude00", "NaN", "1e999", "9" * 5000, "[" * 5000, "// "]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.booleans())
def test_any_text_is_refused_or_can_be_stored(text, quoted):
    with suppress(JsonError):
        assert json.dumps(load(f'"{text}"' if quoted else text), ensure_ascii=False).encode()


def test_half_an_emoji_is_replaced_and_a_whole_one_kept():
    assert load(r'["\ud83d", "\ud83d\ude00"]') == ["?", "\U0001f600"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n", "it is empty"),
        ('{"a": [1,\n', "cut short at line 2"),
        ('{"a": 1,\n}', "comma"),
        ("// ours\n{}", "no comment at line 1"),
        ("{'a': 1}", "double quotes"),
        ("```json\n{}\n```", "Markdown fence"),
    ],
)
def test_a_slip_is_named(text, complaint):
    with pytest.raises(JsonError, match=complaint):
        load(text)
