"""Relate each span to its parent and children."""

import polars as pl

# Joins on one 64-bit number are several times as fast as on two hex strings.
TRACE_KEY = pl.col("trace_id").hash()
SPAN_KEY = TRACE_KEY ^ pl.col("span_id").hash(1)
_PARENT_KEY = pl.when(pl.col("parent_id").is_not_null()).then(TRACE_KEY ^ pl.col("parent_id").hash(1))
_ID = r"[0-9a-fA-F-]{16,}|\b[0-9]+\b"


def build_tree(spans: pl.DataFrame) -> pl.DataFrame:
    """A row per span, with:

    - `place`: its operation, and its parent's where that tells two of one name apart.
    - `is_entry`, `caller`: whether a request entered the service here, and from whom.
    - `is_call`: whether it is the caller's side of a call to another service.
    - `self_ms`: its time outside any child.
    - `seen_ms`, `gap_ms`: an entry's time as the caller's side saw it, and by how much that exceeds its own.
    - `failed`, `failed_first`: whether it failed, and whether it did with no failed child.
    """
    # Ids in operation names (`GET /items/42`) would leave no two spans to compare.
    names = spans["operation"].fill_null("(unnamed)").unique()
    base = spans.select(
        "service",
        "start",
        "duration_ms",
        operation=pl.col("operation").fill_null("(unnamed)").replace(names, names.str.replace_all(_ID, "<*>")),
        failed=(pl.col("status") == "error").fill_null(False),
        trace=TRACE_KEY,
        key=SPAN_KEY,
        parent=_PARENT_KEY,
    ).lazy()
    parents = base.select(parent="key", above="service", above_operation="operation")
    linked = base.join(parents, on="parent", how="left").collect().lazy()
    is_entry = pl.col("above").ne_missing(pl.col("service"))
    tree = (
        linked.join(_children(linked), on="key", how="left")
        .with_columns(
            is_entry=is_entry,
            caller=pl.when(is_entry).then("above"),
            is_call=(~is_entry & (pl.col("children") == 1) & (pl.col("below") != pl.col("service"))).fill_null(False),
            self_ms=(pl.col("duration_ms") - pl.col("covered_ms").fill_null(0)).clip(0),
            failed_first=pl.col("failed") & ~pl.col("child_failed").fill_null(False),
            place=pl.when(is_entry).then("operation").otherwise(pl.format("{} in {}", "operation", "above_operation")),
        )
        .collect()
        .lazy()
    )
    calls = tree.filter("is_call").select(parent="key", seen_ms="duration_ms", gap_ms="self_ms")
    # Asynchronous frameworks record a handler and the call that it awaits as siblings, not as parent and child.
    longest = pl.col("duration_ms").arg_max()
    siblings = (
        tree.filter("is_call")
        .group_by("parent")
        .agg(call_start=pl.col("start").get(longest), call_ms=pl.col("duration_ms").max())
    )
    delay_ms = (pl.col("call_start") - pl.col("start")).dt.total_microseconds() / 1000
    awaits = pl.col("children").is_null() & ~is_entry & (delay_ms >= 0) & (delay_ms < pl.col("duration_ms"))
    awaited_ms = pl.min_horizontal("call_ms", pl.col("duration_ms") - delay_ms)
    return (
        tree.join(calls, on="parent", how="left")
        .join(siblings, on="parent", how="left")
        .with_columns(
            pl.col("seen_ms").fill_null(pl.col("duration_ms")),
            pl.col("self_ms") - pl.when(awaits).then(awaited_ms).otherwise(0),
        )
        .drop("call_start", "call_ms", "above", "above_operation", "covered_ms", "child_failed")
        .collect()
    )


def _children(linked: pl.LazyFrame) -> pl.LazyFrame:
    """Children may overlap, so the time that they cover is the union of theirs, not the sum."""
    begin = pl.col("start").dt.epoch("us") / 1000
    reached = pl.col("end").cum_max().shift().over("parent")
    return (
        linked.filter(pl.col("above").is_not_null())
        .select("parent", "service", "failed", begin=begin, end=begin + pl.col("duration_ms"))
        .sort("begin")
        .with_columns(covered=(pl.col("end") - pl.max_horizontal("begin", reached)).clip(0))
        .group_by(key="parent")
        .agg(
            children=pl.len(),
            covered_ms=pl.col("covered").sum(),
            below=pl.col("service").first(),
            child_failed=pl.col("failed").any(),
        )
    )


def call_edges(tree: pl.DataFrame) -> list[tuple[str, str]]:
    return tree.select("caller", "service").drop_nulls().unique().rows()
