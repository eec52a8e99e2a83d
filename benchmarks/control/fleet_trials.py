"""Worlds that were not trained on, and the best HPA for a given replica time."""

from dataclasses import replace

import numpy as np

from benchmarks.control.fleet_hpa import Rule, tuned
from benchmarks.resampling import interval
from housecall.control.fleet.traces import read_trace
from housecall.control.fleet.trial import run
from housecall.control.fleet.worlds import Conditions

HELD_BACK = ("elb_", "grok_", "iio_", "rds_")  # the weights are trained on the ec2_ series alone

# Times are in ticks. Each field moves to a neighbouring value in turn, until no such move helps.
SCALING = {
    "stabilisation": (0, 3, 8, 20, 40, 80, 160),
    "floor": (0, 0.8, 1.0, 1.25, 1.5, 1.75, 2.0),
    "latency": (0.5, 1.0, 3.0, None),
    "tolerance": (0.0, 0.05, 0.1, 0.2),
    "period": (0, 1, 4),
    "sync": (1, 3, 5, 8),
}
SHEDDING = {
    "shed_above": (0, 0.25, 0.5, 1.0, 2.0, 4.0),
    "shed_step": (0.02, 0.05, 0.1, 0.2, 0.35, 0.5),
    "shed_recovery": (0.03, 0.1, 0.25, 0.5, 1.0),
}
RETRYING = {"retry_below": (0.0, 0.05, 0.3)}  # 0 never retries
LIMITS = {("sync", 1), ("latency", None), ("shed_recovery", 1.0)}  # like 0, these have nothing beyond them
FIRST_GUESS = tuned(1)
SLACK = 0.02  # the HPA may have this much more replica time than its rival, and never less


def flash_crowd(ticks, random):
    """A steep rise and a long decay, at times with an echo. Training sees only plateaus."""
    time, shape = np.arange(ticks), np.zeros(ticks)
    for height in (1, random.uniform(0.3, 1))[: random.integers(1, 3)]:
        since = time - random.uniform(0, 0.7) * ticks
        rise, decay = np.exp(random.uniform(0, np.log(20))), random.uniform(20, 80)
        shape = np.maximum(shape, height * np.clip(since / rise, 0, 1) * np.exp(-np.maximum(since - rise, 0) / decay))
    return shape


def unseen(data):
    """Larger and deeper graphs than in training, under recordings and a kind of surge that it never saw."""
    traces = [read_trace(path) for path in sorted(data.glob("*.csv")) if path.name.startswith(HELD_BACK)]
    # An HPA cannot work without utilisation, so every world has it.
    conditions = Conditions(busy=(1, 8), noise=(0.01, 0.06), no_utilisation=0)
    return replace(conditions, ticks=160, services=(9, 14), depth=4, traces=traces, replayed=1, surge=flash_crowd)


def run_hpa(worlds, seed, tuning):
    rule = Rule(worlds.fleet, tuning)
    return run(worlds, seed, lambda simulator: rule.decide(simulator.read(), simulator.measured_replicas()))


def match(worlds, seed, tuning, replica_time):
    """The tuning with a target that spends `replica_time`, or at most `SLACK` more, and its run."""
    aim, low, high, best = replica_time * (1 + SLACK / 2), 0.05, 1.0, None
    for _ in range(9):
        result = run_hpa(worlds, seed, tuning)
        spent = result.replica_time.mean()
        if spent >= replica_time:
            low, best = tuning.target, (tuning, result)
        else:
            high = tuning.target
        if replica_time <= spent <= replica_time * (1 + SLACK):
            return tuning, result
        if low > 0.9:
            break
        guess = float(tuning.target * (spent / aim) ** 1.6)  # replica time goes as about this root of the target
        tuning = replace(tuning, target=round(guess if low < guess < high else (low + high) / 2, 4))
    return best or (tuning, result)


def tune(worlds, seed, replica_time, choices, tuning=FIRST_GUESS):
    """The fewest violations at `replica_time`. It is tuned on the very worlds that it is judged on, which helps it."""
    tried, before = {replace(tuning, target=0)}, None
    tuning, best = match(worlds, seed, tuning, replica_time)
    while tuning != before:
        before = tuning
        for field, values in choices.items():
            place = values.index(getattr(tuning, field))
            for value in values[max(place - 1, 0) : place + 2]:
                if (untargeted := replace(tuning, **{field: value}, target=0)) in tried:
                    continue
                tried.add(untargeted)
                candidate, result = match(worlds, seed, replace(tuning, **{field: value}), replica_time)
                affordable = result.replica_time.mean() <= replica_time * (1 + SLACK)
                if affordable and result.violations.mean() < best.violations.mean():
                    tuning, best = candidate, result
    return tuning, best


def on_edge(tuning):
    """The fields whose best value is the first or last tried, so that a better one may lie beyond."""
    grid = SCALING | SHEDDING | RETRYING
    ends = {(field, values[end]) for field, values in grid.items() for end in (0, -1) if values[end] != 0} - LIMITS
    return [field for field in grid if (field, getattr(tuning, field)) in ends]


def ratio(ours, theirs, seed):
    """Of two means over the same worlds, with a 95% interval from resampling the worlds."""
    ends = interval(lambda drawn: ours[drawn].mean(axis=1) / theirs[drawn].mean(axis=1), len(ours), seed)
    return round(float(ours.mean() / theirs.mean()), 3), [round(end, 3) for end in ends]
