"""Cells under a header, before any is given a meaning, with an account of the rows that are lost."""

from dataclasses import dataclass, field

import polars as pl

from housecall.core.phrases import counted
from housecall.core.redaction import redact
from housecall.core.report import Outcome, SourceStatus

LINE = "line"


@dataclass
class Sheet:
    header: list[str]
    cells: pl.DataFrame  # columns "0", "1"... so that no name is read as a pattern, and LINE
    unit: str = "line"  # what LINE counts
    decimal_point: bool = True  # False where 1.234 may be a thousand: in a file separated by semicolons
    multiline: bool = False  # whether a line break in a cell is one in the file
    packed: bool = False  # written by Housecall itself
    losses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def drop(self, rows: pl.DataFrame, bad: pl.Series, why: str, shown: pl.Series | None = None) -> pl.DataFrame:
        """Leave out the bad rows, and say how many there were and where the first is."""
        if not bad.any():
            return rows
        lines = rows[LINE].filter(bad)
        first = lines.arg_min() or 0
        value = None if shown is None else shown.filter(bad)[first]
        example = "" if value is None else f": {quoted(str(value))}"
        self.losses.append(f"dropped {counted(len(lines), 'row')} {why} (first at {self.place(lines)}{example})")
        return rows.filter(~bad)

    def place(self, lines: pl.Series) -> str:
        """Where the first of these rows is, as an editor would count."""
        line = int(lines.sort()[0])
        if self.multiline:
            breaks = pl.col(pl.String).str.count_matches("\n", literal=True).sum()
            line += sum(self.cells.filter(pl.col(LINE) < line).select(breaks).row(0))
        return f"{self.unit} {line}"

    def status(self, name: str, rows: int) -> SourceStatus:
        outcome: Outcome = ("partial" if rows else "failed") if self.losses else ("data" if rows else "empty")
        return SourceStatus(name=name, outcome=outcome, rows=rows, detail="; ".join(self.losses + self.notes))


def quoted(text: str) -> str:
    """Short enough for a message. Redacted first, since a cut credential is no longer recognised."""
    return repr(redact(text[:10_000])[:60])
