"""Changing a YAML text without disturbing it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.skills.layout import dump, load, rewrite
from housecall.skills.merging import merge
from housecall.skills.pool import BUILT_IN

TEXT = """\
# Ours.
format: 1
calls: [{capability: logs.lines}]  # cheap
checks:
# the first
-   id: one
    weight: 0.5   # tuned in March
    summary: >-
        Folded
        text.
-   {id: two, weight: 0.2}

# the end
"""
WORDS = st.text(st.characters(codec="utf-8"), max_size=12) | st.sampled_from(
    ["no", "1.10", "a: b", "*x", "- y", "z " * 70]
)
KEYS = st.sampled_from(["id", "when", "kind", "next", "a b"])
VALUES = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))
DOCUMENTS = st.dictionaries(KEYS, VALUES, min_size=1)


def changed(text, change):
    change(data := load(text))
    return rewrite(text, data)


def test_a_value_changes_alone():
    assert changed(TEXT, lambda data: data["checks"][0].update(weight="0.9")) == TEXT.replace("0.5", "0.9")


def test_an_entry_is_added_at_the_users_indentation_and_can_be_taken_out_again():
    longer = changed(TEXT, lambda data: data["checks"].insert(1, {"id": "new"}))
    assert longer == TEXT.replace("-   {id: two", "- {id: new}\n-   {id: two")
    assert changed(longer, lambda data: data["checks"].pop(1)) == TEXT


def test_a_list_on_one_line_stays_on_it():
    longer = changed(TEXT, lambda data: data["calls"].append({"capability": "logs.tail"}))
    assert longer == TEXT.replace("lines}]", "lines}, {capability: logs.tail}]")


def test_one_of_two_aliased_values_changes_alone_and_the_comments_stay():
    text = changed("# why\na: &same {x: 1}\nb: *same\n", lambda data: data.update(b={"x": "2"}))
    assert (load(text), text.splitlines()[0]) == ({"a": {"x": "1"}, "b": {"x": "2"}}, "# why")


@pytest.mark.parametrize("name", ["resources", "logs", "kubernetes-startup"])
def test_adding_to_a_long_skill_moves_no_line(name):
    text = (BUILT_IN / name / "skill.yaml").read_text()
    assert changed(text, lambda data: data["checks"].append({"id": "new"})) == text + "  - {id: new}\n"


@given(DOCUMENTS, DOCUMENTS)
def test_any_text_can_be_rewritten_to_say_anything(before, after):
    assert load(dump(before)) == before
    assert load(rewrite(dump(before), after)) == after


WEIGHTS = st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["0.1", "0.2", "0.3"]))


@given(WEIGHTS, WEIGHTS, WEIGHTS)
def test_a_merge_loses_no_change_without_naming_it(base, ours, theirs):
    def files(weights):
        checks = [{"id": name, "weight": weight} for name, weight in weights.items()]
        return {"skill.yaml": dump({"format": "1", "checks": checks}) + "\n"}

    merged, clashes = merge(files(base), files(ours), files(theirs))
    found = {check["id"]: check["weight"] for check in load(merged["skill.yaml"]).get("checks", [])}
    for name in "abcd":
        old, mine, other = (side.get(name) for side in (base, ours, theirs))
        assert found.get(name) == (other if mine == old else mine)
        assert (f"the check {name}" in clashes) == (len({old, mine, other}) == 3)


def merged(*sides):
    files, clashes = merge(*({"skill.yaml": dump({"format": "1", **side}) + "\n"} for side in sides))
    assert clashes == []
    return load(files["skill.yaml"])


def test_the_first_of_two_tolerances_or_verdicts_can_be_taken_back():
    def said(*names):
        check = {"id": "disk", "verdicts": [{"component": name} for name in names]}
        return {"gate": {"tolerances": [{"metric": name} for name in names]}, "checks": [check]}

    assert merged(said("a"), said("b", "a"), {}) == {"format": "1", **said("b")}
    assert merged(said("a"), said("a", "c"), said("b", "a")) == {"format": "1", **said("b", "a", "c")}
