"""Redaction of whole tables, with the same patterns as for single strings."""

from collections.abc import Sequence

import polars as pl

from housecall.core.redaction import MASK, is_secret_name
from housecall.core.secret_patterns import CLUES, HIDDEN, STEPS, STOP

# A column whose first rows repeat this much is a label, and is checked through its distinct values.
SAMPLE_ROWS = 1000
LABEL_SHARE = 0.5


def redact_table(table: pl.DataFrame, known: Sequence[str] = ()) -> pl.DataFrame:
    """Redact every text column. One that is named like a credential is masked whole."""
    return table.with_columns(
        pl.when(pl.col(column.name).is_not_null()).then(pl.lit(MASK)).alias(column.name)
        if is_secret_name(column.name)
        else redact_column(column, known)
        for column in table.iter_columns()
        if column.dtype == pl.String
    )


def redact_column(column: pl.Series, known: Sequence[str] = ()) -> pl.Series:
    """What `redact` gives for each string. Only distinct strings that hold a clue reach the patterns."""
    sample = column.head(SAMPLE_ROWS)
    texts = column.unique() if sample.n_unique() < LABEL_SHARE * len(sample) else column
    before = texts.filter(_holds(texts, [*CLUES, *known])).unique()
    if before.is_empty():
        return column
    after = _run_steps(before, known)
    changed = before != after
    return column.replace(before.filter(changed), after.filter(changed)) if changed.any() else column


def _run_steps(texts: pl.Series, known: Sequence[str]) -> pl.Series:
    for secret in known:
        texts = texts.str.replace_all(secret, MASK, literal=True)
    rows_with = {clues: _holds(texts, clues).arg_true() for clues in {step.clues for step in STEPS}}
    texts = texts.str.replace_many([STOP, MASK], ["", HIDDEN])
    for step in STEPS:
        if len(rows := rows_with[step.clues]):
            texts = texts.scatter(rows, texts.gather(rows).str.replace_all(step.rust_pattern, step.template))
    return texts.str.replace_many([STOP, HIDDEN], ["", MASK])


def _holds(texts: pl.Series, clues: Sequence[str]) -> pl.Series:
    return texts.str.contains_any(list(clues), ascii_case_insensitive=True)


def mask_key_lines(logs: pl.DataFrame) -> pl.DataFrame:
    """Mask a private key that was logged line by line. A log's tail may hold only its end."""
    if not logs["message"].str.contains("PRIVATE KEY", literal=True).any():
        return logs
    message, stream = pl.col("message"), ["service", "instance", "container", "run"]
    edge = message.str.extract("-----(BEGIN|END) [A-Z ]*PRIVATE KEY[A-Z ]*-----[^-]*$")
    body = r"(^|\s)(?:[A-Za-z0-9+/]{40,}={0,2}|[A-Za-z0-9+/]+==?)\s*$|^\s*[A-Za-z0-9+/]+\s*$"
    inside = (edge.forward_fill().over(stream) == "BEGIN") | (edge.backward_fill().over(stream) == "END")
    return logs.with_columns(pl.when(inside).then(message.str.replace(body, "${1}" + MASK)).otherwise(message))
