"""Inspect a bundle or the live sources, and answer what was found."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from housecall.agents.inspection import ledger
from housecall.agents.inspection.digest import digest, worst_first
from housecall.agents.inspection.observing import Observation, observe
from housecall.agents.inspection.scoping import widened
from housecall.api.consulting import with_knowledge
from housecall.api.reasoning import explain_findings
from housecall.api.running import Progress, home_folder, keep, new_id, on_configured_database, silent, start, warn
from housecall.core.bundle import Bundle
from housecall.core.config import FILE_NAME
from housecall.core.errors import HousecallError
from housecall.core.events import Event, Focus
from housecall.core.inspection import Finding, Inspection, Tracked
from housecall.core.redaction import redact
from housecall.signals.bundle import pack_bundle, read_bundle
from housecall.skills.pool import Pool, load_pool
from housecall.store import open_store

BUNDLES, LIVE = "bundles", "live"  # the scopes that need no name
USUAL_REACH = timedelta(days=1)  # for a call that does not say how far back
LONGEST_SNOOZE = timedelta(days=366)


@on_configured_database
def inspect(
    bundle: Path | str | None = None,
    *,
    service: str | None = None,
    namespace: str | None = None,
    scope: str | None = None,
    config: Path | str | None = None,
    home: Path | str | None = None,
    save: bool = True,
    use_model: bool = True,
    progress: Progress | None = None,
) -> Inspection:
    """Look for what will page next in one bundle, or with none, in the live sources that `config` names.

    Findings are compared with those of earlier inspections in the same `scope`. With `save` false none is read
    or stored, so every finding is new. A model that `config` names explains what is new or worse, unless `use_model`
    is false. Raises `HousecallError` on bad input.
    """
    progress, folder = progress or silent, home_folder(home)
    if scope is not None and not scope.strip():
        raise HousecallError("--scope is empty. Give a name, such as staging, or leave it out.")
    scope = redact(scope or (_live_scope(config, folder) if bundle is None else BUNDLES))
    focus, pool = Focus(service=service or None, namespace=namespace or None), load_pool(folder)
    if bundle is None:
        content = _read_live(focus, config, folder, pool, progress)
    else:
        progress("Reading the bundle")
        content = read_bundle(Path(bundle), compact=True)
        # A diagnosis was captured for one service's sake, but holds them all.
        focus = focus.over(Focus(namespace=content.focus.namespace))
    look = start(observe(_event(focus), content, pool, scope=scope, progress=progress)).result()
    packed = pack_bundle(content) if save else None
    del content  # it may be most of the memory, and the database makes copies of its own
    live = bundle is None
    report = with_knowledge(_remembered(look, folder, live=live) if save else _report(look, {}, live=live), folder)
    if use_model:
        report = explain_findings(report, pool, config, folder, progress=progress)
    if packed is None:
        return report
    progress("Storing the run")
    return keep(report, packed, folder)


def _event(focus: Focus) -> Event:
    return Event(scene="inspect", service=focus.service, namespace=focus.namespace)


def _live_scope(config: Path | str | None, home: Path) -> str:
    """Two configurations are two systems, whose services may share names."""
    path = Path(config or home / FILE_NAME).resolve()
    return LIVE if path == (home / FILE_NAME).resolve() else f"{LIVE}:{path}"


def _read_live(focus: Focus, config: Path | str | None, home: Path, pool: Pool, progress: Progress) -> Bundle:
    # Imported here, so that a bundle does not wait for what only live sources need.
    from housecall.agents.collecting import Reach
    from housecall.api.live import Live

    event, now = _event(focus), datetime.now(UTC)
    return Live.load(config, home).read(event, widened(pool, event), Reach(now, now, USUAL_REACH, now), progress)


def _report(look: Observation, known: dict[str, Tracked], *, live: bool) -> Inspection:
    clock = datetime.now(UTC)
    return digest(look, ledger.reconcile(known, look, clock, live=live), run_id=new_id(), clock=clock)


def _remembered(look: Observation, home: Path, *, live: bool) -> Inspection:
    """A database that cannot be used must not cost the user the result."""
    try:
        with open_store(home) as store, store.findings.revising(look.scope) as known:
            return _report(look, known, live=live)
    except HousecallError as error:
        return warn(_report(look, {}, live=live), f"Earlier findings are not known, so all are called new: {error}")


def findings(*, everything: bool = False, home: Path | str | None = None) -> list[tuple[str, Finding]]:
    """Each open finding with its scope, worst first. `everything` adds the snoozed, dismissed and closed."""
    with open_store(home_folder(home)) as store:
        listed = [(one.scope, ledger.as_it_stands(one, datetime.now(UTC))) for one in store.findings.all()]
    listed.sort(key=lambda each: (each[1].status != "open", each[1].status == "closed", worst_first(each[1])))
    return [each for each in listed if everything or each[1].status == "open"]


def dismiss(*ids: str, home: Path | str | None = None) -> list[Finding]:
    """Leave findings out of every digest, until they get materially worse."""
    return _change(ids, partial(ledger.mute, until=None), home)


def snooze(*ids: str, length: timedelta, home: Path | str | None = None) -> list[Finding]:
    """Leave findings out for a time, or until they get materially worse."""
    if not timedelta(0) < length <= LONGEST_SNOOZE:
        raise HousecallError(f"--for must be above zero and at most {LONGEST_SNOOZE.days}d. For longer, dismiss it.")
    return _change(ids, partial(ledger.mute, until=datetime.now(UTC).replace(microsecond=0) + length), home)


def reopen(*ids: str, home: Path | str | None = None) -> list[Finding]:
    """Undo a dismissal or a snooze."""
    return _change(ids, ledger.unmute, home)


def _change(ids: Sequence[str], how: Callable[[Tracked], Tracked], home: Path | str | None) -> list[Finding]:
    with open_store(home_folder(home)) as store:
        return [ledger.as_it_stands(one, datetime.now(UTC)) for one in store.findings.change(ids, how)]
