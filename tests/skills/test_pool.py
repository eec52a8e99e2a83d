"""A user's own Skills, from the folder to the report."""

import json
import re
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from housecall.cli import app
from housecall.skills.pool import built_in, load_pool
from tests.worlds import END, ONSET, first

DOCUMENT = "---\nname: {name}\ndescription: Ours.\n---\n\n# Ours\n\n## Pool\n\nRaise `pool_size`.\n\n## Other\n\nNo.\n"
METRICS = {"capability": "metrics.series", "required": True}
CHECK = {
    "id": "pool",
    "when": {"kind": "metric.*", "field": "widgets*"},
    "weight": 0.95,
    "summary": "{component} ran out of widgets: {observed}",
    "next": "Run `refill {component}`.",
}


@pytest.fixture
def write(home):
    def write(name="ours", document=DOCUMENT, **spec):
        folder = home / "skills" / name
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text(document.format(name=name))
        (folder / "skill.yaml").write_text(yaml.safe_dump({"format": 1, **spec}))
        return folder

    return write


@pytest.fixture
def incident(world):
    world.series("cart", "cpu_cores", 0.2, 0.45)
    world.series("price", "widgets", 50, 1)
    world.calls("web", "cart")
    world.calls("web", "price")
    world.alert(team="shop")
    return world


def run_of(report, name):
    return next((run for run in report.skills if run.name == name), None)


def housecall(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


def test_every_built_in_skill_is_valid():
    assert built_in().broken == ()
    assert len(built_in().skills) > 10


def test_a_users_check_names_what_no_built_in_one_does(incident, write):
    assert first(incident.diagnose())[1:] == ("cart", "cpu")
    match = {"services": "w*", "labels": {"team": "shop"}}
    write(match=match, calls=[METRICS], checks=[CHECK], knowledge=[{"section": "Pool"}])
    report = incident.diagnose()
    cause = report.causes[0]
    assert (cause.component, cause.skill, cause.next_steps) == ("price", "ours", ("Run `refill price`.",))
    assert [passage.text for passage in cause.knowledge] == ["Raise `pool_size`."]
    assert run_of(report, "ours").why == "service is web, label team is shop"


@pytest.mark.parametrize(
    "match", [{"services": "cart"}, {"labels": {"zone": "*"}}, {"scenes": ["gate"]}, {"alerts": "X"}]
)
def test_a_skill_for_other_events_does_not_run(incident, write, match):
    write(match=match, calls=[METRICS], checks=[CHECK])
    assert run_of(incident.diagnose(), "ours") is None


@pytest.mark.parametrize(
    ("parameters", "why"),
    [({"metrics": "nothing*"}, "rows fits the request"), ({"services": "{namespace}"}, "the event has no namespace")],
)
def test_a_required_call_that_gives_nothing_sets_its_skill_aside(incident, write, parameters, why):
    write(calls=[METRICS | {"parameters": parameters}], checks=[CHECK])
    report = incident.diagnose()
    assert not run_of(report, "ours").ran
    assert why in run_of(report, "ours").why
    assert report.causes[0].component == "cart"


def test_skills_choose_the_data(incident, write):
    for name in ("service-health", "resources"):
        write(name, enabled=False)
    write(calls=[METRICS | {"parameters": {"services": "{labels.where}"}}], checks=[CHECK])
    incident.alert(where="price")
    assert {fact.component for fact in incident.diagnose().facts} == {"price"}
    incident.alert(where="*")  # a value from an alert is text, not a pattern
    assert incident.diagnose().facts == ()


def test_overlapping_calls_count_each_line_once(world, write):
    for second in range(0, END, 3):
        world.line("price", second, *(("served",) if second < ONSET else ("no rates", "ERROR")))
        world.line("cart", second, "served")
    alone = world.diagnose().facts
    write(calls=[{"capability": "logs.lines", "parameters": {"services": "price"}}])
    assert world.diagnose().facts == alone


def test_a_skill_of_the_same_name_overrides_and_can_extend(incident, write):
    muted = {"id": "cpu", "when": {"kind": "metric.cpu"}, "weight": 0, "summary": "-"}
    write("resources", extends="resources", checks=[muted])
    report = incident.diagnose()
    assert [cause.component for cause in report.causes] == ["price"]
    assert (run_of(report, "resources").origin, run_of(report, "resources").ran) == ("user", True)


def test_an_extension_stands_in_for_its_parent_only_where_it_matches(incident, write):
    write(extends="resources", match={"services": "web"}, checks=[CHECK])
    assert run_of(incident.diagnose(), "resources").why == "ours extends it, and ran in its place"
    assert run_of(incident.diagnose(service="cart"), "resources").ran


def test_an_extension_that_cannot_run_leaves_its_parent_in_place(incident, write):
    write(extends="resources", calls=[{"capability": "logs.lines", "required": True}])
    assert first(incident.diagnose())[1:] == ("cart", "cpu")


def test_yaml_values_stay_text_and_alias_bombs_are_refused(home, write):
    spec = write() / "skill.yaml"
    spec.write_text("format: 1\nmatch: {labels: {version: 1.10, day: 2026-02-30, canary: no}}")
    assert load_pool(home).get("ours").match.labels == {"version": ("1.10",), "day": ("2026-02-30",), "canary": ("no",)}
    spec.write_text("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)))
    assert "aliases expand" in load_pool(home).broken[0].problems[0]


def test_also_unless_and_blame(incident, write):
    incident.series("price", "request_rate", 5, 90)
    check = CHECK | {"also": [{"kind": "metric.traffic"}], "blame": "{component}-db", "summary": "{also.field}"}
    write(calls=[METRICS], checks=[check])
    assert ("price-db", "request_rate") in [(each.component, each.summary) for each in incident.diagnose().causes]
    write("barred", calls=[METRICS], checks=[CHECK | {"unless": [{"kind": "metric.traffic"}]}])
    assert run_of(incident.diagnose(), "barred").findings == 0


def test_a_broken_override_is_reported_and_the_built_in_one_stays(incident, write):
    write("resources", checks=[{"id": "x"}])
    report = incident.diagnose()
    assert first(report)[1:] == ("cart", "cpu")
    assert "The Skill resources was left out" in report.warnings[0]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"document": "# No header"}, "between two `---` lines"),
        ({"document": DOCUMENT.replace("{name}", "other")}, "must equal the folder's"),
        ({"name": "Not--A-Slug"}, "lowercase letters"),
        ({"document": DOCUMENT.replace("Ours.", "Ours.\nversion: 1")}, "version: Extra inputs"),
        ({"document": DOCUMENT.replace("Ours.", "a: b: c")}, "SKILL.md, line 3"),
        ({"format": 2}, "format"),
        ({"calls": [{"capability": "metric.series"}]}, "did you mean metrics.series"),
        ({"calls": [METRICS | {"parameters": {"before": "soon"}}]}, "before: "),
        ({"calls": [METRICS | {"parameters": {"service": "a"}}]}, "did you mean services"),
        ({"calls": [METRICS | {"parameters": {"services": "{team}"}}]}, "no placeholder 'team'"),
        ({"checks": [CHECK | {"when": {"kind": "metric.latncy"}}]}, "did you mean metric.latency"),
        ({"checks": [CHECK | {"summary": "{observd}"}]}, "did you mean observed"),
        ({"checks": [CHECK | {"next": "`grep '{field}' log`"}]}, "take the quotes"),
        ({"checks": [CHECK | {"weight": 7}]}, "checks.0.weight"),
        ({"checks": [CHECK, CHECK]}, "used 2 times"),
        ({"knowledge": [{"section": "Absent"}]}, "no heading 'Absent'"),
        ({"knowledge": [{"file": "../../housecall.db"}]}, "outside the Skill's folder"),
        ({"extends": "nobody"}, "no valid Skill 'nobody'"),
    ],
)
def test_check_names_each_mistake(write, given, complaint):
    result = housecall("skills", "check", write(**given))
    assert result.exit_code == 2
    assert complaint in result.stdout


def test_skills_that_extend_each_other_are_refused(home, write):
    write("a", extends="b")
    write("b", extends="a")
    assert [each.problems for each in load_pool(home).broken] == [("extends: goes round in a circle",)] * 2


def test_a_skill_saved_on_windows_reads_the_same(home, write):
    folder = write(checks=[CHECK], knowledge=[{"section": "Pool"}])
    clean = load_pool(home).get("ours")
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_pool(home).get("ours") == clean


def test_list_show_and_catalogue(write):
    write(calls=[METRICS], checks=[CHECK])
    rows = {row["name"]: row for row in map(json.loads, housecall("skills", "list", "--json").stdout.splitlines())}
    assert (rows["ours"]["origin"], rows["logs"]["origin"]) == ("user", "built-in")
    assert "ours (user, version 1, 1 check)" in housecall("skills", "list").stdout
    assert "when kind: metric.*; field: widgets*" in housecall("skills", "show", "ours").stdout
    assert "Did you mean ours?" in housecall("skills", "show", "our").stderr
    assert "trace.gap" in housecall("skills", "catalogue").stdout
    assert housecall("skills", "check").exit_code == 0


def test_the_example_is_valid_and_is_the_one_in_the_manual():
    root = Path(__file__).parents[2]
    example = root / "examples" / "skills" / "checkout-pool"
    assert housecall("skills", "check", example).exit_code == 0
    blocks = re.findall(r"```yaml\n(.*?)```", (root / "docs" / "skills.md").read_text(), re.DOTALL)
    assert (example / "skill.yaml").read_text() in blocks
