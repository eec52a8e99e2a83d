"""False fails and power, when a release is judged again at every new sample."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.gate import judges
from benchmarks.gate.splits import DESIGNS, Split, splits

FACTORS = (1.1, 1.3, 1.5, 2, 3, 5)
MOST_FALSE_FAILS = 0.02
SHIFT = 1.5
TUNING_SEED, TUNING_SPLITS = 1, 12  # of each series

Judge = Callable[[Split], Iterator[str]]


def figures(folder: Path, seed: int, each: int, each_for_power: int) -> dict[str, object]:
    result: dict[str, object] = {}
    for design in DESIGNS:
        best = judges.tuned(splits(folder, design, TUNING_SPLITS, TUNING_SEED), MOST_FALSE_FAILS)
        named = {"housecall": judges.housecall, "mann_whitney": judges.MannWhitney(), "mann_whitney_tuned": best}
        same, few = splits(folder, design, each, seed), splits(folder, design, each_for_power, seed + 1)
        looks = {name: [set(judge(one)) for one in same] for name, judge in named.items()}
        failed = [one for one, verdicts in zip(same, looks["housecall"], strict=True) if "fail" in verdicts]
        result[design] = {
            "splits": len(same),
            "splits_for_power": len(few),
            "tuned_to": {"confidence": best.confidence, "ratio": best.ratio},
            "false_fails": {name: _share(["fail" in verdicts for verdicts in seen]) for name, seen in looks.items()},
            "housecall_failed": {"splits": len(failed), "shifted": sum(map(_shifted, failed))},
            # A judge that always held would never fail falsely, nor pass anything bad.
            "housecall_passed": _share(["pass" in verdicts for verdicts in looks["housecall"]]),
            "power": {
                str(factor): {name: _power(judge, [one.worse(factor) for one in few]) for name, judge in named.items()}
                for factor in FACTORS
            },
        }
    return result


def _shifted(split: Split) -> bool:
    """Whether the series itself stays higher for the whole split, just as it would after a bad release."""
    old = split.past if split.baseline is None else split.baseline
    return bool(median(split.canary) >= SHIFT * median(old))


def _power(judge: Judge, worse: list[Split]) -> dict[str, float | None]:
    """`passed_first` is what `--watch` would let through. The other judge has no hold: it passes at the last look."""
    looks, passed = [], []
    for split in worse:
        verdicts = []
        for verdict in judge(split):
            verdicts.append(verdict)
            if verdict == "fail":
                looks.append(len(verdicts))
                break
        passed.append("pass" in verdicts if judge is judges.housecall else "fail" not in verdicts)
    return {
        "failed": round(len(looks) / len(worse), 3),
        "median_looks": median(looks) if looks else None,
        "passed_first": _share(passed),
    }


def _share(flags: list[bool]) -> float:
    return round(sum(flags) / len(flags), 3)
