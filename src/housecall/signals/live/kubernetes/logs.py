"""`logs.tail` and `logs.lines`, from the pods that exist now."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from housecall.core.errors import SourceError
from housecall.core.excerpts import EXCERPT, GAPS, Excerpt
from housecall.core.records import Window
from housecall.core.report import Outcome
from housecall.net.failures import RefusedError
from housecall.signals.answer import Answer
from housecall.signals.live.kubernetes.api import Api, is_status
from housecall.signals.live.kubernetes.credentials import HOLDERS, credentials_seen
from housecall.signals.live.kubernetes.inventory import GRANT, Inventory, named
from housecall.signals.live.kubernetes.kubectl import Kubectl
from housecall.signals.live.kubernetes.log_choice import Log, logs_by_worth
from housecall.signals.live.kubernetes.log_reading import (
    ROTATED,
    TOO_LARGE,
    Passage,
    UnavailableError,
    read_tail,
    read_window,
)
from housecall.signals.live.source import Query
from housecall.signals.log_lines import read_lines

# The first few logs may be as large as the kubelet lets a file grow, which is 10 MiB unless it is told otherwise.
FIRST_LOGS = 4
FIRST_BYTES = 12 * 2**20
OTHER_BYTES = 2**20

# To read a few of many like pods is no loss: else no large namespace could ever be called well.
SPARE = "they are of ready pods, and a log of each of these workloads was read"
DENIED = f"the credentials may not get pods/log. {GRANT}"


async def read_logs(inventory: Inventory, kubectl: Kubectl, query: Query, most: int) -> Answer:
    stock = await inventory.stock(query.namespace, (*HOLDERS, "Service", "Node"))
    logs = await asyncio.to_thread(logs_by_worth, stock, query)
    losses = stock.losses("Pod")
    if query.capability == "logs.lines":
        start, end = query.window.start, query.window.end
        logs = [log for log in logs if (log.started or start) <= end and (log.ended or end) >= start]
    passages, unread = await _read_some(inventory.api, logs, query, most)
    notes = [_not_read(spare, len(logs), SPARE)] if (spare := unread.pop(SPARE, None)) else []
    if young := [one.log.service for one in passages if _pastless(one.log, query) and one.lines.height]:
        notes.append(f"Containers of {named(young)} started in that time, so their lines have no baseline.")
    losses += [_not_read(lost, len(logs), why) for why, lost in unread.items() if lost]
    if losses and not passages:
        raise SourceError(" ".join(losses))
    losses += _lacks(passages)
    table = await asyncio.to_thread(_table, passages, query)
    outcome: Outcome = "partial" if losses else "data" if table.height else "empty"
    lack = f"No pod that is in {stock.scope} now has a line from that time. A deleted pod's log is gone."
    return Answer(
        outcome,
        table,
        detail=" ".join([*losses, *([] if losses or table.height else [lack]), *notes]),
        query=f"kubectl logs, for {len(passages)} of the containers in {stock.scope}",
        citations=_citations(passages, kubectl),
        secrets=await asyncio.to_thread(credentials_seen, stock),
    )


async def _read_some(
    api: Api, logs: Sequence[Log], query: Query, most: int
) -> tuple[list[Passage], dict[str, list[Log]]]:
    """The first of these logs, and the others by the reason why they were not read."""
    reachable = [log for log in logs if log.reachable]
    unread: dict[str, list[Log]] = defaultdict(list)
    unread["their nodes do not answer"] = [log for log in logs if not log.reachable]
    results = await asyncio.gather(*(_passage(api, log, query, place) for place, log in enumerate(reachable[:most])))
    for log, result in zip(reachable, results, strict=False):
        if isinstance(result, str):
            unread[result].append(log)
    read = [one for one in results if isinstance(one, Passage)]
    sampled = {one.log.service for one in read if one.log.main} - {*query.leads}
    mend = "Raise `max_logs`" if query.namespace else "Name a namespace, or raise `max_logs`"
    for log in reachable[most:]:
        unread[SPARE if log.service in sampled and not log.troubled else f"the limit is {most}. {mend}"].append(log)
    # Without its other run, a container would seem to have begun late or fallen silent.
    halved = {(log.pod, log.container) for lost in unread.values() for log in lost}
    return [
        replace(one, unbroken=None) if (one.log.pod, one.log.container) in halved or _pastless(one.log, query) else one
        for one in read
    ], unread


def _pastless(log: Log, query: Query) -> bool:
    """With its forerunner's log gone, its usual lines would pass for new. A gate allows for that by itself."""
    return log.successor and not (query.release and query.release.service == log.service)


async def _passage(api: Api, log: Log, query: Query, place: int) -> Passage | str:
    """Or why there is none, in words that are the same for every log that shares the reason."""
    try:
        if query.capability == "logs.tail":
            return await read_tail(api, log, query.lines, query.window)
        most = FIRST_BYTES if place < FIRST_LOGS else OTHER_BYTES
        return await read_window(api, log, query, most)
    except UnavailableError:
        return "the kubelet no longer has them"
    except SourceError as error:
        if not (isinstance(error, RefusedError) and is_status(error)):
            return str(error)
        if error.status == 403:
            return DENIED
        return "the API server cannot reach their kubelets" if error.status >= 500 else "their containers have gone"


def _not_read(lost: Sequence[Log], total: int, why: str) -> str:
    return f"{len(lost):,} of {total:,} logs were not read ({named(log.service for log in lost)}): {why.rstrip('.')}."


def _lacks(passages: Sequence[Passage]) -> list[str]:
    return [
        f"The log of {named(services)} {lack}. Lines are counted only where none is missing."
        for lack in (TOO_LARGE, ROTATED)
        if (services := [one.log.service for one in passages if one.lack == lack])
    ]


def _table(passages: Sequence[Passage], query: Query) -> pl.DataFrame:
    by_service: dict[str, list[Passage]] = defaultdict(list)
    for one in passages:
        by_service[one.log.service].append(one)
    parts = [
        one.lines.select(
            (f"[pod/{one.log.pod.name}/{one.log.container}] " + pl.col("message")).alias("message"),
            _excerpt(one, own, query).alias(EXCERPT),
            service=pl.lit(service),
            container=pl.lit(None if one.log.main else one.log.container, pl.String),
            run=pl.lit("previous" if one.log.previous else None, pl.String),
            troubled=pl.lit(one.log.troubled),
        )
        for service, own in by_service.items()
        for one in own
    ]
    if not parts or (raw := pl.concat(parts)).is_empty():
        return pl.DataFrame()
    groups = raw.partition_by(EXCERPT, "troubled", as_dict=True)
    rows = pl.concat(
        read_lines(group).with_columns(pl.lit(label, pl.String).alias(EXCERPT), troubled=pl.lit(troubled))
        for (label, troubled), group in groups.items()
    )
    # A service's last lines count most, so those of its troubled pods go last.
    rows = rows.sort("service", "troubled", "time", maintain_order=True).drop("troubled")
    return rows if rows[EXCERPT].count() else rows.drop(EXCERPT)


def _excerpt(passage: Passage, own: Sequence[Passage], query: Query) -> pl.Expr:
    """Where its lines may be counted: beside a baseline a late start would pass for news, and a cut for silence."""
    spans = [one.unbroken for one in own if one.unbroken]
    if len(spans) == len(own) and any(span != query.window for span in spans):
        shared = Window(start=max(span.start for span in spans), end=min(span.end for span in spans))
        if shared.start < query.onset <= shared.end:
            inside = pl.col("stamp").is_between(shared.start, shared.end)
            return pl.when(inside).then(pl.lit(Excerpt("all", shared).label)).otherwise(pl.lit(GAPS))
    return pl.lit(None if passage.unbroken == query.window else GAPS, pl.String)


def _citations(passages: Sequence[Passage], kubectl: Kubectl) -> pl.DataFrame:
    commands: dict[str, list[str]] = defaultdict(list)
    for one in passages:
        if one.lines.height:
            log = one.log
            words = [log.pod.name, "-c", log.container, *["--previous"] * log.previous, one.flag]
            commands[log.service].append(kubectl.command(log.pod.namespace, "logs", *words))
    return pl.DataFrame({"service": list(commands), "query": ["; ".join(one) for one in commands.values()]})
