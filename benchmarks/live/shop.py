"""Each of the shop's faults, read through real Prometheus: metrics and reported releases, but no logs or spans."""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.shop import figures
from housecall import Report, diagnose
from housecall.api.capturing import capture
from housecall.api.running import silent
from housecall.core.events import Focus
from housecall.demo.layout import SERVICES, Fault
from housecall.demo.outcome import is_right
from housecall.demo.story import Truth
from tests.watched_shop import watched_shop

BEFORE, AFTER = 18.0, 12.0  # seconds; seven such runs fit in five minutes


def measure(runs: int, seed: int, keep: Path | None = None) -> dict[str, object]:
    """One shop at a time, so that one's fault cannot disturb another. The seed draws which service breaks."""
    pairs = []
    for fault in Fault:
        rng = random.Random(f"live/{seed}/{fault}")
        services = rng.sample(list(SERVICES), len(SERVICES))
        pairs += [_run(fault, services[run % len(services)], rng.getrandbits(32), keep) for run in range(runs)]
    return {"seed": seed, "runs_per_fault": runs, **figures(pairs)}


def _run(fault: Fault, service: str, seed: int, keep: Path | None) -> tuple[Truth, Report]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        with watched_shop(home, home, fault, service, seed, BEFORE, AFTER) as incident:
            truth, question = incident.truth, incident.question
            report = diagnose(**question, home=home, save=False)
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                out = keep / f"{fault}.{truth.cause}.{seed:08x}.zip"
                capture(out, Focus(), question.get("since"), question.get("alert"), None, home, silent)
    ranked = [cause.component for cause in report.causes[:3]]
    outcome = "right" if is_right(truth, report) else "MISS"
    print(f"{outcome}: {fault} {truth.cause or ''} -> {report.verdict} {ranked}", file=sys.stderr)
    return truth, report
