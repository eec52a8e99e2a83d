"""Score diagnoses against a folder of bundles with their answers in labels.jsonl."""

import json
import random
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from housecall import Report, diagnose

SETS = ("trainticket", "petshop", "boutique", "kubernetes")
MOST_MECHANISMS = 8  # a summary that fits more of a set's mechanisms than this has named none
CONFIDENCE_BANDS = (0, 0.3, 0.7, 0.9, 1)


@dataclass(frozen=True)
class Case:
    report: Report
    faulty: bool
    right: bool


def labels_of(folder: Path, most: int | None = None) -> list[dict]:
    labels = [json.loads(line) for line in (folder / "labels.jsonl").read_text().splitlines()]
    return random.Random(0).sample(labels, most) if most and most < len(labels) else labels


def run_set(folder: Path, home: Path, most: int | None) -> list[Case]:
    mechanisms = {label["mention"] for label in labels_of(folder) if "mention" in label}
    cases = []
    for label in labels_of(folder, most):
        report = diagnose(folder / label["case"], home=home, save=False)
        cases.append(Case(report, label["cause"] is not None, _is_right(label, report, mechanisms)))
    return cases


def _is_right(label: dict, report: Report, mechanisms: set[str]) -> bool:
    if label["cause"] is None:
        return report.verdict != "cause_found"
    if not report.causes:
        return False
    first = report.causes[0]
    if first.component != label["cause"] and not ("also" in label and re.fullmatch(label["also"], first.component)):
        return False
    named = [pattern for pattern in mechanisms if re.search(pattern, first.summary, re.IGNORECASE | re.DOTALL)]
    return "mention" not in label or (label["mention"] in named and len(named) <= MOST_MECHANISMS)


def figures(cases: list[Case]) -> dict[str, float | None]:
    faulty = [case for case in cases if case.faulty]
    return {
        "cases": len(cases),
        "top1": _share([case.right for case in faulty]),
        "asserted": _share([case.report.verdict == "cause_found" for case in faulty]),
        "dismissed": _share([case.report.verdict == "no_fault" for case in faulty]),
        "right_when_asserted": _share([case.right for case in cases if case.report.verdict == "cause_found"]),
        "quiet_when_healthy": _share([case.right for case in cases if not case.faulty]),
    }


def calibration(cases: list[Case]) -> dict[str, dict[str, float | None]]:
    """How often the first suspect was the cause, by the confidence that it was given."""
    stated = [(case.report.causes[0].confidence, case.faulty and case.right) for case in cases if case.report.causes]
    table = {}
    for low, high in pairwise(CONFIDENCE_BANDS):
        band = [right for confidence, right in stated if low <= confidence < high]
        table[f"{low}-{high}"] = {"cases": len(band), "right": _share(band)}
    return table


def _share(flags: list[bool]) -> float | None:
    return round(sum(flags) / len(flags), 3) if flags else None
