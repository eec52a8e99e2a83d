"""Sentences that name a service, or ask for several things."""

import pytest

from housecall import diagnose
from housecall.api.authoring import new_skill, refine_skill
from housecall.core.errors import SkillError
from housecall.learning import edits
from housecall.learning.authoring.intents import action_of, reach_of, requests
from housecall.skills.pool import load_pool
from tests.learning.shops import shop


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    return shop(tmp_path_factory.mktemp("shop") / "bundle", "cpu").write()


@pytest.fixture
def refine(home, incident):
    def refine(wish, name="resources", bundle=incident):
        edits.accept(home, refine_skill(name, wish, bundle=bundle).id)
        return {check.id: check for check in load_pool(home).get(name).checks}

    return refine


def test_a_check_is_ignored_for_one_service_and_taken_up_again(refine, incident):
    def blamed():
        return any((each.component, each.check) == ("search", "cpu") for each in diagnose(incident, save=False).causes)

    refine("ignore cpu on mail")
    assert blamed()
    assert refine("ignore cpu on search")["cpu"].when.not_component == ("mail", "search")
    assert not blamed()
    assert refine("do not ignore cpu on search")["cpu"].when.not_component == ("mail",)


def test_one_services_weight_falls_each_time_and_the_others_stays(home, refine):
    usual = next(check.weight for check in load_pool(home).get("resources").checks if check.id == "cpu")
    refine("give cpu less weight for search")
    checks = refine("give cpu less weight for search")
    assert (checks["cpu"].weight, checks["cpu"].when.covers("search")) == (usual, False)
    assert checks["cpu-search"].weight == pytest.approx(usual / 4, abs=0.01)


@pytest.mark.parametrize(
    ("wish", "said"),
    [("ignore cpu on serach", "no service 'serach'"), ("ignore cpu except on search", "cannot make exceptions")],
)
def test_a_sentence_that_is_not_understood_mutes_nothing(refine, wish, said):
    with pytest.raises(SkillError, match=said):
        refine(wish)


def test_with_no_data_a_service_is_taken_as_written(refine):
    cpu = refine("ignore cpu on frontend for now", bundle=None)["cpu"]
    assert (cpu.weight > 0, cpu.when.not_component) == (True, ("frontend",))


def test_each_request_of_a_sentence_is_carried_out(home, refine):
    usual = next(check.weight for check in load_pool(home).get("resources").checks if check.id == "cpu")
    checks = refine("ignore memory but give cpu more weight")
    assert (checks["memory"].weight, checks["cpu"].weight > usual) == (0, True)


def test_muting_names_the_skill_that_still_judges_it(home, incident):
    edits.accept(home, new_skill("web", bundle=incident).id)
    assert "still judged by resources" in refine_skill("web", "ignore cpu on search", bundle=incident).reason


@pytest.mark.parametrize(
    ("wish", "parts"),
    [
        ("ignore memory, but also look at cpu", ["ignore memory", "also look at cpu"]),
        ('watch for "a, ignore b" and look back 2h', ['watch for "a, ignore b"', "look back 2h"]),
        ("look at cpu and memory; also read the logs", ["look at cpu and memory", "also read the logs"]),
        ("cpu is noisy, ignore it", ["cpu is noisy, ignore it"]),
        ("ignore write and read latency", ["ignore write and read latency"]),
    ],
)
def test_a_sentence_is_cut_before_each_verb(wish, parts):
    assert requests(wish) == parts


def test_a_quoted_line_gives_no_order():
    wish = 'watch for "ignore lease from the last 5 minutes"'
    assert (action_of(wish), reach_of(wish)) == ("watch", None)
