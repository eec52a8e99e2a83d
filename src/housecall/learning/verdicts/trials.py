"""Write a change to one service's gate into its Skill, and try it on a stored release."""

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from housecall.agents.gate import deciding_skills, rules_of
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError
from housecall.core.gate import Comparison, GateReport, Signal, Unit
from housecall.core.globs import escape
from housecall.core.proposals import Files
from housecall.core.terms import terms
from housecall.core.tolerances import Allowance
from housecall.learning.verdicts.cases import gated
from housecall.skills.editing import blank
from housecall.skills.folder import DOCUMENT, SPEC
from housecall.skills.layout import load, rewrite
from housecall.skills.pool import Pool

_SUFFIXES: dict[Unit, tuple[str, float]] = {
    "share": ("%", 0.01),
    "seconds": ("ms", 1e-3),
    "bytes": ("MiB", 2**20),
    "cores": ("cores", 1),
    "hourly": ("/h", 1),
    "number": ("", 1),
}
_SPOKEN: dict[Signal, str] = {
    "errors": "error 5xx 500",
    "latency": "latency slow slower p50 p90 p95 p99",
    "cpu": "cpu",
    "memory": "memory heap leak rss",
    "saturation": "queue pool throttling saturation",
    "downtime": "downtime readiness",
    "restarts": "restart crash",
    "logs": "log logged exception",
    "custom": "",
}
_SELECTORS = ("signal", "metric", "part")


class NoEditError(HousecallError):
    """No edit is needed, or none would be sound. The message says which."""


@dataclass(frozen=True)
class Entry:
    """One tolerance, as it is written."""

    signal: str
    metric: str
    part: str
    values: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, found: Comparison, **values: str) -> "Entry":
        return cls(found.signal, metric_of(found), found.part, tuple(values.items()))

    @property
    def key(self) -> tuple[str, str, str]:
        return self.signal, self.metric, self.part

    @property
    def written(self) -> dict[str, Any]:
        # A part may be several labels, as a method and a route are, and a pattern fits only one.
        parts = list(dict.fromkeys(map(escape, [self.part, *self.part.split()[-1:]])))
        part = {"part": parts if len(parts) > 1 else parts[0]} if self.part else {}
        return {"signal": self.signal, "metric": escape(self.metric), **part, **dict(self.values)}


@dataclass(frozen=True)
class Tuning:
    entries: tuple[Entry, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()  # other keys of `gate`
    metrics: tuple[str, ...] = ()  # to be read as well

    def plus(self, *entries: Entry) -> "Tuning":
        merged = {each.key: each for each in (*self.entries, *entries)}
        return replace(self, entries=tuple(sorted(merged.values(), key=lambda each: not each.part)))

    @property
    def words(self) -> str:
        said = [f"read {metric}" for metric in self.metrics] + [f"{key} is {value}" for key, value in self.settings]
        for each in self.entries:
            where = f"{each.metric} for {each.part}" if each.part else each.metric
            said.append(f"{each.signal} ({where}) has {', '.join(' '.join(pair) for pair in each.values)}")
        return "; ".join(said)


class Bench:
    def __init__(self, run: GateReport, bundle: Bundle, pool: Pool, note: str) -> None:
        self.run, self.bundle, self.note, self.service = run, bundle, note, run.event.service or ""
        self._pool, self._reports = pool, dict[Tuning, GateReport]()
        deciding = deciding_skills(pool, run.event)
        self.rules = rules_of(deciding)
        self.skill, self._own, self._match = self._target([each.name for each in deciding if each.origin == "user"])

    def _target(self, users: list[str]) -> tuple[str, Files, dict[str, Any]]:
        """The Skill that has the last word, if it is for this service alone. A shared one stays as it is."""
        own = escape(self.service)
        match: dict[str, Any] = {"scenes": ["gate"], "services": own}
        if users and (first := self._pool.skills[users[0]].match):
            heirs = any(each.extends == users[0] != each.name for each in self._pool.skills.values())
            if first.services == (own,) and not heirs:
                return users[0], self._pool.files(users[0]), {}
            if first.namespaces and self.run.event.namespace:  # or that one would outrank the new one
                match["namespaces"] = escape(self.run.event.namespace)
        name = "release-" + ("-".join(re.findall("[a-z0-9]+", self.service.lower()))[:40].strip("-") or "service")
        if name in self._pool.skills or name in self._pool.sources:
            name += "-" + hashlib.sha256(repr((match, users)).encode()).hexdigest()[:6]
        return name, blank(name, f"What corrections have taught about releases of {self.service}."), match

    def files(self, tuning: Tuning) -> Files:
        data = load(self._own[SPEC]) | ({"match": self._match} if self._match else {})
        for metric in tuning.metrics:
            parameters = {"services": "{service}", "metrics": escape(metric), "by": "version", "after": "7d"}
            call = {"capability": "metrics.series", "parameters": parameters}
            data.setdefault("calls", []).append(call | ({"extra": "true"} if data.get("extends") else {}))
        gate: dict[str, Any] = (data.get("gate") or {}) | dict(tuning.settings)
        data["gate"] = gate
        for entry in reversed([each.written for each in tuning.entries]):
            others = gate.get("tolerances") or []
            same = [each for each in others if all(each.get(key) == entry.get(key) for key in _SELECTORS)][:1]
            gate["tolerances"] = [(same[0] if same else {}) | entry, *(each for each in others if each not in same)]
        why = f"\n\nRun {self.run.id}: {' '.join(self.note.split())}" if self.note.strip() else ""
        return self._own | {SPEC: rewrite(self._own[SPEC], data), DOCUMENT: f"{self._own[DOCUMENT].rstrip()}{why}\n"}

    def judged(self, tuning: Tuning) -> GateReport:
        if tuning not in self._reports:
            pool = self._pool if tuning == Tuning() else self._pool.with_files(self.skill, self.files(tuning))
            self._reports[tuning] = gated(self.run, self.bundle, pool)
        return self._reports[tuning]

    def allowance(self, found: Comparison) -> Allowance:
        """Before any change."""
        parts = [found.part, *found.part.split()] if found.part else []
        return self.rules.allowance(found.signal, metric_of(found), found.unit, parts) or Allowance(0, 0, 1, False)

    def says(self, words: str) -> bool:
        """Whether the note has one of these words."""
        return not set(terms(self.note)).isdisjoint(terms(words))

    def speaks_of(self, found: Comparison) -> bool:
        return self.says(_SPOKEN[found.signal]) or metric_of(found).lower() in self.note.lower()


def metric_of(found: Comparison) -> str:
    derived = found.signal != "logs" and re.fullmatch(r"(?:rate|mean)\((.*)\)", found.metric)
    return derived[1] if derived else found.metric


def figure(value: float, digits: int = 2) -> str:
    """As a person would write it: few digits, and no exponent."""
    return str(np.format_float_positional(round(max(value, 0.0), 8), digits, fractional=False, trim="-"))


def amount(size: float, unit: Unit, digits: int = 2) -> str:
    suffix, scale = _SUFFIXES[unit]
    return figure(size / scale, digits) + suffix
