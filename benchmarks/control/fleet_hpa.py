"""The Kubernetes Horizontal Pod Autoscaler's rule, alone and with rules for shedding and for retries.

It follows the controller's replica calculator and the `behavior` of autoscaling/v2: a tolerance, pods that are not
ready or have no metrics yet, the highest of several metrics, a window for scaling down and a limit on scaling up.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from benchmarks.control.fleet_rows import as_settings
from housecall.control.fleet.arrays import REPLICAS, RETRIES, SHED, Fleet, Signals
from housecall.control.fleet.records import FleetSkill, Proposal

SATURATED = 0.9


@dataclass(frozen=True)
class Tuning:
    """The defaults are those of Kubernetes. Times are in the unit of `tick_seconds`."""

    target: float = 0.6  # utilisation
    tolerance: float = 0.1
    stabilisation: float = 300.0  # before scaling down
    sync: float = 15.0
    period: float = 15.0  # in which it may add 100% or 4 pods, whichever is more; 0 for no limit
    latency: float | None = None  # a second metric: the target as a share of the objective
    floor: float = 0.0  # minReplicas, as a share of the replicas at the start
    # The rest is not Kubernetes.
    shed_above: float | None = None  # a saturated service sheds when its latency passes this share of the objective
    shed_step: float = 0.2  # of what it admits
    shed_recovery: float = 0.1
    retry_below: float | None = None  # it stops retrying while a dependency's errors are above this


class Rule:
    """On arrays, for any number of worlds."""

    def __init__(self, fleet, tuning, tick_seconds=1.0):
        self.fleet, self.tuning, self.ticks, self.first = fleet, tuning, 0, np.full(fleet.low.shape, np.nan)
        self.sync = max(1, round(tuning.sync / tick_seconds))
        self.recommended = deque(maxlen=1 + int(tuning.stabilisation / tick_seconds) // self.sync)
        self.added = deque(maxlen=max(0, round(tuning.period / tick_seconds) - 1))

    def decide(self, signals, measured=None):
        """`measured` is how many pods the metrics are of; by default, all that are ready."""
        settings = signals.settings.copy()
        self.first = np.where(np.isnan(self.first), settings, self.first)
        if self.ticks % self.sync == 0:
            measured = signals.ready if measured is None else np.minimum(measured, signals.ready)
            settings[:, REPLICAS] = self._replicas(signals, measured)
        self.added.append(np.nan_to_num(np.maximum(settings - signals.settings, 0)[:, REPLICAS]))
        self.ticks += 1
        if self.tuning.shed_above is not None:
            settings[:, SHED] = self._shed(signals)
        if self.tuning.retry_below is not None:
            failing = self.fleet.most_of_callees(np.nan_to_num(signals.errors)) >= self.tuning.retry_below
            settings[:, RETRIES] = np.where(failing, 0, self.first[:, RETRIES])
        settings = np.clip(settings, self.fleet.low, self.fleet.high)
        return np.where(np.isnan(settings + signals.rate[:, None]), signals.settings, settings)

    def _replicas(self, signals, measured):
        tuning, current = self.tuning, signals.settings[:, REPLICAS]
        desired = self._by_utilisation(signals.utilisation / tuning.target, measured, signals.ready, current)
        if tuning.latency is not None:
            ratio = signals.latency / (tuning.latency * self.fleet.objective)
            by_latency = np.where(abs(ratio - 1) <= tuning.tolerance, current, np.ceil(ratio * signals.ready))
            desired = np.fmax(desired, by_latency)
        if not self.recommended:
            self.recommended.append(current)
        self.recommended.append(desired)
        desired = np.maximum(desired, np.minimum(current, np.fmax.reduce(self.recommended)))
        if tuning.period:
            before = current - sum(self.added)
            desired = np.minimum(desired, np.maximum(current, np.maximum(2 * before, before + 4)))
        return np.maximum(desired, np.ceil(tuning.floor * self.first[:, REPLICAS]))

    def _by_utilisation(self, ratio, measured, ready, current):
        # Going up, pods that are unready or have no metrics count as idle. Going down, the latter count as full.
        up = ratio > 1
        pods = np.maximum(np.where(up, np.maximum(current, ready), ready), 1)
        usage = ratio * measured + np.where(up, 0, (ready - measured) / min(self.tuning.target, 1))
        damped, desired = usage / pods, np.ceil(usage - 1e-9)
        turned = np.where(up, (damped < 1) | (desired < current), damped > 1)
        return np.where((abs(damped - 1) <= self.tuning.tolerance) | turned | np.isnan(ratio), current, desired)

    def _shed(self, signals):
        """Additive increase and multiplicative decrease of what is admitted."""
        tuning, admitted = self.tuning, 1 - signals.settings[:, SHED]
        over = (signals.utilisation > SATURATED) & (signals.latency > tuning.shed_above * self.fleet.objective)
        return np.round(1 - np.where(over, admitted * (1 - tuning.shed_step), admitted + tuning.shed_recovery), 2)


class Hpa:
    """The rule behind the controller's interface, for a live fleet."""

    def __init__(self, services, tick_seconds, tuning):
        self.names = [service.name for service in services]
        self.rule = Rule(Fleet.of(services, tick_seconds), tuning, tick_seconds)

    def tick(self, readings, orders=None):
        signals = Signals.of(self.names, readings)
        proposals = {}
        for name, now, then in zip(self.names, signals.settings, self.rule.decide(signals), strict=True):
            skill = FleetSkill.HOLD
            if then[REPLICAS] > now[REPLICAS]:
                skill = FleetSkill.ABSORB
            elif then[REPLICAS] < now[REPLICAS]:
                skill = FleetSkill.WIND_DOWN
            proposals[name] = Proposal(as_settings(then), skill, "the HPA rule")
        return proposals


def tuned(tick_seconds, target=0.55):
    """About what tuning in the simulator arrives at, for a fleet that cannot be tuned on."""
    return Tuning(target=target, tolerance=0.05, stabilisation=8 * tick_seconds, sync=tick_seconds, period=0, floor=1.0)
