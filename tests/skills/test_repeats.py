"""A Skill or a runbook with a key that is given twice is used, and the place is named."""

import pytest
from typer.testing import CliRunner

from housecall.api import knowledge
from housecall.cli import app
from housecall.learning.edits.folders import import_folder
from housecall.skills.folder import read_spec
from housecall.skills.layout import load, rewrite
from housecall.skills.pool import load_pool

DOCUMENT = "---\nname: ours\ndescription: Old.\ndescription: New.\n---\n"
SPEC = """\
format: 1
match: {services: cart}
checks:
  - {id: first, when: {kind: metric.latency}, weight: 0.5, summary: Slow.}
checks:
  - {id: second, when: {kind: metric.latency}, weight: 0.5, summary: Slow.}
"""


@pytest.mark.parametrize("stored", [False, True])
def test_a_skill_stays_in_force_and_its_check_fails(home, tmp_path, stored):
    (folder := (tmp_path if stored else home / "skills") / "ours").mkdir(parents=True)
    (folder / "SKILL.md").write_text(DOCUMENT)
    (folder / "skill.yaml").write_text(SPEC)
    if stored:
        import_folder(home, folder, force=True)

    pool, result = load_pool(home), CliRunner().invoke(app, ["skills", "check"])

    assert (pool.get("ours").description, [each.id for each in pool.get("ours").checks]) == ("New.", ["second"])
    assert [each.split(", and only")[0] for each in pool.warnings] == [
        "The Skill ours: SKILL.md, line 3: description is given again on line 4",
        "The Skill ours: skill.yaml, line 3: checks is given again on line 5",
    ]
    assert (result.exit_code, result.stdout.count("is given again")) == (2, 2)


def test_an_edit_changes_the_list_that_counts_and_leaves_the_other():
    data = load(SPEC)
    data["checks"][0]["weight"] = "0.9"
    edited = rewrite(SPEC, data)
    assert edited.splitlines()[:5] == SPEC.splitlines()[:5]
    assert [each.weight for each in read_spec({"skill.yaml": edited}).checks] == [0.9]


def test_a_runbook_keeps_its_title_and_scope(home):
    added = knowledge.add_content("a.md", "---\ntitle: Pool\nservice: web\nservice: cart\n---\nRestart it.\n")
    assert (added.document.title, added.document.services) == ("Pool", ("cart",))
    assert added.detail.startswith("its front matter, line 3: service is given again on line 4")


def test_a_title_that_a_site_generator_would_fill_in_is_none(home):
    assert knowledge.add_content("a.md", "---\ntitle: {{ name }}\n---\n# Pool\nRestart it.\n").document.title == "Pool"
