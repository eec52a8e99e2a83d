"""Labelled bundles, studied once, and how an answer to one is marked."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.diagnosis.accuracy import MOST_MECHANISMS, labels_of
from housecall.api.running import event_of
from housecall.core.bundle import Bundle
from housecall.core.report import Report
from housecall.learning.snapshots import Snapshot, take
from housecall.signals.bundle import read_bundle
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import Pool, built_in


@dataclass(frozen=True)
class Case:
    path: Path
    fault: str
    cause: str | None
    also: str  # a pattern for other fair answers
    mention: str  # a pattern that the summary must fit; empty where the set asks only for the component
    mechanisms: frozenset[str]  # all such patterns of the set
    snapshot: Snapshot

    def is_right(self, report: Report) -> bool:
        if self.cause is None:
            return report.verdict != "cause_found"
        if not report.causes:
            return False
        first = report.causes[0]
        if first.component != self.cause and not re.fullmatch(self.also, first.component):
            return False
        named = [each for each in self.mechanisms if re.search(each, first.summary, re.IGNORECASE | re.DOTALL)]
        return not self.mention or (self.mention in named and len(named) <= MOST_MECHANISMS)


def studied(bundle: Bundle) -> Snapshot:
    return take(event_of(bundle.alert, bundle.focus), bundle, built_in())


def load(folder: Path, most: int | None = None, faults: list[str] | None = None) -> list[Case]:
    mechanisms = frozenset(label["mention"] for label in labels_of(folder) if "mention" in label)
    return [
        Case(
            path=folder / label["case"],
            fault=label["fault"],
            cause=label["cause"],
            also=label.get("also", "(?!)"),
            mention=label.get("mention", ""),
            mechanisms=mechanisms,
            snapshot=studied(read_bundle(folder / label["case"])),
        )
        for label in labels_of(folder, most)
        if faults is None or label["fault"] in faults
    ]


def families() -> list[str]:
    return [name for name in built_in().skills if name.startswith("kubernetes-")]


def without(*names: str) -> Pool:
    """The built-in Skills, with every check of these muted."""
    pool = built_in()
    for name in names:
        pool = pool.with_files(name, edited(pool, name, Edit(drop_checks=tuple(c.id for c in pool.get(name).checks))))
    return pool


def share(flags: list[bool]) -> float | None:
    return round(sum(flags) / len(flags), 3) if flags else None
