"""Redaction of whole tables, with the same patterns as for single strings."""

from collections.abc import Sequence

import polars as pl

from housecall.core.redaction import MASK, all_known, holds_clue, is_secret_name
from housecall.core.secret_patterns import CLUES, HIDDEN, STEPS, STOP, for_rust

# A column whose first rows repeat this much is a label, and is checked through its distinct values.
SAMPLE_ROWS = 1000
LABEL_SHARE = 0.5
FEW_BYTES = 8_000

KEY_LINES = 110  # an 8,192-bit RSA key takes about a hundred
SOUGHT_CHARACTERS = 32  # of a known secret, to find rows: the search for a whole keystore takes minutes to build

_ANY_CLUE = "(?i-u)" + "|".join(map(pl.escape_regex, CLUES))


def redact_table(table: pl.DataFrame, known: Sequence[str] = ()) -> pl.DataFrame:
    """Redact every text column. One that is named like a credential is masked whole."""
    if table.is_empty():
        return table
    changed: list[pl.Expr | pl.Series] = []
    for column in table.iter_columns():
        if column.dtype != pl.String or column.null_count() == len(column):
            continue
        if is_secret_name(column.name):
            changed.append(pl.when(pl.col(column.name).is_not_null()).then(pl.lit(MASK)).alias(column.name))
        elif (redacted := redact_column(column, known)) is not column:
            changed.append(redacted)
    return table.with_columns(changed) if changed else table


def redact_column(column: pl.Series, known: Sequence[str] = ()) -> pl.Series:
    """What `redact` gives for each string. Only distinct strings that hold a clue reach the patterns."""
    known, sample = list(all_known(known)), column.head(SAMPLE_ROWS)
    texts = column.unique() if sample.n_unique() < LABEL_SHARE * len(sample) else column
    if _are_few_and_clean(texts, known):
        return column
    before = texts.filter(_suspect(texts, known)).unique()
    if before.is_empty():
        return column
    after = _run_steps(before, known)
    changed = before != after
    return column.replace(before.filter(changed), after.filter(changed)) if changed.any() else column


def _are_few_and_clean(texts: pl.Series, known: Sequence[str]) -> bool:
    """As most labels' values are. Python has read those before Polars has compiled the search."""
    if len(texts) > SAMPLE_ROWS or texts.estimated_size() > FEW_BYTES:
        return False
    joined = "\n".join(filter(None, texts.to_list()))
    return not holds_clue(joined) and not any(secret in joined for secret in known)


def _suspect(texts: pl.Series, known: Sequence[str]) -> pl.Series:
    """Polars keeps a compiled pattern between calls, and builds the search for a list of words anew each time."""
    has_clue = texts.str.contains(_ANY_CLUE)
    starts = [secret[:SOUGHT_CHARACTERS] for secret in known]
    return has_clue | texts.str.contains_any(starts) if known else has_clue


def _run_steps(texts: pl.Series, known: Sequence[str]) -> pl.Series:
    for secret in known:
        if len(held := texts.str.contains(secret[:SOUGHT_CHARACTERS], literal=True).arg_true()):
            texts = texts.clone().scatter(held, [text.replace(secret, MASK) for text in texts.gather(held)])
    rows_for = _rows_for_steps(texts)
    texts = texts.str.replace_many([STOP, MASK], ["", HIDDEN])
    for step in STEPS:
        if (rows := rows_for.get((step.clues, step.gate))) is not None:
            texts = texts.scatter(rows, texts.gather(rows).str.replace_all(for_rust(step.pattern), step.template))
    return texts.str.replace_many([STOP, HIDDEN], ["", MASK])


def _rows_for_steps(texts: pl.Series) -> dict[tuple[tuple[str, ...], str], pl.Series]:
    """For each set of clues and its gate, the rows that pass. One scan finds every clue."""
    found = pl.first().str.extract_many(list(CLUES), ascii_case_insensitive=True, overlapping=True)
    pairs = texts.to_frame().select(clue=found).with_row_index("row").explode("clue")
    by_clue = pairs.group_by(pl.col("clue").str.to_lowercase()).agg(pl.col("row").unique())
    rows_with = dict(zip(by_clue["clue"], by_clue["row"], strict=True))
    passed = {}
    for clues in {step.clues for step in STEPS}:
        if parts := [rows_with[clue] for clue in clues if clue in rows_with]:
            rows = pl.concat(parts).unique().sort()
            candidates = texts.gather(rows)
            for gate in {step.gate for step in STEPS if step.clues == clues}:
                if len(opened := rows.filter(candidates.str.contains(for_rust(gate))) if gate else rows):
                    passed[clues, gate] = opened
    return passed


def mask_key_lines(logs: pl.DataFrame) -> pl.DataFrame:
    """Mask a private key that was logged line by line. A log's tail may hold only its end."""
    if not logs["message"].str.contains("PRIVATE KEY", literal=True).any():
        return logs
    message, stream = pl.col("message"), ["service", "instance", "container", "run"]
    edge = message.str.extract("-----(BEGIN|END) [A-Z ]*PRIVATE KEY")
    edge = pl.when(message.str.contains("(?s)-----BEGIN .*-----END ")).then(pl.lit("whole")).otherwise(edge)
    body = r"(^|\s)(?:[A-Za-z0-9+/]{40,}={0,2}|[A-Za-z0-9+/]+==?)\s*$|^\s*[A-Za-z0-9+/]+\s*$"
    after_begin = edge.forward_fill(KEY_LINES).over(stream) == "BEGIN"
    before_end = edge.backward_fill(KEY_LINES).over(stream) == "END"
    inside = after_begin | before_end
    return logs.with_columns(pl.when(inside).then(message.str.replace(body, "${1}" + MASK)).otherwise(message))
