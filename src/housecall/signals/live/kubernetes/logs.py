"""`logs.tail` and `logs.lines`, from the pods that exist now."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from housecall.core.cluster import LOGGED_AT
from housecall.core.errors import SourceError
from housecall.core.report import Outcome
from housecall.signals.answer import Answer
from housecall.signals.live.http import RefusedError
from housecall.signals.live.kubernetes.api import Api, is_status
from housecall.signals.live.kubernetes.credentials import HOLDERS, credentials_seen
from housecall.signals.live.kubernetes.inventory import GRANT, Inventory, named
from housecall.signals.live.kubernetes.kubectl import Kubectl
from housecall.signals.live.kubernetes.log_choice import Log, logs_by_worth
from housecall.signals.live.kubernetes.log_reading import Excerpt, UnavailableError, read_tail, read_window
from housecall.signals.live.source import Query
from housecall.signals.log_lines import read_lines

# The first few logs may be as large as the kubelet lets a file grow, which is 10 MiB unless it is told otherwise.
FIRST_LOGS = 4
FIRST_BYTES = 12 * 2**20
OTHER_BYTES = 2**20

DENIED = f"the credentials may not get pods/log. {GRANT}"


async def read_logs(inventory: Inventory, kubectl: Kubectl, query: Query, most: int) -> Answer:
    stock = await inventory.stock(query.namespace, (*HOLDERS, "Service", "Node"))
    logs = await asyncio.to_thread(logs_by_worth, stock, query)
    losses = stock.losses("Pod")
    if query.capability == "logs.lines":
        start, end = query.window.start, query.window.end
        logs = [log for log in logs if (log.started or start) <= end and (log.ended or end) >= start]
    unread: dict[str, list[Log]] = defaultdict(list)
    reachable = [log for log in logs if log.reachable]
    unread["their nodes do not answer"] = [log for log in logs if not log.reachable]
    unread[f"only {most} are read. Name a namespace, or raise `max_logs`"] = reachable[most:]
    chosen = reachable[:most]
    results = await asyncio.gather(*(_excerpt(inventory.api, log, query, place) for place, log in enumerate(chosen)))
    excerpts = [result for result in results if isinstance(result, Excerpt)]
    for log, result in zip(chosen, results, strict=True):
        if isinstance(result, str):
            unread[result].append(log)
    losses += [
        f"{len(lost):,} of {len(logs):,} logs were not read ({named(log.service for log in lost)}): {why.rstrip('.')}."
        for why, lost in unread.items()
        if lost
    ]
    if losses and not excerpts:
        raise SourceError(" ".join(losses))
    losses += _gaps(excerpts) if query.capability == "logs.lines" else []
    table = await asyncio.to_thread(_table, excerpts)
    outcome: Outcome = "partial" if losses else "data" if table.height else "empty"
    lack = "No container has a line from that time." if logs else f"No container in {stock.scope} ran at that time."
    return Answer(
        outcome,
        table,
        detail=" ".join(losses) or ("" if table.height else lack),
        query=f"kubectl logs, for {len(excerpts)} of the containers in {stock.scope}",
        citations=_citations(excerpts, kubectl),
        secrets=await asyncio.to_thread(credentials_seen, stock),
    )


async def _excerpt(api: Api, log: Log, query: Query, place: int) -> Excerpt | str:
    """Or why there is none, in words that are the same for every log that shares the reason."""
    try:
        if query.capability == "logs.tail":
            return await read_tail(api, log, query.lines, query.window)
        most = FIRST_BYTES if place < FIRST_LOGS else OTHER_BYTES
        return await read_window(api, log, query.window, query.onset, query.lines, most)
    except UnavailableError:
        return "the kubelet no longer has them"
    except SourceError as error:
        if not (isinstance(error, RefusedError) and is_status(error)):
            return str(error)
        if error.status == 403:
            return DENIED
        return "the API server cannot reach their kubelets" if error.status >= 500 else "their containers have gone"


def _gaps(excerpts: Sequence[Excerpt]) -> list[str]:
    reasons = {True: "is too large to read whole", False: "may have been rotated, since it begins late"}
    return [
        f"The log of {named(services)} {reason}. Its lines are searched for errors, but not counted."
        for cut, reason in reasons.items()
        if (services := [one.log.service for one in excerpts if not one.whole and one.cut == cut])
    ]


def _table(excerpts: Sequence[Excerpt]) -> pl.DataFrame:
    """A log with a gap gets no `time`: beside a baseline its lines would pass for new, or the gap for silence."""
    groups: dict[tuple[bool, bool], list[pl.DataFrame]] = defaultdict(list)
    for one in excerpts:
        log = one.log
        groups[log.troubled, one.whole].append(
            one.lines.select(
                pl.format("[pod/{}/{}] {}", pl.lit(log.pod.name), pl.lit(log.container), "message").alias("message"),
                service=pl.lit(log.service),
                container=pl.lit(None if log.main else log.container, pl.String),
                run=pl.lit("previous" if log.previous else None, pl.String),
            )
        )
    parts = []
    # A service's last lines count most, so those of its troubled pods go last.
    for (_, whole), pieces in sorted(groups.items()):
        if (raw := pl.concat(pieces)).height:
            rows = read_lines(raw).sort("service", "time", maintain_order=True)
            written = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ").alias(LOGGED_AT)
            parts.append(rows if whole else rows.with_columns(written, pl.when(False).then("time").alias("time")))
    return pl.concat(parts, how="diagonal").sort("service", maintain_order=True) if parts else pl.DataFrame()


def _citations(excerpts: Sequence[Excerpt], kubectl: Kubectl) -> pl.DataFrame:
    commands: dict[str, list[str]] = defaultdict(list)
    for one in excerpts:
        if one.lines.height:
            log = one.log
            words = [log.pod.name, "-c", log.container, *["--previous"] * log.previous, *one.flags]
            commands[log.service].append(kubectl.command(log.pod.namespace, "logs", *words))
    return pl.DataFrame({"service": list(commands), "query": ["; ".join(one) for one in commands.values()]})
