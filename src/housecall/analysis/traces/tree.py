"""Relate each span to its parent and children."""

import numpy as np
import polars as pl

from housecall.analysis.numbers import Array

# Joins on one 64-bit number are several times as fast as on two hex strings.
TRACE_KEY = pl.col("trace_id").hash()
SPAN_KEY = TRACE_KEY ^ pl.col("span_id").hash(1)
_PARENT_KEY = pl.when(pl.col("parent_id").is_not_null()).then(TRACE_KEY ^ pl.col("parent_id").hash(1))
_ID = r"[0-9a-fA-F-]{16,}|\b[0-9]+\b"


def build_tree(spans: pl.DataFrame) -> pl.DataFrame:
    """A row per span, with:

    - `place`: its operation, and its parent's where that tells two of one name apart.
    - `is_root`, `is_entry`, `caller`: whether a request began here or entered the service here, and from whom.
    - `is_call`, `below`: whether it is the caller's side of a call to another service, and to which.
    - `is_leaf`, `self_ms`: whether it has no child, and its time outside any.
    - `seen_ms`, `gap_ms`: an entry's time as the caller's side saw it, and by how much that exceeds its own.
    - `failed`, `failed_first`: whether it failed, and whether it did with no failed child.
    - `outward`: for a client's span with no child, what it called, or "" if it does not say.
    - `called_fairly`: whether its parent counts too.

    A span labelled `incidental` came along in a search for another service. It shapes its neighbours' values, but
    is no fair sample of its own service, and so gets no row.
    """
    tree = spans.select(
        "start",
        "duration_ms",
        pl.col("service").cast(pl.Categorical),
        operation=_operations(spans["operation"]),
        failed=(pl.col("status") == "error").fill_null(False),
        trace=TRACE_KEY,
        key=SPAN_KEY,
        parent=_PARENT_KEY,
    )
    count, rows = tree.height, np.arange(tree.height)
    places = tree.select(parent="key", row=pl.int_range(pl.len()))
    found = tree.select("parent").join(places, on="parent", how="left", maintain_order="left")["row"]
    parent = found.fill_null(pl.Series(rows)).to_numpy()  # a span with no known parent points at itself
    child = np.flatnonzero(parent != rows)
    service, failed = tree["service"].to_physical().to_numpy(), tree["failed"].to_numpy()
    begin, took = _milliseconds(tree["start"]), tree["duration_ms"].to_numpy()

    children = np.bincount(parent[child], minlength=count)
    a_child = rows.copy()
    a_child[parent[child]] = child
    is_entry = (parent == rows) | (service[parent] != service)
    is_call = ~is_entry & (children == 1) & (service[a_child] != service)
    called = is_call[parent] & is_entry
    own = took - _covered(parent[child], begin[child], took[child], count)
    own -= np.where(~is_entry & (children == 0), _awaited(parent, begin, took, is_call), 0)
    own = np.maximum(own, 0)

    entry = pl.Series(is_entry)
    fair = spans["incidental"].ne_missing("true").to_numpy() if "incidental" in spans else np.ones(count, dtype=bool)
    tree = tree.with_columns(
        place=_places(tree["operation"], pl.when(~entry).then(tree["operation"].gather(parent))),
        is_root=pl.col("parent").is_null(),
        is_entry=entry,
        caller=pl.when(pl.Series(is_entry & (parent != rows))).then(tree["service"].gather(parent)),
        is_call=is_call,
        below=tree["service"].gather(a_child),
        is_leaf=children == 0,
        self_ms=own,
        seen_ms=np.where(called, took[parent], took),
        gap_ms=pl.Series(np.where(called, own[parent], np.nan), nan_to_null=True),
        failed_first=failed & (np.bincount(parent[child], failed[child], count) == 0),
        called_fairly=fair[parent],
        outward=pl.when(pl.Series(children == 0)).then(_peers(spans)),
    ).drop("parent")
    return tree if fair.all() else tree.filter(fair)


def call_edges(tree: pl.DataFrame) -> list[tuple[str, str]]:
    return tree.select("caller", "service").drop_nulls().unique().rows()


def _peers(spans: pl.DataFrame) -> pl.Expr:
    if "kind" not in spans:
        return pl.lit(None, pl.String)
    peer = pl.lit(spans["peer"].cast(pl.String).fill_null("") if "peer" in spans else "")
    return pl.when(spans["kind"].cast(pl.String).str.contains("(?i)client$")).then(peer)


def _milliseconds(starts: pl.Series) -> Array:
    microseconds = starts.dt.epoch("us").to_numpy()
    return np.asarray((microseconds - microseconds[:1]) / 1000)


def _operations(operations: pl.Series) -> pl.Series:
    """Ids in names (`GET /items/42`) would leave no two spans to compare."""
    operations = operations.fill_null("(unnamed)")
    names = operations.unique()
    masked = names.str.replace_all(_ID, "<*>")
    return (operations if masked.equals(names) else operations.replace(names, masked)).cast(pl.Categorical)


def _places(operation: pl.Series, above: pl.Expr) -> pl.Series:
    pairs = pl.select(operation=operation, above=above)
    name = pl.concat_str("operation", "above", separator=" in ", ignore_nulls=True).cast(pl.Categorical)
    named = pairs.unique().with_columns(place=name)
    return pairs.join(named, on=pairs.columns, how="left", nulls_equal=True, maintain_order="left")["place"]


def _covered(parent: Array, begin: Array, took: Array, count: int) -> Array:
    """Children may overlap, so the time that they cover is the union of theirs, not the sum."""
    # In order of time, a parent is covered from where its number of running children leaves 0 until it returns.
    steps = np.repeat(np.array([1, -1], dtype=np.int8), len(parent))
    alone = np.bincount(parent, minlength=count)[parent] == 1
    shared = ~np.tile(alone, 2)
    edges = pl.DataFrame(
        {"parent": np.tile(parent, 2)[shared], "time": np.append(begin, begin + took)[shared], "step": steps[shared]}
    )
    owner, time, step = (column.to_numpy() for column in edges.sort("parent", "time"))
    running = np.cumsum(step[:-1], dtype=np.int64) > 0
    return np.bincount(owner[:-1], np.diff(time) * running, count) + np.bincount(parent[alone], took[alone], count)


def _awaited(parent: Array, begin: Array, took: Array, is_call: Array) -> Array:
    """Asynchronous frameworks record a handler and the call that it awaits as siblings, not as parent and child."""
    calls = np.flatnonzero(is_call)
    longest, started = np.zeros(len(parent)), np.full(len(parent), np.nan)
    np.maximum.at(longest, parent[calls], took[calls])
    calls = calls[took[calls] == longest[parent[calls]]]
    started[parent[calls]] = begin[calls]
    delay = started[parent] - begin
    return np.where((delay >= 0) & (delay < took), np.minimum(longest[parent], took - delay), 0)
