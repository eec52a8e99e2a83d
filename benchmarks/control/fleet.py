"""The fleet's skills against a tuned HPA, in simulated worlds whose graphs and loads they were not trained on."""

import sys
import time
from dataclasses import asdict, replace

import numpy as np

from benchmarks.control.fleet_flat import run_flat
from benchmarks.control.fleet_rows import as_settings
from benchmarks.control.fleet_trials import RETRYING, SCALING, SHEDDING, match, on_edge, ratio, tune, unseen
from housecall.control.fleet import commander, moves, policy
from housecall.control.fleet.arrays import CONCURRENCY, REPLICAS, RETRIES
from housecall.control.fleet.controller import FleetController, Pilot
from housecall.control.fleet.records import Bounds, Reading, Service
from housecall.control.fleet.simulator import Simulator
from housecall.control.fleet.trial import run, run_skills
from housecall.control.fleet.worlds import draw

WORLDS, QUICK_WORLDS = 200, 50
SLOW_COMMANDER = 5  # ticks between orders, as a model might manage
TIMED_AGENTS, REPLAYS = 100, 15

EVERY_KNOB = {"replicas_only": 0, "some_knobs": 0}
FEWER_KNOBS = {"and_retries": [REPLICAS, RETRIES], "and_concurrency": [REPLICAS, CONCURRENCY]}
OTHER_SETTINGS = {
    "replicas_only": {"replicas_only": 1},
    # Unfavourable: no knob but replicas, and noisy metrics, and a start-up and a lag past any that it was trained on.
    "sluggish": {"replicas_only": 1, "startup": (20, 30), "delay": (3, 5), "window": (4, 6), "noise": (0.08, 0.12)},
}


def figures(data, quick, seed):
    if data is None or not (data / "cloudwatch").is_dir():
        raise SystemExit("The fleet's benchmark needs --data DIR, with a folder cloudwatch in it.")
    conditions, count = unseen(data / "cloudwatch"), QUICK_WORLDS if quick else WORLDS
    repertoire = policy.load(policy.SHIPPED)
    rows = _every_knob(replace(conditions, **EVERY_KNOB), count, seed, repertoire)
    for name, changed in OTHER_SETTINGS.items():
        print(f"fleet: {name}", file=sys.stderr)
        trial = Trial(replace(conditions, **changed), count, seed)
        ours = run_skills(trial.worlds, seed, repertoire)
        tuning, hpa = trial.best_hpa(ours, SCALING)
        rows |= {name: trial.row(ours, hpa), f"{name}_hpa": _means(hpa) | _tuned(tuning)}
    return {
        "fleet_violation_ratio": rows["skills"]["ratio"],
        "fleet_violation_ratio_interval": rows["skills"]["interval"],
        "fleet_replica_time_ratio": round(rows["skills"]["replica_time"] / rows["hpa"]["replica_time"], 3),
        "fleet_tick_ms": tick_ms(replace(conditions, **EVERY_KNOB), seed),
        "fleet_worlds": count,
        "fleet_rows": rows,
    }


class Trial:
    def __init__(self, conditions, count, seed):
        self.seed, self.worlds = seed, draw(count, None, conditions, np.random.default_rng(seed))

    def best_hpa(self, rival, choices, **start):
        return tune(self.worlds, self.seed, rival.replica_time.mean(), choices, **start)

    def hpa_like(self, tuning, rival):
        return match(self.worlds, self.seed, tuning, rival.replica_time.mean())[1]

    def row(self, ours, hpa):
        share, interval = ratio(ours.violations, hpa.violations, self.seed)
        return _means(ours) | {"ratio": share, "interval": interval}


def _every_knob(conditions, count, seed, repertoire):
    """Each row's ratio is to the tuned HPA with its target set to spend that row's replica time."""
    trial = Trial(conditions, count, seed)
    worlds, random = trial.worlds, np.random.default_rng(seed)
    ours = run_skills(worlds, seed, repertoire)
    print("fleet: tuning the HPA", file=sys.stderr)
    tuning, hpa = trial.best_hpa(ours, SCALING)
    print("fleet: tuning the HPA with shedding", file=sys.stderr)
    shed_tuning, shedding = trial.best_hpa(ours, SHEDDING | SCALING, tuning=replace(tuning, shed_above=1.0))
    both_tuning, both = trial.best_hpa(
        ours, RETRYING | SHEDDING | SCALING, tuning=replace(shed_tuning, retry_below=0.0)
    )
    rows = {
        "skills": trial.row(ours, hpa),
        "hpa": _means(hpa) | _tuned(tuning),
        "hpa_shedding": trial.row(shedding, hpa) | _tuned(shed_tuning),
        "hpa_shedding_retries": trial.row(both, hpa) | _tuned(both_tuning),
        "skills_vs_hpa_shedding": trial.row(ours, shedding),
        "skills_vs_hpa_shedding_retries": trial.row(ours, both),
        "untouched": _means(run(worlds, seed, lambda simulator: worlds.settings)),
    }
    print("fleet: flat PPO and other commanders", file=sys.stderr)
    others = {
        "flat": run_flat(worlds, seed),
        "slow_rules": _commanded(worlds, seed, repertoire, lambda last: commander.SKILL_OF_RULE[last.rules]),
        "random": _commanded(
            worlds, seed, repertoire, lambda last: random.integers(len(moves.SKILLS), size=len(last.rules))
        ),
    }
    for name, knobs in FEWER_KNOBS.items():
        others[name] = run_skills(with_only(worlds, knobs), seed, repertoire)
    return rows | {name: trial.row(score, trial.hpa_like(tuning, score)) for name, score in others.items()}


def with_only(worlds, knobs):
    fleet = worlds.fleet
    kept = np.where(np.isin(np.arange(fleet.low.shape[1]), knobs), 1, np.nan)
    return replace(worlds, fleet=replace(fleet, low=fleet.low * kept, high=fleet.high * kept))


def _commanded(worlds, seed, repertoire, command):
    """Orders are renewed only now and then, from the state of the tick before."""
    pilot, orders = Pilot(worlds.fleet, repertoire), None

    def decide(simulator):
        nonlocal orders
        decision = pilot.decide(simulator.read(), orders)
        if orders is None or simulator.time % SLOW_COMMANDER == 0:
            orders = command(decision)
        return decision.settings

    return run(worlds, seed, decide)


def _tuned(tuning):
    return {"tuning": asdict(tuning), "on_edge": on_edge(tuning)}


def _means(score):
    return {
        "violations": round(float(score.violations.mean()), 4),
        "replica_time": round(float(score.replica_time.mean()), 3),
        "changes_per_hour": round(float(score.changes.mean())),
    }


def described(fleet):
    """A simulated fleet as a user would describe it, with ticks of one second."""
    spans = zip(map(as_settings, fleet.low), map(as_settings, fleet.high), strict=True)
    return [
        Service(
            str(row),
            Bounds(*(None if least is None else (least, most) for least, most in zip(*span, strict=True))),
            float(fleet.objective[row]),
            tuple(map(str, fleet.callees[fleet.callers == row])),
            float(fleet.startup[row]),
        )
        for row, span in enumerate(spans)
    ]


def readings_of(signals):
    columns = (signals.rate, signals.errors, signals.latency, signals.utilisation, signals.ready, signals.queued)
    return {
        str(row): Reading(*metrics, as_settings(signals.settings[row]), queued)
        for row, (*metrics, queued) in enumerate(np.column_stack(columns).tolist())
    }


def tick_ms(conditions, seed):
    """CPU time of the whole of `FleetController.tick`, from records in to proposals and reasons out.

    It is the median over an episode's ticks, each at its best of several replays, which leaves out other processes.
    """
    random = np.random.default_rng(seed)
    simulator = Simulator(draw(1, None, replace(conditions, services=(TIMED_AGENTS,) * 2), random), random)
    services, pilot, recorded = described(simulator.fleet), Pilot(simulator.fleet, policy.load(policy.SHIPPED)), []
    while not simulator.finished:
        recorded.append(readings_of(signals := simulator.read()))
        simulator.step(pilot.decide(signals).settings)
    spent = []
    for _ in range(REPLAYS):
        controller = FleetController(services, 1.0)
        for readings in recorded:
            start = time.process_time()
            controller.tick(readings)
            spent.append(time.process_time() - start)
    return round(float(np.median(np.reshape(spent, (REPLAYS, -1)).min(axis=0))) * 1000, 3)
