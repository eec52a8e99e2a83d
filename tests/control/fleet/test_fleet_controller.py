import math
import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from benchmarks.control.fleet import described, readings_of
from benchmarks.control.fleet_rows import as_settings
from housecall.control.fleet import policy
from housecall.control.fleet.controller import FleetController, Pilot
from housecall.control.fleet.records import Bounds, FleetError, FleetSkill, Reading, Service, Settings
from housecall.control.fleet.simulator import Simulator
from housecall.control.fleet.worlds import Conditions, draw
from housecall.control.repertoire import Repertoire
from housecall.core.errors import HousecallError

EVERY_KNOB = Bounds(replicas=(1, 40), shed=(0, 0.8), retries=(0, 2), concurrency=(4, 64))
SHOP = [Service("web", EVERY_KNOB, 0.5, ("cart",), 4), Service("cart", Bounds((1, 40), (0, 0.8)), 0.2, (), 4)]
WEB, CART = Settings(4, 0.0, 2, 64), Settings(4, 0.0)
CALM = {"web": Reading(100, 0, 0.12, 0.5, 4, WEB), "cart": Reading(100, 0, 0.05, 0.5, 4, CART)}
STORM = {"web": Reading(150, 0.9, 1.5, 0.75, 4, WEB), "cart": Reading(440, 0.55, 0.9, 1.0, 4, CART)}


def after_calm(services=SHOP):
    controller = FleetController(services, 1)
    for _ in range(10):
        controller.tick(CALM)
    return controller


def follow(controller, readings, ticks, working=None):
    """Apply each proposal at once, under the same requests. Returns every tick's proposals."""
    history = []
    for _ in range(ticks):
        history.append(proposals := controller.tick(readings))
        for name, (applied, _, _) in proposals.items():
            busy = readings[name].utilisation * readings[name].ready
            changed = {"settings": applied, "ready": applied.replicas, "utilisation": min(1, busy / applied.replicas)}
            readings = readings | {name: readings[name]._replace(**changed)}
    return history


def test_in_a_retry_storm_the_caller_backs_off_and_the_dependency_grows():
    controller = after_calm()
    ticks = [controller.tick(STORM) for _ in range(3)]
    web, cart = ticks[-1]["web"], ticks[-1]["cart"]
    assert (web.skill, cart.skill) == (FleetSkill.PROTECT, FleetSkill.SHED)
    assert web.reason.startswith("cart is overloaded")
    assert re.fullmatch(r"it gets 22\d% of the requests that its ready replicas can serve", cart.reason)
    assert web.settings.retries == 0
    assert cart.settings.replicas > 4
    assert controller.state()["cart"]["load"] == "overloaded"
    assert controller.state()["web"]["dependencies"] == "overloaded or failing"


def test_after_the_storm_it_gives_everything_back_and_then_rests():
    left = {
        "web": Reading(100, 0, 0.12, 0.1, 20, Settings(20, 0.0, 0, 16)),
        "cart": Reading(100, 0.3, 0.05, 0.07, 20, Settings(20, 0.3)),
    }
    controller = after_calm()
    [*_, last] = follow(controller, left, 4)
    assert last["cart"].settings.shed == 0
    history = follow(controller, left | {"cart": Reading(100, 0, 0.05, 0.1, 20, Settings(20, 0.0))}, 60)
    assert history[-1]["web"].settings[1:] == WEB[1:]
    assert 3 <= history[-1]["web"].settings.replicas <= 8
    assert len({each["web"].settings for each in history[-20:]}) == 1


@pytest.mark.parametrize("field", ["rate", "errors", "latency", "ready"])
@pytest.mark.parametrize("gap", [None, math.nan, math.inf, -1])
def test_a_service_without_whole_metrics_holds_still_whatever_it_is_ordered(field, gap):
    readings = STORM | {"cart": STORM["cart"]._replace(**{field: gap})}
    proposal = FleetController(SHOP, 1).tick(readings, {"cart": "absorb"})["cart"]
    assert proposal == (CART, FleetSkill.HOLD, "its metrics are missing")


def test_a_gap_in_the_metrics_is_not_remembered_as_a_fall_in_load():
    steady, interrupted = after_calm(), after_calm()
    for _ in range(5):
        assert interrupted.tick({"web": None})["cart"].settings == Settings()
    assert interrupted.state()["cart"]["metrics"] == "missing"
    assert interrupted.tick(CALM)["cart"].settings == steady.tick(CALM)["cart"].settings
    assert interrupted.state() == steady.state()


def test_without_utilisation_it_grows_but_never_goes_below_what_it_found():
    controller = FleetController(SHOP[1:], 1)
    quiet = Reading(100, 0, 0.05, None, 4, CART)
    for rate in [100] * 5 + [5] * 30:
        assert controller.tick({"cart": quiet._replace(rate=rate)})["cart"].settings.replicas >= 4
    swamped = quiet._replace(rate=400, errors=0.5, latency=1)
    assert max(controller.tick({"cart": swamped})["cart"].settings.replicas for _ in range(3)) > 4


def test_an_order_takes_the_place_of_the_rules_and_an_unknown_one_does_not():
    proposals = after_calm().tick(STORM, {"cart": "hold", "web": "panic"})
    assert proposals["cart"] == (CART, FleetSkill.HOLD, "the commander chose it")
    assert proposals["web"].skill == FleetSkill.PROTECT


def test_services_that_call_each_other_are_controlled_too():
    ring = [SHOP[0], Service("cart", SHOP[1].bounds, 0.2, ("web", "cart"), 4)]
    controller = after_calm(ring)
    assert max(controller.tick(STORM)["cart"].settings.replicas for _ in range(3)) > 4


metric = st.none() | st.floats() | st.floats(0, 2) | st.floats(0, 1e4)
knobs = st.builds(Settings, st.none() | st.integers(0, 60), st.floats(0, 1), st.integers(0, 5), st.integers(0, 99))
any_reading = st.builds(Reading, metric, metric, metric, metric, st.none() | st.integers(0, 60), knobs, metric)
order = st.sampled_from([*FleetSkill, ""])


@settings(max_examples=60, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.lists(st.tuples(any_reading, any_reading, order), min_size=1, max_size=6))
@pytest.mark.filterwarnings("error")
def test_whatever_it_reads_a_change_is_in_bounds_and_in_keeping_with_the_skill(ticks):
    controller = FleetController(SHOP, 1)
    for web, cart, skill in ticks:
        readings = {"web": web, "cart": cart}
        proposals = controller.tick(readings, {"web": skill})
        for service in SHOP:
            before, (after, used, _) = readings[service.name].settings, proposals[service.name]
            for knob, old, new in zip(Settings._fields, before, after, strict=True):
                if old != new:
                    low, high = getattr(service.bounds, knob)
                    assert low <= new <= high
                    assert used != FleetSkill.HOLD
                    assert knob != "replicas" or (new < old) == (used == FleetSkill.WIND_DOWN)


def test_records_and_arrays_lead_to_the_same_decisions():
    random = np.random.default_rng(3)
    simulator = Simulator(draw(1, None, Conditions(services=(6, 6), surges=1, ticks=60), random), random)
    pilot = Pilot(simulator.fleet, policy.load(policy.SHIPPED))
    controller, changes = FleetController(described(simulator.fleet), 1), 0
    while not simulator.finished:
        signals = simulator.read()
        decided = pilot.decide(signals).settings
        assert [each.settings for each in controller.tick(readings_of(signals)).values()] == [
            *map(as_settings, decided)
        ]
        changes += simulator.step(decided).changes.sum()
    assert changes > 0


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Bounds(replicas=(5, 2)), "bounds of replicas are 5 to 2"),
        (lambda: Bounds(replicas=(0, 2)), "1 or more"),
        (lambda: Bounds(shed=(0, 50)), "from 0 to 1"),
        (lambda: Bounds(retries=(0, 1.5)), "whole numbers"),
        (lambda: Service("web", Bounds(), 0), "objective of web"),
        (lambda: FleetController([], 1), "no service"),
        (lambda: FleetController(SHOP, 0), "tick is 0"),
        (lambda: FleetController(SHOP[:1], 1), "web calls cart, which is not in the fleet"),
        (lambda: FleetController(SHOP * 2, 1), "2 services named web"),
    ],
)
def test_a_fleet_that_makes_no_sense_is_refused(make, complaint):
    with pytest.raises(FleetError, match=complaint):
        make()


def test_weights_for_something_else_are_refused(tmp_path):
    shipped = policy.load(policy.SHIPPED)
    Repertoire({"absorb": ""}, shipped.spaces, shipped.weights).save(tmp_path / "other.npz")
    with pytest.raises(HousecallError, match="something other than a fleet"):
        FleetController(SHOP, 1, tmp_path / "other.npz")
