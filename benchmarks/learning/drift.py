"""A drifting stream, made of real cases that are renamed. Each case comes once.

Three families of checks are missing from the start, and their faults begin a quarter of the way in. Every service is
renamed at one third and again at two thirds, in the facts. From halfway, the bundles' metrics lose their vowels, and
are analysed under those names.
"""

import random
import re
import string
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.learning.cases import Case, families, share, studied, without
from benchmarks.learning.team import Team
from housecall.agents.recalling import components_of
from housecall.learning.snapshots import Snapshot
from housecall.signals.bundle import read_bundle
from housecall.skills.pool import built_in

NEW_FAMILIES = 3
NEW_FAULTS, METRICS_RENAMED, ERAS = 0.25, 0.5, 3
WINDOW = 30  # cases behind each point of the plot
ARMS = {
    "both": ("Both paths", True, True),
    "knowledge_only": ("Knowledge only", True, False),
    "edits_only": ("Skill edits only", False, True),
    "no_corrections": ("No corrections", False, False),
}


def measure(cases: list[Case], seeds: range, plot: Path | None = None) -> dict:
    renamed = {case.path: _with_new_metrics(case) for case in cases}
    results: dict[str, list[list[bool]]] = {arm: [] for arm in ARMS}
    for seed in seeds:
        missing, stream = _stream(cases, renamed, random.Random(seed))
        for arm, (_, remembers, edits) in ARMS.items():
            team = Team(without(*missing), remembers, edits)
            results[arm].append([team.handle(case) for case in stream])
    if plot:
        _plot(results, plot)
    arms = {
        arm: {
            "right": share([right for run in runs for right in run]),
            "worst_stream": min(map(share, runs)),
            "last_third": share([right for run in runs for right in run[-len(run) // ERAS :]]),
            "lowest_window": round(min(_curve(runs)), 3),
        }
        for arm, runs in results.items()
    }
    return {"streams": len(seeds), "cases_each": len(cases), **arms}


def _stream(cases: list[Case], renamed: dict[Path, Case], chance: random.Random) -> tuple[list[str], list[Case]]:
    missing = chance.sample(families(), NEW_FAMILIES)
    team = Team(built_in())
    new = {case.fault for case in cases if any(cause.skill in missing for cause in team.diagnose(case).causes)}
    order = chance.sample(cases, len(cases))
    early = [case for case in order if case.fault not in new][: int(NEW_FAULTS * len(cases))]
    rest = [case for case in order if all(case is not other for other in early)]
    order, stream, salt = early + chance.sample(rest, len(rest)), [], chance.random()
    for place, case in enumerate(order):
        case = renamed[case.path] if place >= METRICS_RENAMED * len(order) else case
        era = place * ERAS // len(order)
        stream.append(_with_new_services(case, f"{salt} {era}") if era else case)
    return missing, stream


def _with_new_metrics(case: Case) -> Case:
    if not any(
        request.capability == "metrics.series" and used and outcome == "data"
        for request, outcome, used in case.snapshot.asked
    ):
        return case
    bundle = read_bundle(case.path)
    metrics = bundle.signals.metrics.with_columns(metric="app_" + pl.col("metric").str.replace_all("[aeiou]", ""))
    return replace(case, snapshot=studied(replace(bundle, signals=replace(bundle.signals, metrics=metrics))))


def _with_new_services(case: Case, era: str) -> Case:
    old = [name for name in components_of(case.snapshot.study, case.snapshot.event) if "/" not in name]
    new = {name: "".join(random.Random(era + name).choices(string.ascii_lowercase, k=9)) for name in old}
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, sorted(old, key=len, reverse=True)))})(?!\w)")

    def rename(text: str) -> str:
        return pattern.sub(lambda found: new[found[1]], text)

    snapshot = Snapshot.model_validate_json(rename(case.snapshot.model_dump_json()))
    return replace(case, cause=case.cause and rename(case.cause), also=rename(case.also), snapshot=snapshot)


def _curve(runs: list[list[bool]]) -> list[float]:
    mean = [sum(column) / len(column) for column in zip(*runs, strict=True)]
    width = min(WINDOW, len(mean))
    return [sum(mean[end - width : end]) / width for end in range(width, len(mean) + 1)]


def _plot(results: dict[str, list[list[bool]]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes, length = figure.subplots(), len(results["both"][0])
    styles = [("#0b62a4", "-", 2.6), ("#d9822b", "--", 1.6), ("#2e8b57", "-.", 1.6), ("#666666", "-", 1.6)]
    for (arm, runs), (colour, dashes, width) in zip(results.items(), styles, strict=True):
        curve = [100 * value for value in _curve(runs)]
        axes.plot(range(length + 1 - len(curve), length + 1), curve, dashes, c=colour, lw=width, label=ARMS[arm][0])
    events = {
        NEW_FAULTS: "new faults",
        1 / 3: "services renamed",
        METRICS_RENAMED: "metrics renamed",
        2 / 3: "services renamed",
    }
    for place, text in events.items():
        axes.axvline(place * length, color="#cccccc", lw=0.8, zorder=0)
        axes.text(place * length + 0.6, 26, text, rotation=90, fontsize=8, color="#555555", va="bottom")
    axes.set(xlabel="Incident", ylabel=f"Right, of the last {WINDOW} (%)", ylim=(25, 101))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(ARMS), frameon=False)
    figure.savefig(file, dpi=110)
