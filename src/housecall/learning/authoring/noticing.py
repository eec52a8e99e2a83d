"""After a run: propose a mend where a Skill has lost its data, and a Skill where none was specific."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from housecall.core.bundle import Bundle
from housecall.core.catalogue import CATALOGUE
from housecall.core.errors import SkillError
from housecall.core.globs import fits
from housecall.core.proposals import Proposal
from housecall.core.report import Report, SourceStatus
from housecall.learning.authoring.ground import Ground
from housecall.learning.authoring.inventory import Inventory, Sort, Turnover, names_in
from housecall.skills.folder import read_spec
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool
from housecall.skills.spec import Match, Spec
from housecall.store import Store, open_store

if TYPE_CHECKING:
    from housecall.learning.authoring.mending import Loss

AUTHOR = "housecall"
MOST_WAITING = 3  # whoever leaves this many proposals unread does not want more drafts, which would bury the mends
_ABSENCE = ("No such metric", "It holds no samples of")  # a healthy source's words for what a Skill no longer finds


def notice(home: Path, report: Report, bundle: Bundle, pool: Pool) -> list[Proposal]:
    """The proposals that this run gives rise to. Asks no model and no source."""
    ground = Ground(bundle, report)
    with open_store(home) as store:
        # A renamed service has a Skill already, which only needs its mend.
        return list(_mends(store, home, ground, pool)) or list(_drafts(store, home, ground, pool))


def _mends(store: Store, home: Path, ground: Ground, pool: Pool) -> Iterator[Proposal]:
    usable = (name for name in pool.sources if name in pool.skills and pool.skills[name].origin == "user")
    specs = {name: read_spec(pool.files(name)) for name in usable if pool.skills[name].enabled}
    inventory = _take_stock(store, ground, specs)
    if not specs or inventory is None or all(last == inventory.era for *_, last in inventory.names):
        return

    from housecall.learning.authoring.mending import losses, mend
    from housecall.learning.edits import propose
    from housecall.skills.editing import edited

    turnover, matched = Turnover(inventory), {run.name for run in ground.report.skills}
    live = any(source.capability for source in ground.bundle.sources)
    for name, spec in specs.items():
        # A live source is not asked for the metrics of a Skill that does not match.
        sorts = _well_read(ground) - ({"metric"} if live and name not in matched else set())
        lost = (loss for loss in losses(spec, turnover, sorts) if loss.new or not live or _is_asked_for(loss, spec))
        found = {f"mend {name}: {loss}": loss for loss in lost}
        dealt_with = "\n".join(each.topic for each in store.skills.proposals(skill=name)) if found else ""
        fresh = {topic: loss for topic, loss in found.items() if topic not in dealt_with.split("\n")}
        with suppress(SkillError):  # nothing to change, or no valid way to
            if fresh and (files := edited(pool, name, mend(spec, list(fresh.values())))):
                said = "; ".join(map(str, fresh.values()))
                reason, run = f"{said[0].upper()}{said[1:]}.", ground.report.id
                topic = "\n".join(fresh)
                yield propose(
                    home, pool, name, files, origin="mend", reason=reason, author=AUTHOR, run=run, topic=topic
                )


def _is_asked_for(loss: "Loss", spec: Spec) -> bool:
    """A live source that is left to choose does not read the same metrics every time."""
    named = [pattern for call in spec.calls for pattern in call.parameters.get("metrics", ())]
    return loss.sort != "metric" or (bool(named) and fits(loss.old, named))


def _take_stock(store: Store, ground: Ground, specs: dict[str, Spec]) -> Inventory | None:
    """None for data from before the last change, in which the old names would look like the new ones."""
    key = f"names in {ground.event.namespace or ''}"
    try:
        known = Inventory.model_validate_json(store.skills.sightings([key]).get(key, "{}"))
    except ValidationError:
        known = Inventory()
    watched = {each for spec in specs.values() for call in spec.calls for each in call.parameters.get("services", ())}
    held = names_in(ground, watched)
    if not held or (known.at and ground.bundle.now and ground.bundle.now < known.at):
        return None
    if held != known.current():
        known = known.after(held, ground)
        store.skills.sight({key: known.model_dump_json()}, ground.report.created_at)
    return known


def _well_read(ground: Ground) -> set[Sort]:
    """What is missing from a source that could not be read may well be there."""

    def table(source: SourceStatus) -> str:
        return CATALOGUE[source.capability].table if source.capability in CATALOGUE else source.name.lower()

    ill = [each for each in ground.bundle.sources if each.outcome in ("failed", "partial")]
    ill = [each for each in ill if not any(words in each.detail for words in _ABSENCE)]
    if any(table(each).startswith(("metrics", "cluster", "commands")) for each in ill):
        return {"line"}
    return {"line", "metric", "service"} if ground.pairs or ground.workloads else {"line"}


def _drafts(store: Store, home: Path, ground: Ground, pool: Pool) -> Iterator[Proposal]:
    service = ground.event.service
    matched = (each.skill.match or Match() for each in match_skills(pool.skills.values(), ground.event))
    if not service or any(each.services or each.alerts or each.labels or each.namespaces for each in matched):
        return
    topic = f"draft for {service}"
    if store.skills.proposals(topic=topic, limit=1) or service not in ground.services:
        return
    if len(store.skills.proposals("pending", limit=MOST_WAITING)) >= MOST_WAITING:
        return

    from housecall.learning.authoring.drafting import brief_for, discover
    from housecall.learning.edits import propose

    with suppress(SkillError), ThreadPoolExecutor(1) as aside:  # the caller may have an event loop of its own
        work = discover(brief_for(service, ground, pool), ground, pool, quick=True)
        draft = aside.submit(copy_context().run, asyncio.run, work).result()
        reason, run = f"No Skill is specific to {service}. {' '.join(draft.notes)}", ground.report.id
        yield propose(
            home, pool, draft.name, draft.files, origin="draft", reason=reason, author=AUTHOR, run=run, topic=topic
        )
