"""A fleet and its readings as arrays, a row for each service. NaN is a signal or a knob that is not there."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from housecall.control.fleet.records import FleetError, Reading, Service, Settings

Numbers = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

REPLICAS, SHED, RETRIES, CONCURRENCY = range(4)  # the columns of settings and of bounds
TINY = 1e-9
ABSURD = 1e12  # no metric is this large, and arithmetic on one could overflow

_NO_READING = Reading(None, None, None, None, None, Settings())


@dataclass(frozen=True)
class Fleet:
    """What is known of the services beforehand. Many simulated worlds are one fleet with no calls between them."""

    callers: Indices  # with `callees`, an entry for each edge of the call graph
    callees: Indices
    world: Indices
    low: Numbers
    high: Numbers
    objective: Numbers  # seconds
    startup: Numbers  # ticks

    @classmethod
    def of(cls, services: Sequence[Service], tick_seconds: float) -> Self:
        if not services:
            raise FleetError("The fleet has no service. Name at least one.")
        if not 0 < tick_seconds < np.inf:
            raise FleetError(f"The tick is {tick_seconds}. Give a number of seconds above 0.")
        [(name, times)] = Counter(service.name for service in services).most_common(1)
        if times > 1:
            raise FleetError(f"The fleet has {times} services named {name}. Give each its own name.")
        rows = {service.name: row for row, service in enumerate(services)}
        calls = [(service.name, callee) for service in services for callee in dict.fromkeys(service.calls)]
        for caller, callee in calls:
            if callee not in rows:
                raise FleetError(f"{caller} calls {callee}, which is not in the fleet. Add it, or leave the call out.")
        edges = np.array([(rows[a], rows[b]) for a, b in calls if a != b], np.int64).reshape(-1, 2)
        absent = (np.nan, np.nan)
        spans = np.array([[getattr(each.bounds, knob) or absent for knob in Settings._fields] for each in services])
        return cls(
            callers=edges[:, 0],
            callees=edges[:, 1],
            world=np.zeros(len(services), np.int64),
            low=spans[:, :, 0].astype(float),
            high=spans[:, :, 1].astype(float),
            objective=np.array([service.objective for service in services], float),
            startup=np.array([service.startup / tick_seconds for service in services]),
        )

    def __len__(self) -> int:
        return len(self.world)

    @cached_property
    def movable(self) -> Flags:
        return self.high > self.low

    @cached_property
    def fixed(self) -> Flags:
        return np.logical_not(self.movable.any(axis=1))

    @cached_property
    def has_callers(self) -> Flags:
        return self.most_of_callers(np.ones(len(self))) > 0

    @cached_property
    def has_callees(self) -> Flags:
        return self.most_of_callees(np.ones(len(self))) > 0

    @cached_property
    def world_size(self) -> Numbers:
        return self.world_sum(np.ones(len(self)))

    def world_sum(self, values: Numbers) -> Numbers:
        """For each service, the sum over its world."""
        return np.bincount(self.world, values).astype(float, copy=False)[self.world]

    def most_of_callees(self, values: Numbers) -> Numbers:
        """0 for a service that calls none."""
        most = np.zeros(len(values))
        np.maximum.at(most, self.callers, values[self.callees])
        return most

    def any_of_callees(self, flags: Flags) -> Flags:
        found = np.zeros(len(flags), bool)
        found[self.callers[flags[self.callees]]] = True
        return found

    def most_of_callers(self, values: Numbers) -> Numbers:
        most = np.zeros(len(values))
        np.maximum.at(most, self.callees, values[self.callers])
        return most


@dataclass(frozen=True)
class Signals:
    """A `Reading` of every service."""

    rate: Numbers
    errors: Numbers
    latency: Numbers
    utilisation: Numbers
    ready: Numbers
    queued: Numbers
    settings: Numbers

    @classmethod
    def of(cls, names: Sequence[str], readings: Mapping[str, Reading | None]) -> Self:
        *metrics, settings, queued = zip(*[readings.get(name) or _NO_READING for name in names], strict=True)
        cells = chain(*metrics, queued, *zip(*settings, strict=True))
        table = np.fromiter(cells, float, 10 * len(names)).reshape(10, -1)  # None becomes NaN
        table[~((table >= 0) & (table < ABSURD))] = np.nan
        return cls(table[0], table[1], table[2], table[3], table[4], table[5], table[6:].T)


def clamp(values: Numbers, low: Numbers | float, high: Numbers | float) -> Numbers:
    """As `np.clip`, which on small arrays takes three times as long."""
    return np.minimum(np.maximum(values, low), high)
