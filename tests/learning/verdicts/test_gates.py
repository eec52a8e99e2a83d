"""A correction of a gate becomes the smallest edit that gives the engineer's verdict."""

import itertools

import pytest

from housecall.core.errors import HousecallError
from housecall.learning import verdicts
from housecall.signals.bundle import read_bundle
from housecall.skills.layout import load
from housecall.skills.pool import load_pool
from tests.rollouts import Rollout, between, skill


@pytest.fixture
def rollout(tmp_path):
    seeds = itertools.count()
    return lambda **options: Rollout(tmp_path / f"b{(seed := next(seeds))}", seed, **options)


@pytest.fixture
def correct(home):
    """Mend, and write the edit into the home."""

    def correct(release, was, verdict, note=""):
        report = release.gate()
        assert report.verdict == was
        [ruling] = verdicts.rulings(report, "", verdict, note)
        mend = verdicts.mend(ruling, report, read_bundle(release.folder), load_pool(home))
        for name, text in mend.files.items():
            (home / "skills" / mend.skill).mkdir(parents=True, exist_ok=True)
            (home / "skills" / mend.skill / name).write_text(text)
        assert release.gate().verdict == (verdict if mend.files else was), mend.summary
        return mend

    return correct


def slower(release, level, **options):
    return release.requests().gauge("latency_p95_seconds", 0.1, level, **options)


def written(mend):
    return load(mend.files["skill.yaml"])


def test_an_accepted_slowdown_passes_next_time_but_a_larger_one_or_another_harm_does_not(rollout, correct):
    mend = correct(slower(rollout(), 0.18), "fail", "pass", "It now checks for fraud, which takes time.")

    [entry] = written(mend)["gate"]["tolerances"]
    assert (entry["signal"], entry["metric"], mend.blame) == ("latency", "latency_p95_seconds", "reasoning")
    assert "checks for fraud" in mend.files["SKILL.md"]
    assert slower(rollout(), 0.18).gate().verdict == "pass"
    assert slower(rollout(), 0.25).gate().verdict == "fail"
    assert rollout().requests(0, 0.05).gauge("latency_p95_seconds", 0.1).gate().verdict == "fail"


def test_no_other_service_is_loosened_even_one_that_shares_a_skill_or_fits_the_name(rollout, correct, home):
    def of(service):
        release = slower(rollout(), 0.18)
        release.release["service"] = service
        for row in release.tables["metrics"]:
            row["service"] = service
        return release

    skill(
        home, "shared", "gate: {tolerances: [{signal: latency, relative: 10%}]}", "{scenes: [gate], services: [a, b]}"
    )
    shared = (home / "skills/shared/skill.yaml").read_text()

    assert correct(of("a"), "fail", "pass").files
    assert correct(of("c*"), "fail", "pass").files
    assert [of(name).gate().verdict for name in ("b", "cart")] == ["fail", "fail"]
    assert (home / "skills/shared/skill.yaml").read_text() == shared


def test_the_services_own_skill_is_edited_and_keeps_its_comments(rollout, correct, home):
    skill(home, "mine", "# agreed with the team\ngate:\n  min_requests: 200\n")

    first = correct(slower(rollout(), 0.16), "fail", "pass")
    second = correct(slower(rollout(), 0.22), "fail", "pass")

    assert first.skill == second.skill == "mine"
    assert "# agreed with the team" in second.files["skill.yaml"]
    assert (len(written(second)["gate"]["tolerances"]), written(second)["gate"]["min_requests"]) == (1, "200")


def test_one_route_is_loosened_alone(rollout, correct):
    def release(orders, items):
        made = rollout().requests(0, orders, rate=2, route="/orders").requests(0, items, rate=200, route="/items")
        return made.gauge("latency_p95_seconds", 0.1)

    mend = correct(release(0.08, 0), "fail", "pass")

    assert [each.get("part") for each in written(mend)["gate"]["tolerances"]] == ["/orders"]
    assert release(0, 0.05).gate().verdict == "fail"


def test_an_expected_log_line_is_tolerated_and_no_other(rollout, correct):
    def logging(line):
        made = rollout().healthy().log("ok {}", "cart-a", range(-900, 600, 20), "INFO")
        return made.log(line, "cart-c", range(0, 600, 10))

    assert correct(logging("legacy *coupon* table {} is gone"), "fail", "pass").files
    assert logging("legacy *coupon* table {} is gone").gate().verdict == "pass"
    assert logging("cannot reach the ledger {}").gate().verdict == "fail"


def test_a_slow_start_lengthens_the_warm_up_and_leaves_the_tolerance(rollout, correct):
    mend = correct(slower(rollout(), between(0, 280, 0.6, 0.1)), "hold", "pass", "The JVM warms up slowly.")

    assert written(mend)["gate"] == {"warm_up": "3m"}


@pytest.mark.parametrize(
    ("release", "was", "why"),
    [
        (lambda made: made.requests(new_rate=0).gauge("latency_p95_seconds", 0.1), "hold", "0 requests"),
        (lambda made: made.requests(new_rate=0.02).gauge("latency_p95_seconds", 0.1), "hold", "show nothing"),
        (lambda made: made.healthy().drop(lambda row: row["version"] == "v2"), "hold", "no version v2"),
        (lambda made: made.requests(0, 0.7), "fail", "would stop nothing"),
        (lambda made: made.requests(route="/a").requests(0, 0.9, rate=1, route="/b"), "fail", "would stop nothing"),
        (lambda made: slower(made, 5), "fail", "would stop nothing"),
    ],
)
def test_an_empty_or_broken_canary_is_never_let_through(rollout, correct, release, was, why):
    mend = correct(release(rollout()), was, "pass")

    assert not mend.files
    assert "No sound edit" in mend.summary
    assert why in mend.summary


def test_a_quiet_service_may_pass_on_fewer_requests_but_not_on_none(rollout, correct):
    def quiet(rate):
        return rollout().requests(new_rate=rate).gauge("latency_p95_seconds", 0.1)

    assert correct(quiet(0.16), "hold", "pass").files
    assert quiet(0).gate().verdict == "hold"


def test_a_missed_slowdown_fails_next_time_and_a_good_release_still_passes(rollout, correct):
    mend = correct(slower(rollout(), 0.122), "pass", "fail", "Too slow for the till.")

    assert mend.files
    assert [slower(rollout(), level).gate().verdict for level in (0.125, 0.1)] == ["fail", "pass"]


def test_harm_in_a_metric_that_was_not_judged_is_blamed_on_missing_data(rollout, correct):
    def converting(level):
        return rollout().healthy().gauge("basket_conversion", 0.4, level).gauge("basket_items", 3)

    mend = correct(converting(0.2), "pass", "fail", "People stopped buying.")

    assert (mend.blame, written(mend)["calls"][0]["parameters"]["metrics"]) == ("data", "basket_conversion")
    assert list(mend.ruling.traits) == ["custom: basket_conversion"]
    assert [converting(level).gate().verdict for level in (0.2, 0.4, 0.6)] == ["fail", "pass", "pass"]


def test_what_the_data_does_not_show_is_not_pinned_on_something_else(rollout, correct):
    assert "No sound edit" in correct(rollout().healthy(), "pass", "fail", "Prices were wrong.").summary
    assert not correct(slower(rollout(), 0.122).gauge("memory_bytes", 1e9), "pass", "fail", "It leaks memory.").files


def test_a_hold_asks_for_a_longer_look(rollout, correct):
    mend = correct(rollout().healthy(), "pass", "hold", "Too early to say.")

    assert written(mend)["gate"] == {"min_duration": "15m"}
    assert rollout(length=1000).healthy().gate().verdict == "pass"


@pytest.mark.parametrize(("level", "was"), [(0.18, "fail"), (0.122, "pass")])
def test_a_hold_can_be_had_from_either_side(rollout, correct, level, was):
    mend = correct(slower(rollout(), level), was, "hold", "That latency needs a human.")

    assert written(mend)["gate"]["tolerances"][0]["signal"] == "latency"


def test_a_verdict_that_is_already_given_needs_no_edit_and_a_strange_word_is_refused(rollout, correct):
    assert "already say pass" in correct(rollout().healthy(), "pass", "pass").summary
    with pytest.raises(HousecallError, match="pass, fail or hold"):
        verdicts.rulings(rollout().healthy().gate(), "", "noise")
