"""Turn an engineer's words on a run into a record."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from housecall.agents.recalling import LEARNED, SOURCE
from housecall.core.bundle import Bundle
from housecall.core.corrections import NO_CAUSE, Correction
from housecall.core.errors import HousecallError
from housecall.core.phrases import first_few
from housecall.core.redaction import redact
from housecall.core.report import Report, Run
from housecall.core.verdicts import Ruling
from housecall.store.values import storable

MOST_NOTE = 10_000  # characters; a post-mortem belongs in `housecall knowledge add`
MOST_NAME = 300


def clean(text: str, what: str, limit: int = MOST_NAME) -> str:
    if len(text) > limit:
        raise HousecallError(f"The {what} has {len(text):,} characters, and may have {limit:,}.")
    return redact(storable(text)).strip()


def components_in(bundle: Bundle) -> list[str]:
    """Whether or not a Skill read of them."""
    signals = bundle.signals
    tables = (signals.metrics, signals.logs, signals.spans, signals.changes)
    names = {name for table in tables for name in table["service"].unique()}
    if cluster := signals.cluster:
        names |= {f"node/{node.name}" for node in cluster.live.nodes}
        names |= {name for one in cluster.live.workloads for name in (one.name, f"namespace/{one.namespace}")}
    return sorted(filter(None, names))


def component_named(given: str, known: Sequence[str]) -> str | None:
    """Case does not matter, nor does `node/` where nothing else has that name."""
    wanted = given.lower()
    for fitting in (
        [name for name in known if name == given],
        [NO_CAUSE] * (wanted == NO_CAUSE),
        [name for name in known if name.lower() == wanted],
        [name for name in known if name.lower().partition("/")[2] == wanted],
    ):
        if len(fitting) == 1:
            return fitting[0]
    return None


def near_matches(given: str, known: Sequence[str]) -> list[str]:
    wanted, by_lower = given.lower(), {name.lower(): name for name in known}
    holding = sorted((name for name in by_lower if wanted in name or name in wanted), key=len)
    return [by_lower[name] for name in dict.fromkeys([*get_close_matches(wanted, by_lower, 3, 0.7), *holding])]


def misspelt(given: str, run: Report, near: Sequence[str]) -> HousecallError:
    return HousecallError(
        f"Run {run.id} has no component '{given}'. Did you mean {first_few(near[:3], 3)}? "
        "If the name is right and the data lacks it, add --force."
    )


def on_diagnosis(run: Report, cause: str | None, note: str, author: str, now: datetime) -> Correction:
    """With no cause, a confirmation."""
    first = run.causes[0] if run.causes else None
    was = first.component if first else NO_CAUSE
    relied_on = (
        [each.source.removeprefix(SOURCE) for each in first.knowledge if _is_lesson(each.source)] if first else []
    )
    relied_on += [first.check.removeprefix(LEARNED)] if first and first.check.startswith(LEARNED) else []
    cited = (fact for fact in run.facts if first and first.evidence[:1] == fact.evidence[:1] and fact.component == was)
    return Correction(
        **_common(run, author, now),
        kind="confirmation" if cause is None else "correction",
        was=was,
        answer=cause or was,
        note=note,
        asserted=run.verdict == "cause_found",
        mechanism=next((fact.kind for fact in cited), "") if cause is None else "",
        relied_on=tuple(dict.fromkeys(relied_on)),
    )


def on_ruling(run: Run, ruling: Ruling, author: str, now: datetime) -> Correction:
    return Correction(
        **_common(run, author, now),
        kind="confirmation" if ruling.verdict == ruling.was else "correction",
        finding=ruling.finding,
        was=ruling.was,
        answer=ruling.verdict,
        note=ruling.note,
        ruling=ruling,
    )


def _is_lesson(source: str) -> bool:
    return source.startswith(SOURCE) and source.removeprefix(SOURCE).isalnum()


def _common(run: Run, author: str, now: datetime) -> dict[str, Any]:
    event = run.event
    return {
        "id": secrets.token_hex(4),
        "created_at": now,
        "author": author,
        "scene": event.scene,
        "run": run.id,
        "run_at": run.created_at,
        "alert": event.alert.name if event.alert else "",
        "labels": event.alert.labels if event.alert else {},
        "service": event.service,
        "namespace": event.namespace,
    }
