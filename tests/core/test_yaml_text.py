import re
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.yaml_text import YamlError, explained, load

TEXT = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1).filter(lambda text: text != "<<")
DATA = st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8)
PIECES = [*"\n\t\xa0\0\ud83d[]{}\"'?|", "  ", "a: ", "- ", "&a ", "*a ", "<<: ", "---\n", "!!int ", "%YAML ", "\\U"]


@given(DATA)
def test_what_was_dumped_comes_back(data):
    assert load(yaml.safe_dump(data, allow_unicode=True)) == data


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_text_is_read_or_refused(text):
    with suppress(YamlError):
        assert isinstance(load(text), dict | list | str | None)


def test_markers_around_the_one_document_are_nothing():
    assert load("---\n# ours\n---\na: 1.10\n---\n") == {"a": "1.10"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a:\n\tb: 1\n", "line 2: .*tab"),
        ("a:\xa01\nb: 2\n", "line 1: .*no-break space"),
        ("```yaml\na: 1\n```\n", "line 1: .*Markdown fence"),
        ("a: 1\n---\nb: 2\n", "line 3: a second document"),
        ("a: 1\nb: 2\na: 3\n", "line 3: .*a is given twice"),
        ("a: {service} is slow\n", "line 1: .*needs quotes"),
        ("a: &a [*a]\n", "aliases expand"),
    ],
)
def test_a_slip_is_named_with_its_line(text, complaint):
    with pytest.raises(YamlError) as caught:
        load(text)
    assert re.search(complaint, caught.value.in_file("file"))


def test_depth_that_is_reached_through_aliases_counts():
    text = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {'[' * 90}*a{n}{']' * 90}\n" for n in range(20))
    with pytest.raises(YamlError, match="100 levels"):
        load(text)


@pytest.mark.parametrize("text", ["password: !hunter2", "password: *hunter2"])
def test_a_password_that_looks_like_a_tag_or_an_alias_is_not_quoted(text):
    with pytest.raises(yaml.YAMLError, match="hunter2") as caught:
        yaml.safe_load(text)
    assert "hunter2" not in str(explained(caught.value, text))
