from pathlib import Path

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.skills.pool import check_skills
from tests.rollouts import skill


def latency(relative):
    return f"gate: {{tolerances: [{{signal: latency, relative: {relative}}}]}}"


@pytest.fixture
def slower(rollout):
    return rollout.requests().gauge("latency_seconds", 0.2, 0.3, noise=0.02)


def test_a_skill_for_the_service_overrides_the_built_in_one(slower, home):
    assert slower.gate().verdict == "fail"
    skill(home, "others", latency("80%"), "{scenes: [gate], services: web}")
    assert slower.gate().verdict == "fail"
    skill(home, "cart", latency("80%"))
    report = slower.gate()
    assert report.verdict == "pass"
    assert next(e for e in report.comparisons if e.signal == "latency").allowed == pytest.approx(0.37, abs=0.01)


@pytest.mark.parametrize("wider", ["{scenes: [gate]}", "{scenes: [gate], services: 'c*'}"])
@pytest.mark.parametrize("name", ["a-first", "z-last"])
def test_the_more_specific_skill_wins_whatever_its_name(slower, home, wider, name):
    skill(home, name, latency("5%"), wider)
    skill(home, "cart", latency("80%"))
    assert slower.gate().verdict == "pass"


def test_what_an_heir_inherits_does_not_outrank_another_skills_own(slower, home):
    skill(home, "everyone", latency("80%"), "{scenes: [gate]}")
    skill(home, "cart", "extends: release\ngate: {min_requests: 50}")
    assert slower.gate().verdict == "pass"


def test_a_route_can_be_ignored(rollout, home):
    rollout.requests(rate=100, route="/items").requests(new=0.9, route="/beta")
    assert rollout.gate().verdict == "fail"
    skill(home, "cart", "gate: {tolerances: [{part: /beta, ignore: true}]}")
    assert rollout.gate().verdict == "pass"


def test_a_metric_of_ones_own_is_judged_in_its_direction(rollout, home):
    rollout.healthy().gauge("basket_value", 40, 20)
    assert rollout.gate().verdict == "pass"
    skill(home, "cart", "gate: {tolerances: [{signal: custom, metric: basket_value, worse: lower, relative: 10%}]}")
    report = rollout.gate()
    assert report.verdict == "fail"
    assert "at least 3" in report.reasons[0]


def test_a_worker_passes_on_what_its_skill_requires(rollout, home):
    skill(home, "cart", "gate: {require: [memory, saturation]}")
    assert "requires saturation" in rollout.gauge("memory_bytes", 2e8).gate().reasons[0]
    assert rollout.gauge("queue_depth", 5).gate().verdict == "pass"


def test_strict_takes_the_baselines_noise_for_no_excuse(rollout, home):
    assert rollout.requests().gauge("latency_seconds", 0.2, noise=0.6).gate().verdict == "pass"
    skill(home, "cart", "gate: {tolerances: [{signal: latency, relative: 5%, margin: 1, strict: true}]}")
    assert rollout.gate().verdict == "hold"


def test_nothing_passes_while_a_skill_for_releases_is_broken(rollout, home):
    skill(home, "cart", latency("5"))
    report = rollout.healthy().gate()
    assert (report.verdict, report.reasons[0]) == (
        "hold",
        "The Skill cart is not valid, so its tolerances are unknown.",
    )


def test_nor_while_a_skill_lacks_its_data(rollout, home):
    skill(home, "cart", "calls: [{capability: logs.lines, required: true}]")
    assert rollout.healthy().gate().verdict == "hold"


def test_nor_with_no_skill_at_all(rollout, home):
    skill(home, "release", "enabled: false")
    assert rollout.healthy().gate().reasons[0] == "No Skill matches this release."


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (latency("20"), "give a percentage"),
        ("gate: {tolerances: [{signal: latency, absolute: 5%}]}", "does not measure latency"),
        ("gate: {tolerances: [{signal: latency, absolute: 5 parsecs}]}", "give a number"),
        ("gate: {tolerances: [{signal: speed}]}", "'errors', 'latency'"),
        ("gate: {tolerances: [{relative: 5%}]}", "say what it is for"),
        ("gate: {tolerances: [{signal: cpu, worse: lower}]}", "signal: custom"),
        ("gate: {warm_up: 5}", "not a duration"),
    ],
)
def test_mistakes_are_found_offline(home, text, complaint):
    skill(home, "cart", text)
    result = CliRunner().invoke(app, ["skills", "check"])
    assert result.exit_code == 2
    assert complaint in " ".join(result.output.split())


def test_tolerances_outside_the_scene_are_a_mistake(home):
    skill(home, "cart", latency("20%"), "{services: cart}")
    assert "scenes: [gate]" in check_skills(home, [home / "skills" / "cart"])[0][1][0]


def test_the_example_is_valid_and_shown(home):
    example = Path(__file__).parents[3] / "examples" / "skills" / "checkout-release"
    assert check_skills(home, [example]) == [(example, ())]
    assert "latency: relative 20%; absolute 10 ms" in CliRunner().invoke(app, ["skills", "show", "release"]).output
