"""Reduce each log line to the statement that printed it."""

import polars as pl

IS_ERROR = pl.col("level").is_in(["error", "fatal"]).fill_null(False)
IS_TROUBLE = pl.col("level").is_in(["warn", "error", "fatal"]).fill_null(False)

HEAD = 160  # characters; what tells statements apart comes early, and payloads come late
MOST_WORDS = 14
MOST_VARIANTS = 8  # a position that takes more words than this holds a value
_MASK = "<*>"
# `Class#123` or `file.py:123`. Host names with ports look alike, so only source files' endings count.
_LOCATION = r"[A-Za-z_][A-Za-z0-9_$]*(?:#|\.(?:go|java|py|js|ts|rb|rs|cs|cpp|c|kt|scala|php|exs?):)[0-9]+"
# Any word with a digit in it. ASCII classes keep the regex engine on its fast path.
_VALUE = r"[A-Za-z0-9_.+-]*[0-9][A-Za-z0-9_.:+-]*"


def with_templates(logs: pl.DataFrame) -> pl.DataFrame:
    """Add `template`: a line's code location if it starts with one, or else its words with the values masked."""
    head = pl.col("message").str.slice(0, HEAD)
    location = head.str.slice(0, HEAD // 2).str.extract(_LOCATION, 0)
    located = logs.lazy().with_columns(location=location)
    shape = pl.when(pl.col("location").is_null()).then(head).str.replace_all(_VALUE, _MASK)
    shaped = located.with_columns(shape=shape).collect()
    merged = _merge(shaped.select("service", "shape").drop_nulls().unique())
    return (
        shaped.lazy()
        .join(merged.lazy(), on=["service", "shape"], how="left", maintain_order="left")
        .with_columns(template=pl.coalesce("location", "template", pl.lit("")))
        .drop("location", "shape")
        .collect()
    )


def _merge(shapes: pl.DataFrame) -> pl.DataFrame:
    """Mask the values that have no digit, such as names: going left to right, a word that varies after one prefix."""
    words = pl.col("shape").str.extract_all(r"[^ \t]+").list.head(MOST_WORDS)
    table = shapes.with_columns(words=words, template=pl.lit(""))
    longest = table.select(pl.col("words").list.len().max()).item() or 0
    steps = table.lazy()
    for position in range(longest):
        word = pl.col("words").list.get(position, null_on_oob=True)
        # Statements also differ in their first real word, so a word is a value only if what follows it agrees.
        following = pl.col("words").list.get(position + 1, null_on_oob=True)
        varies = word.n_unique().over("service", "template", following, pl.col("words").list.len()) > MOST_VARIANTS
        kept = pl.when(varies & word.is_not_null()).then(pl.lit(_MASK)).otherwise(word)
        steps = steps.with_columns(template=pl.concat_str("template", kept, separator=" ", ignore_nulls=True))
    return steps.select("service", "shape", pl.col("template").str.strip_chars()).collect()
