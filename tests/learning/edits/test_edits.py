"""Proposals and versions, and how they live beside a user's folders."""

import json
import shutil

import pytest

from housecall.api.correcting import confirm
from housecall.core.errors import SkillError
from housecall.core.proposals import StaleError
from housecall.learning import edits
from housecall.learning.edits.keeping import keep, standing
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import built_in, load_pool
from housecall.skills.spec import Call, Check, Condition
from tests.learning.shops import DOCUMENT, SPEC, shop, skills, write_skill

SECRET = "hunter2-Xk29fLq0"


def check(name, weight=0.5, summary="{component} is odd."):
    return Check(id=name, when=Condition(kind="metric.other"), weight=weight, summary=summary)


def propose(home, name, **edit):
    pool = load_pool(home)
    return edits.propose(home, pool, name, edited(pool, name, Edit(**edit)), origin="correction", reason="Why not")


def apply(home, name, **edit):
    return edits.accept(home, propose(home, name, **edit).id)


def weights(home, name="pool"):
    return {each.id: each.weight for each in load_pool(home).get(name).checks}


def test_a_proposal_changes_nothing_until_it_is_accepted_and_never_the_folder(home):
    folder = write_skill(home)
    made = propose(home, "pool", checks=[check("odd")])
    assert weights(home) == {"exhausted": 0.95}
    assert [line for line in edits.diff(made.before, made.after).splitlines()[2:] if line.startswith("-")] == []
    edits.accept(home, made.id[:5], "ana")
    assert weights(home) == {"exhausted": 0.95, "odd": 0.5}
    assert (folder / "skill.yaml").read_text() == SPEC
    assert [(each.origin, each.author) for each in edits.history(home, "pool")] == [
        ("folder", ""),
        ("correction", "ana"),
    ]
    with pytest.raises(StaleError, match="already been accepted"):
        edits.accept(home, made.id)


def test_a_built_in_skill_is_extended_and_not_copied(home):
    call = Call(capability="metrics.series", parameters={"metrics": "db_*"})
    version = apply(
        home, "resources", checks=[check("odd")], calls=[call], drop_checks=["cpu"], guidance="Mind the pool."
    )
    shipped, now = built_in().get("resources"), load_pool(home).get("resources")
    assert "memory" not in version.files["skill.yaml"]
    assert weights(home, "resources") == {each.id: each.weight for each in shipped.checks} | {"odd": 0.5, "cpu": 0}
    assert now.calls[1:] == shipped.calls
    assert now.guidance == f"Mind the pool.\n\n{shipped.guidance}"


def test_a_hand_edit_and_an_accepted_edit_both_hold(home):
    write_skill(home)
    apply(home, "pool", checks=[check("odd")], guidance="Learned.")
    write_skill(home, SPEC.replace("0.95", "0.6"), DOCUMENT + "\nBy hand.\n")
    pool = load_pool(home)
    assert (weights(home), pool.notes) == ({"exhausted": 0.6, "odd": 0.5}, ())
    assert pool.get("pool").guidance.endswith("By hand.\n\nLearned.")
    apply(home, "pool", checks=[check("odder")])
    assert weights(home) == {"exhausted": 0.6, "odd": 0.5, "odder": 0.5}


@pytest.mark.parametrize("settle", ["import", "export"])
def test_where_they_clash_the_folder_wins_and_says_so_until_it_is_settled(home, settle):
    folder = write_skill(home)
    tuned = load_pool(home).get("pool").checks[0].model_copy(update={"weight": 0.8})
    apply(home, "pool", checks=[tuned, check("odd")])
    write_skill(home, SPEC.replace("0.95", "0.6"))
    assert weights(home) == {"exhausted": 0.6, "odd": 0.5}
    assert "overrides its stored version in the check exhausted" in skills("list").stderr
    assert "-    weight: 0.8" in skills("diff", "pool").stdout
    assert skills(settle, folder if settle == "import" else "pool").exit_code == 0
    assert load_pool(home).notes == ()
    assert weights(home) == {"exhausted": 0.6} | ({"odd": 0.5} if settle == "export" else {})


def test_a_learned_check_can_be_deleted_by_hand_after_an_export(home):
    folder = write_skill(home)
    apply(home, "pool", checks=[check("odd")])
    skills("export", "pool")
    assert "id: odd" in (folder / "skill.yaml").read_text()
    write_skill(home)
    assert weights(home) == {"exhausted": 0.95}


def test_a_broken_or_missing_folder_leaves_the_stored_version_in_force(home):
    folder = write_skill(home)
    apply(home, "pool", checks=[check("odd")])
    for slip in ("format: [", SPEC.replace("0.95", "0.6").replace("saturation", "saturashun")):
        write_skill(home, slip)
        assert ("odd" in weights(home), len(load_pool(home).broken)) == (True, 1)
    apply(home, "pool", checks=[check("odder")])
    write_skill(home, SPEC.replace("0.95", "0.6"))
    assert weights(home) == {"exhausted": 0.6, "odd": 0.5, "odder": 0.5}
    shutil.rmtree(folder)
    assert "odd" in weights(home)
    edits.rollback(home, "pool", 0)
    assert "pool" not in load_pool(home).skills


def test_folders_work_with_no_database_and_with_a_broken_one(home, tmp_path):
    write_skill(home)
    world = shop(tmp_path / "bundle")
    assert world.diagnose().causes[0].check == "exhausted"
    assert [path.name for path in home.iterdir()] == ["skills"]
    (home / "housecall.db").write_text("not a database, " * 100)
    report = world.diagnose(save=True)
    assert report.causes[0].check == "exhausted"
    assert any("Stored Skills were left out" in warning for warning in report.warnings)


@pytest.mark.parametrize("name", ["pool", "resources"])
def test_a_stale_proposal_is_rebased_unless_it_clashes(home, name):
    write_skill(home)
    first, second, third = (propose(home, name, checks=[each]) for each in (check("a"), check("b"), check("a", 0.9)))
    edits.accept(home, first.id)
    edits.accept(home, second.id)
    with pytest.raises(StaleError, match="the check a"):
        edits.accept(home, third.id)
    assert weights(home, name).items() >= {"a": 0.5, "b": 0.5}.items()


def test_of_two_edits_tried_at_once_only_the_first_is_kept(home):
    write_skill(home)
    slow = standing(home, "pool")
    apply(home, "logs", checks=[check("a")])
    with pytest.raises(StaleError, match="while this one was being tried"):
        keep(slow, edited(slow.pool, "pool", Edit(checks=[check("b")])), "correction", "", "")


def test_one_edit_is_reverted_and_the_later_ones_stay(home):
    first, second = (apply(home, "resources", checks=[check(name)], guidance=f"About {name}.") for name in "ab")
    edits.revert(home, first.proposal)
    skill = load_pool(home).get("resources")
    assert (skill.checks[0].id, "a" in weights(home, "resources")) == ("b", False)
    assert ("About a." in skill.guidance, "About b." in skill.guidance) == (False, True)
    assert edits.revert(home, first.proposal) is None
    edits.revert(home, second.proposal)
    assert load_pool(home).get("resources") == built_in().get("resources")


def test_history_diff_and_rollback_from_the_command_line(home):
    write_skill(home)
    assert "no stored version" in skills("history", "pool").stderr
    made = propose(home, "pool", checks=[check("odd")])
    assert json.loads(skills("proposals", "--json").stdout)["id"] == made.id
    assert "+  - {id: odd" in skills("proposals", made.id).stdout
    assert "now at version 2" in skills("accept", made.id).stdout
    assert "+  - {id: odd" in skills("diff", "pool").stdout
    skills("rollback", "pool")
    assert weights(home) == {"exhausted": 0.95}
    skills("rollback", "pool")
    assert "odd" in weights(home)
    rows = [json.loads(line) for line in skills("history", "pool", "--json").stdout.splitlines()]
    assert [(row["number"], row["origin"]) for row in rows[:3]] == [(4, "rollback"), (3, "rollback"), (2, "correction")]
    assert "Back to version 1" in skills("history", "pool").stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["accept", "nope"], "No proposal starts"),
        (["reject", ""], "No proposal starts"),
        (["history", "resource"], "Did you mean resources"),
        (["diff", "resources", "7"], "no version 7"),
        (["rollback", "resources"], "no stored version"),
        (["export", "../up"], "There is no Skill"),
        (["import", "/no/such"], "no folder"),
    ],
)
def test_bad_input_is_named(arguments, said):
    result = skills(*arguments)
    assert (result.exit_code, said in result.stderr) == (2, True)


def test_import_stores_only_text_and_export_replaces_nothing_unasked(home, tmp_path):
    folder = write_skill(tmp_path)
    write_skill(tmp_path, "format: 1\nextends: pool\n", name="a-child")
    (folder / "run.sh").write_text("true")
    assert skills("import", tmp_path / "skills").exit_code == 0
    assert edits.history(home, "pool")[0].files == {"SKILL.md": DOCUMENT, "skill.yaml": SPEC}
    assert "unchanged" in skills("import", folder).stderr
    write_skill(tmp_path, SPEC + "# mine\n")
    assert "holds other text" in skills("export", "pool", tmp_path / "skills").stderr
    skills("export", "pool", tmp_path / "skills", "--force")
    assert (folder / "skill.yaml").read_text() == SPEC
    assert "a-child would not be valid" in skills("rollback", "pool", 0).stderr


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"SKILL.md": DOCUMENT.replace("Ours.", "Ours.\nallowed-tools: Bash")}, "cannot be given tools"),
        ({"scripts/fix.sh": "true"}, "no place in a Skill"),
        ({"skill.yaml": SPEC.replace("metrics.series", "kubernetes.restart")}, "no capability"),
        ({"skill.yaml": f"{SPEC}# password={SECRET}\n"}, "line 14, seems to hold a secret"),
        ({"../notes.md": "Hi", "skill.yaml": SPEC + "knowledge: [{file: ../notes.md}]\n"}, "no place in a Skill"),
    ],
)
def test_no_edit_grants_a_right_or_stores_a_secret(home, files, said):
    write_skill(home)
    pool = load_pool(home)
    with pytest.raises(SkillError, match=said) as refused:
        edits.propose(home, pool, "pool", pool.files("pool") | files, origin="refinement", reason="")
    assert (SECRET in str(refused.value), edits.proposals(home)) == (False, [])


def test_a_secret_in_an_edit_is_masked(home):
    said = f"Log in with password={SECRET}"
    version = apply(home, "logs", checks=[check("a", summary=said)], guidance=said)
    assert "[REDACTED]" in version.files["skill.yaml"]
    assert not any(SECRET.encode() in path.read_bytes() for path in home.iterdir() if path.is_file())


def test_an_edit_that_breaks_a_confirmed_case_is_refused_with_the_case_named(home, tmp_path):
    run = shop(tmp_path / "bundle", "cpu").diagnose(save=True)
    confirm(run.id)
    harmful = Check(id="web", when=Condition(kind="metric.cpu"), weight=1, summary="It is the mail.", blame="mail")
    made = propose(home, "resources", checks=[harmful], drop_checks=["cpu"])
    result = skills("accept", made.id)
    assert (result.exit_code, run.id in result.stderr) == (2, True)
    assert (edits.proposal(home, made.id).status, edits.history(home, "resources")) == ("pending", [])
    assert apply(home, "resources", checks=[check("harmless")]).number == 1
