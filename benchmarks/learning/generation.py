"""pass@1 and pass@5 of generated Skills, beside the draft that needs no model.

A Skill for a service is drafted from one of its incidents. With every other Skill taken away, it passes if
- it is valid, and each of its calls gives data in another incident of that service, which it has not seen;
- there it asserts that service as the cause;
- and in an incident of some other service it does not, which a Skill that always blames its own service would.

The first sample is greedy and the others are drawn at a temperature. A case stops at its first pass. A model's
failure is a failure here, though the command would fall back on discovery.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.diagnosis.accuracy import labels_of
from housecall.agents.diagnose import diagnose_event
from housecall.api.running import event_of, new_id, silent
from housecall.core.bundle import Bundle
from housecall.core.config import Settings
from housecall.core.errors import ModelError, SkillError
from housecall.core.report import Report
from housecall.learning.authoring.asking import compose
from housecall.learning.authoring.drafting import Draft, brief_for, discover
from housecall.learning.authoring.ground import Ground
from housecall.routing import open_router
from housecall.signals.bundle import read_bundle
from housecall.skills.pool import Pool, built_in

SETS = ("boutique", "petshop", "trainticket")
SAMPLES = 5
TEMPERATURE = 0.8
PASS = "pass"


@dataclass(frozen=True)
class Case:
    service: str
    seen: Path
    held_out: Path
    control: Path


def cases_of(data: Path, seed: int = 0) -> list[Case]:
    """Each incident of a service that has several is drafted from once. Any first few span the sets and services."""
    rng, by_set = random.Random(seed), []
    for folder in (data / name for name in SETS if (data / name).is_dir()):
        faulty = [label for label in labels_of(folder) if label["cause"]]
        by_service = []
        for service in sorted({label["cause"] for label in faulty}):
            own = [folder / label["case"] for label in faulty if label["cause"] == service]
            others = [folder / label["case"] for label in faulty if label["cause"] != service]
            rng.shuffle(own)
            if len(own) > 1 and others:
                by_service.append([Case(service, seen, own[at - 1], rng.choice(others)) for at, seen in enumerate(own)])
        rng.shuffle(by_service)
        by_set.append(_in_turn(by_service))
    return _in_turn(by_set)


def measure(
    data: Path,
    model_url: str | None = None,
    model_name: str = "",
    context: int = 8192,
    cases: int | None = None,
    seconds: float = 900,
    seed: int = 0,
) -> dict:
    """Only the cases that ended within `seconds` count, for every arm alike."""
    rows: list[dict] = []

    async def run(settings: Settings | None) -> None:
        for case in cases_of(data, seed)[:cases]:
            rows.append(row := await _run_case(case, settings))
            print(json.dumps(row), file=sys.stderr, flush=True)

    async def capped(settings: Settings | None) -> None:
        try:
            await asyncio.wait_for(run(settings), seconds)
        except TimeoutError:
            print(f"Stopped after {seconds:.0f} s.", file=sys.stderr)

    began = time.monotonic()
    with TemporaryDirectory() as home:
        asyncio.run(capped(_settings(Path(home), model_url, model_name, context) if model_url else None))
    figures = {
        "cases": len(rows),
        "seconds": round(time.monotonic() - began),
        "built_in_skills": _share([row["built_in"] == PASS for row in rows]),
        "no_model": _share([row["no_model"] == PASS for row in rows]),
    }
    if model_url:
        samples = [sample for row in rows for sample in row["samples"]]
        figures |= {
            "model": model_name,
            "pass@1": _share([row["samples"][0] == PASS for row in rows]),
            "pass@5": _share([PASS in row["samples"] for row in rows]),
            "samples": len(samples),
            "valid": _share([sample != "no valid draft" for sample in samples]),
        }
    return figures


async def _run_case(case: Case, settings: Settings | None) -> dict:
    seen, held_out, control = (read_bundle(path) for path in (case.seen, case.held_out, case.control))
    ground = Ground(seen, await _diagnose(seen, built_in()))
    brief = brief_for(case.service, ground, built_in())

    async def judge(draft: Draft) -> str:
        alone = Pool(skills={draft.name: built_in().with_files(draft.name, draft.files).get(draft.name)})
        report = await _diagnose(held_out, alone)
        if any(call.outcome not in ("data", "partial") for run in report.skills for call in run.calls):
            return "a call gave no data"
        return _outcome(case.service, report, await _diagnose(control, alone))

    row = {"service": case.service, "from": case.seen.name, "samples": []}
    row["built_in"] = _outcome(
        case.service, await _diagnose(held_out, built_in()), await _diagnose(control, built_in())
    )
    try:
        row["no_model"] = await judge(await discover(brief, ground, built_in()))
    except SkillError:
        row["no_model"] = "no valid draft"
    while settings and len(row["samples"]) < SAMPLES and PASS not in row["samples"]:
        try:
            async with open_router(settings, run_id=new_id()) as router:
                draft = await compose(brief, ground, built_in(), router, TEMPERATURE if row["samples"] else 0.0)
            row["samples"].append(await judge(draft))
        except (ModelError, SkillError) as error:
            print(f"{case.service}: {error}", file=sys.stderr, flush=True)
            row["samples"].append("no valid draft")
    return row


def _outcome(service: str, held_out: Report, control: Report) -> str:
    if held_out.headline.component != service:
        return "not sure enough" if held_out.causes and held_out.causes[0].component == service else "missed"
    return "blamed it for another's fault" if control.headline.component == service else PASS


async def _diagnose(bundle: Bundle, pool: Pool) -> Report:
    event = event_of(bundle.alert, bundle.focus)
    return await diagnose_event(event, bundle, pool, run_id="", clock=datetime.now(UTC), progress=silent)


def _settings(home: Path, url: str, name: str, context: int) -> Settings:
    model = {"type": "openai", "url": url, "model": name or "model", "context": context, "timeout": "15m"}
    written = {"models": {"measured": model}, "model_limits": {"per_run": {"time": "30m"}}}
    (home / "housecall.yaml").write_text(yaml.safe_dump(written))
    return Settings.load(None, home)


def _in_turn(groups: list[list[Case]]) -> list[Case]:
    return [case for turn in zip_longest(*groups) for case in turn if case]


def _share(flags: list[bool]) -> float | None:
    return round(sum(flags) / len(flags), 3) if flags else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the diagnosis sets")
    parser.add_argument("--model-url", help="an OpenAI-compatible endpoint; without one, only the no-model draft")
    parser.add_argument("--model-name", default="")
    parser.add_argument("--context", type=int, default=8192)
    parser.add_argument("--cases", type=int)
    parser.add_argument("--seconds", type=float, default=900)
    parser.add_argument("--seed", type=int, default=0, help="chooses the held-out and control incidents")
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
