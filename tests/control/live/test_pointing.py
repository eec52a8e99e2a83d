"""An overload's report leads to the stabiliser, and no other does."""

import json

import pytest

from housecall.api.offering import with_way_to_stabilize
from housecall.core.facts import Evidence, Fact
from housecall.reports.story import tell
from tests.reports.samples import slow_price

KNOBS = {"device": "prod", "knobs": {"replicas": {"action": "kubernetes.scale", "maximum": 8}}}


def advised(home, services, *kinds, direction="rose", released=False):
    (home / "housecall.yaml").write_text(json.dumps({"stabilize": {"services": services}}))
    seen = {"field": "f", "observed": "9", "expected": "1", "evidence": [Evidence(source="m", query="q", detail="d")]}
    facts = tuple(
        Fact(component="price", role="origin", kind=f"metric.{kind}", details={"direction": direction}, **seen)
        for kind in kinds
    )
    [cause, _] = slow_price().causes
    evidence = tuple(each for each in cause.evidence if released or each.source != "changes")
    found = {"facts": facts, "causes": (cause.model_copy(update={"evidence": evidence}),)}
    return with_way_to_stabilize(slow_price().model_copy(update=found), None, home)


@pytest.mark.parametrize("kinds", [("traffic", "latency"), ("saturation",)], ids=str)
def test_it_is_the_first_step_of_an_overload(home, kinds):
    step = tell(advised(home, {"price": KNOBS, "cart": {}, "web": KNOBS, "mail": KNOBS}, *kinds)).steps[0]
    assert step == "Meanwhile, stabilise price, web. It asks before it acts: `housecall stabilize --apply`."


def test_of_a_large_fleet_only_the_troubled_are_named(home):
    report = advised(home, {f"s{n}": KNOBS for n in range(20)} | {"price": KNOBS}, "saturation")
    assert tell(report).steps[0].endswith("--apply --service price`.")


def test_other_faults_and_services_without_knobs_get_no_such_step(home):
    for report in (
        advised(home, {"price": KNOBS}, "latency", "cpu"),
        advised(home, {"price": KNOBS}, "traffic", "latency", direction="fell"),
        advised(home, {"price": KNOBS}, "traffic", "errors", "cpu"),
        advised(home, {"price": KNOBS}, "traffic", "latency", released=True),
        advised(home, {"price": {}, "mail": KNOBS}, "saturation"),
    ):
        assert report.causes[0].next_steps == slow_price().causes[0].next_steps


def test_a_mistake_in_the_section_costs_only_a_warning(home):
    assert (
        "maximum"
        in advised(home, {"price": {"knobs": {"shed": {"action": "a", "device": "d"}}}}, "saturation").warnings[-1]
    )
