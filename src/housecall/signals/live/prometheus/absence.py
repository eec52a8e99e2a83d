"""Say why there is nothing. A server answers a wrong name, a wrong tenant and a forgotten day all alike."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from housecall.core.promql import seconds_in
from housecall.signals.live.prometheus.api import Api, Remarks
from housecall.signals.live.prometheus.wording import moment
from housecall.signals.live.source import Query

MOST_EXPLAINED = 3
MOST_COMPARED = 500  # of the names that share most words with the wrong one; comparing letters is slow


def no_such_metric(wrong: Sequence[str], names: Collection[str]) -> str:
    return " ".join(f"No such metric: {name}. {_near(name, names)}" for name in wrong[:MOST_EXPLAINED])


def _near(wrong: str, names: Collection[str]) -> str:
    words = set(wrong.lower().split("_"))
    likely = sorted(names, key=lambda name: (-len(words.intersection(name.lower().split("_"))), len(name), name))
    near = get_close_matches(wrong, likely[:MOST_COMPARED], n=3, cutoff=0.5)
    return f"The nearest names are {', '.join(near)}." if near else "No name is near it."


def holds_nothing(api: Api) -> str:
    settings = api.http.settings
    if any(name.lower() == "x-scope-orgid" for name in settings.headers):
        mend = "A tenant that does not exist looks just so: check the X-Scope-OrgID header."
    else:
        mend = "Check that it scrapes something, and the tenant (`headers: {X-Scope-OrgID: TENANT}`, or in `url`)."
    return f"{settings.url} answers, but holds no metrics at all. {mend}"


async def every_name(api: Api, query: Query) -> frozenset[str]:
    """Some servers look only at recent data when they are given no time."""
    return await api.names(query.window, Remarks()) | await api.names(None, Remarks())


async def why_empty(api: Api, query: Query, what: str) -> str:
    """`what` was looked for, as in "no samples of ..."."""
    if not await every_name(api, query):
        return holds_nothing(api)
    start, end = query.window.start.timestamp(), query.window.end.timestamp()
    span = f"from {moment(start)} to {moment(end)} UTC"
    retention = str((await api.optional("status/runtimeinfo")).get("storageRetention", "")).partition(" or ")[0]
    kept = seconds_in(retention)
    if kept and end < query.now.timestamp() - kept:
        return f"The time {span} is older than the server's retention of {retention}. Ask a long-term store."
    if not await api.names(query.window, Remarks()):
        return f"It holds no samples {span}, only at other times. Check the time's zone, and the server's retention."
    where = f" in the namespace {query.namespace}" if query.namespace else ""
    whose = f" for {', '.join(query.services)}" if query.services else ""
    return f"It holds no samples of {what}{whose}{where} {span}."
