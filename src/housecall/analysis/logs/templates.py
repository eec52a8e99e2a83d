"""Reduce each log line to the statement that printed it."""

import polars as pl

from housecall.core.tables import engine_for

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
    location = pl.col("message").str.slice(0, HEAD // 2).str.extract(_LOCATION, 0)
    shape = (
        pl.when(pl.col("location").is_null()).then(pl.col("message").str.slice(0, HEAD)).str.replace_all(_VALUE, _MASK)
    )
    shaped = (
        logs.lazy()
        .with_columns(location=location)
        .select(
            pl.col("service").cast(pl.Categorical),
            shape=pl.coalesce("location", shape).cast(pl.Categorical),
            located=pl.col("location").is_not_null(),
        )
        .collect(engine=engine_for(logs.height))
    )
    merged = _merge(shaped.filter(~pl.col("located")).drop("located").unique())
    template = shaped.join(merged, on=["service", "shape"], how="left", maintain_order="left")["template"]
    return logs.with_columns(shaped["service"], template=template.fill_null(shaped["shape"]))


def _merge(shapes: pl.DataFrame) -> pl.DataFrame:
    """Mask the values that have no digit, such as names: going left to right, a word that varies after one prefix."""
    words = pl.col("shape").cast(pl.String).str.extract_all(r"[^ \t]+").list.head(MOST_WORDS)
    table = shapes.with_columns(words=words, template=pl.lit("")).with_columns(length=pl.col("words").list.len())
    for position in range(table.select(pl.max("length")).item() or 0):
        word, following = (pl.col("words").list.get(place, null_on_oob=True) for place in (position, position + 1))
        table = table.with_columns(word=word, following=following)
        # Statements also differ in their first real word, so a word is a value only if what follows it agrees.
        varies = pl.col("word").n_unique().over("service", "template", "following", "length") > MOST_VARIANTS
        kept = pl.when(varies).then(pl.lit(_MASK)).otherwise("word")
        table = table.with_columns(template=pl.concat_str("template", kept, separator=" ", ignore_nulls=True))
    return table.select("service", "shape", pl.col("template").str.strip_chars().cast(pl.Categorical))
