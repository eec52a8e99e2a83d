import yaml

from housecall.analysis.inspection.kinds import KINDS
from housecall.core.globs import fits
from housecall.skills.pool import built_in


def add_skill(home, name, **spec):
    folder = home / "skills" / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: For a test.\n---\n")
    (folder / "skill.yaml").write_text(yaml.safe_dump({"format": 1, **spec}))


def test_every_kind_of_fact_has_a_built_in_check():
    checks = [check for skill in built_in().skills.values() if "inspect" in skill.name for check in skill.checks]

    assert [kind.name for kind in KINDS if not any(fits(kind.name, check.when.kind) for check in checks)] == []


def test_an_objective_can_be_set_for_some_services(estate, home):
    estate.add("pay", "error_ratio", 0.003).add("web", "error_ratio", 0.003).add("batch", "error_ratio", 0.02)
    assert [one.component for one in estate.found()] == ["batch"]

    objectives = [{"services": "pay", "availability": 99.95}, {"services": "bat*", "availability": 95}]
    add_skill(home, "inspect-services", extends="inspect-services", objectives=objectives)

    (finding,) = estate.found()
    assert (finding.component, "99.95%" in finding.summary) == ("pay", True)


def test_a_skill_for_some_services_takes_over_only_for_those(estate, home):
    for service in ("scratch-1", "db"):
        estate.add(service, "disk_used_ratio", 0.99)
    lenient = {"id": "disk-full", "when": {"kind": "risk.disk"}, "weight": 0.3, "summary": "{component} is scratch."}
    match = {"scenes": ["inspect"], "services": "scratch-*"}
    add_skill(home, "scratch", extends="inspect-capacity", match=match, checks=[lenient])

    everything, narrow = estate.found(), estate.found(service="scratch-1")

    assert [(one.skill, one.severity) for one in everything] == [("inspect-capacity", "critical"), ("scratch", "info")]
    assert [(one.id, one.summary) for one in narrow] == [(everything[1].id, "scratch-1 is scratch.")]


def test_silence_is_no_all_clear_when_something_was_unread_or_misnamed(estate):
    estate.add("db", "disk_used_ratio", 0.1)
    assert estate.inspect().verdict == "clear"

    misnamed = estate.inspect(service="bd")
    (estate.folder / "logs.csv").write_text("not a table")
    unread = estate.inspect()

    assert misnamed.verdict == unread.verdict == "incomplete"
    assert "no service bd; it has db" in misnamed.warnings[0]
    assert "logs.csv could not be read" in unread.reason
