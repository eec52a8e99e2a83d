"""An extension that was written before a built-in check was split in two means what it meant then."""

import pytest
import yaml

from housecall.skills.editing import Edit, edited
from housecall.skills.offshoots import ORIGINALS
from housecall.skills.pool import built_in, load_pool
from tests.agents.test_changes import OUT, released

FAILING = {"when": {"kind": "trace.errors"}, "weight": 0.85, "summary": "Errors"}
CHANGED = {"when": {"kind": "change.recent", "min_strength": 0.3}, "weight": 0.95, "summary": "Changed"}
CHANGED["also"] = [{"kind": ["trace.self_time", "trace.errors", "trace.calls"], "min_strength": 0.3}]
SPLIT = [("traces", "errors-start-under-load", FAILING), ("changes", "bad-change-fails-requests", CHANGED)]


def write(home, skill, files):
    (folder := home / "skills" / skill).mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def extend(home, skill, **spec):
    document = f"---\nname: {skill}\ndescription: Ours.\n---\n\n## Ours\n\nCall the price team.\n"
    write(home, skill, {"SKILL.md": document, "skill.yaml": yaml.safe_dump({"format": 1, "extends": skill, **spec})})


def ids(pool, skill):
    return {check.id for check in pool.get(skill).checks}


def test_the_table_names_built_in_checks():
    assert {offshoot for _, offshoot, _ in SPLIT} == ORIGINALS.keys()
    assert all({offshoot, ORIGINALS[offshoot]} <= ids(built_in(), skill) for skill, offshoot, _ in SPLIT)


@pytest.mark.parametrize(("skill", "offshoot", "as_it_was"), SPLIT)
@pytest.mark.parametrize("edit", [{"weight": 0}, {"weight": 0.2}], ids=["muted", "lowered"])
def test_an_earlier_replacement_replaces_both(home, skill, offshoot, as_it_was, edit):
    extend(home, skill, checks=[{"id": ORIGINALS[offshoot], **as_it_was, **edit}])
    assert ids(load_pool(home), skill) == ids(built_in(), skill) - {offshoot}


@pytest.mark.parametrize(("skill", "offshoot"), [each[:2] for each in SPLIT])
def test_an_edit_of_todays_original_leaves_the_offshoot_its_cases(home, skill, offshoot):
    original = next(check for check in built_in().get(skill).checks if check.id == ORIGINALS[offshoot])
    write(home, skill, edited(load_pool(home), skill, Edit(checks=(original.model_copy(update={"weight": 0.5}),))))
    assert ids(load_pool(home), skill) == ids(built_in(), skill)


def test_a_passage_for_the_original_is_shown_with_the_offshoot(home, world):
    extend(home, "changes", knowledge=[{"section": "Ours", "checks": "bad-change-in-requests"}])
    world.traffic(fails="price")
    released(world, (-20, OUT))
    world.alert()
    cause = world.diagnose().causes[0]
    assert cause.check == "bad-change-fails-requests"
    assert "Call the price team." in cause.model_dump_json()
