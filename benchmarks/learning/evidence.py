"""Skill-chosen evidence against everything at once, on one model: `python -m benchmarks.learning.evidence --help`.

Both arms get one question, with the same model, context, instructions and schema. The baseline is not a raw dump: every
table is digested, the most changed first, and the tables take turns, so that what is cut is what matters least.
"""

import argparse
import asyncio
import json
import random
import re
import time
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.diagnosis.accuracy import SETS, labels_of
from housecall import Report, diagnose
from housecall.agents.reasoning import ballots, choosing, digests
from housecall.agents.reasoning.dossier import Dossier
from housecall.agents.reasoning.explaining import DIAGNOSIS, explain_diagnosis
from housecall.agents.reasoning.lookups import components_of
from housecall.agents.reasoning.loop import reason
from housecall.core.bundle import Bundle
from housecall.core.config import Settings
from housecall.core.errors import ModelError
from housecall.routing import open_router
from housecall.signals.bundle import read_bundle
from housecall.skills.pool import load_pool

SEED = 5
ARMS = ("no_model", "skill_chosen", "everything", "guarded")


def sample(data: Path, cases: int) -> list[tuple[Path, dict]]:
    """Faulty cases, from each set in turn, so that a run that is stopped early is still balanced."""
    drawn = []
    for folder in (data / name for name in SETS if (data / name / "labels.jsonl").exists()):
        faulty = [(folder / label["case"], label) for label in labels_of(folder) if label["cause"]]
        drawn.append(random.Random(SEED).sample(faulty, len(faulty)))
    return _in_turns(drawn)[:cases]


def everything(report: Report, bundle: Bundle) -> Dossier:
    """It knows the alert and its time, as the Skills do, and nothing that they computed."""
    signals, at = bundle.signals, report.event.at
    tables = [
        digests.series_levels(signals.metrics, at),
        digests.log_patterns(signals.logs),
        digests.span_times(signals.spans, at),
        digests.cluster_state(signals.cluster),
        digests.recent_changes(signals.changes),
        digests.callees(signals.topology),
    ]
    names = tuple(sorted({*components_of(bundle), *(cause.component for cause in report.causes)}))
    setting = choosing.event_text(report.event)
    return Dossier(setting, DIAGNOSIS, tuple(_in_turns(tables)), suspects=names, components=names)


async def run_case(folder: Path, label: dict, settings: Settings) -> dict:
    report = await asyncio.to_thread(diagnose, folder, home=settings.home, save=False, use_model=False)
    bundle, first = read_bundle(folder), report.causes[0].component if report.causes else ""
    named = dict.fromkeys(ARMS, "") | {"no_model": first, "guarded": first}
    row = {"case": f"{folder.parent.name}/{folder.name}", "cause": label["cause"], "tokens": {}, "failed": []}
    row |= {"open": any(ballots.is_open(report, each.component) for each in report.causes), "text": "", "dropped": 0}
    for arm in ("skill_chosen", "everything"):
        async with open_router(settings) as router:
            try:
                if arm == "everything":
                    reasoned = await reason(router, everything(report, bundle), purpose="explain")
                    named[arm] = reasoned.suspect
                else:
                    told = await explain_diagnosis(router, report, bundle, load_pool(settings.home), calls=False)
                    named |= {arm: told.suspect, "guarded": told.explanation.promoted or first}
                    row |= {"text": told.explanation.text, "dropped": told.explanation.dropped}
            except ModelError as error:
                row["failed"].append(f"{arm}: {error}")
            row["tokens"][arm] = router.spent.tokens
    right = {
        arm: name == label["cause"] or bool(re.fullmatch(label.get("also", "(?!)"), name))
        for arm, name in named.items()
    }
    return row | {"named": named, "right": right}


def measure(data: Path, model_url: str, model_name: str, context: int, cases: int, seconds: float) -> dict:
    """No case is begun that would, at the pace so far, end after `seconds`."""
    model = {"type": "openai", "url": model_url, "model": model_name, "context": context, "timeout": "15m"}
    rows, began = [], time.monotonic()
    with TemporaryDirectory() as folder:
        config = {"models": {"measured": model}, "model_limits": {"per_run": {"time": "30m"}}}
        Path(folder, "housecall.yaml").write_text(yaml.safe_dump(config))
        for case, label in sample(Path(data), cases):
            if rows and (time.monotonic() - began) * (1 + 1 / len(rows)) > seconds:
                break
            rows.append(asyncio.run(run_case(case, label, Settings.load(None, Path(folder)))))
            print(json.dumps(rows[-1]), flush=True)
    return {"model": model_name, "context": context, "seconds": round(time.monotonic() - began)} | figures(rows)


def figures(rows: list[dict]) -> dict:
    """`skill_chosen` is the model's own choice; `guarded` is what the product then puts first."""
    return {
        "cases": len(rows),
        "right": {arm: sum(row["right"][arm] for row in rows) for arm in ARMS},
        "mean_tokens": {arm: round(sum(row["tokens"][arm] for row in rows) / max(len(rows), 1)) for arm in ARMS[1:3]},
        "open_to_reorder": sum(row["open"] for row in rows),
        "reordered": sum(row["named"]["guarded"] != row["named"]["no_model"] for row in rows),
        "explained": sum(bool(row["text"]) for row in rows),
        "unanswered": sum(len(row["failed"]) for row in rows),
    }


def _in_turns(lists: list[list]) -> list:
    return [each for turn in zip_longest(*lists) for each in turn if each is not None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with any of {', '.join(SETS)}")
    parser.add_argument("--model-url", required=True, help="of an OpenAI-compatible server, ending in /v1")
    parser.add_argument("--model-name", required=True)
    parser.add_argument("--context", type=int, default=4096)
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--seconds", type=float, default=3300)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))


if __name__ == "__main__":
    main()
