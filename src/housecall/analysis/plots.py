"""The series behind a fact from logs or spans. They are drawn only for the few facts that a report shows."""

import textwrap
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from housecall.analysis.logs.severity import IS_TROUBLE
from housecall.core.facts import Fact
from housecall.core.records import Window
from housecall.core.report import Chart

POINTS = 40
TITLE_LENGTH = 45
_FEWEST_MICROSECONDS = 100_000


@dataclass(frozen=True)
class Plotter:
    lines: pl.DataFrame  # with templates
    tree: pl.DataFrame
    extent: Window
    baseline: Window

    def draw(self, fact: Fact) -> Chart | None:
        here = pl.col("service") == fact.details.get("caller", fact.component)
        operation = here & (pl.col("place") == fact.field)
        match fact.kind:
            case "log.new" | "log.surge" | "log.gone" | "log.named" | "log.relayed":
                # One template can be both routine and an error, as an access log's is.
                trouble = fact.details["severity"] != "info"
                return self._line_rate(fact, here & (trouble == IS_TROUBLE), fact.field)
            case "log.sequence":
                stopped = fact.details["outcome"] in ("stops", "silent")
                return self._line_rate(fact, here, fact.expected if stopped else fact.observed)
            case "trace.self_time":
                return self._spans(fact, f"own time in {fact.field} (ms)", operation, pl.col("self_ms").quantile(0.9))
            case "trace.errors":
                return self._spans(fact, f"share of {fact.field} failing", operation, pl.col("failed_first").mean())
            case "trace.gap":
                edge = pl.format("{} → {}", "caller", "service") == fact.field
                return self._spans(fact, f"gap on {fact.field} (ms)", edge, pl.col("gap_ms").quantile(0.9))
            case "trace.unanswered":
                calls = pl.col("service") == fact.field.removesuffix(f" → {fact.component}")
                lost = (pl.col("failed") & pl.col("is_leaf")).sum() * self._per_minute
                return self._spans(fact, "the caller's unanswered calls, a minute", calls, lost)
            case "trace.calls":
                made = ((pl.col("caller") == fact.component) & (pl.col("service") == fact.field)).sum()
                return self._spans(
                    fact, f"calls to {fact.field}, a minute", pl.col("is_entry"), made * self._per_minute
                )
        return None

    @property
    def _per_minute(self) -> float:
        return 60 / self._step.total_seconds()

    @property
    def _step(self) -> timedelta:
        length = self.extent.end - self.extent.start
        return max(length / POINTS, timedelta(microseconds=_FEWEST_MICROSECONDS))

    def _bin(self, column: str) -> pl.Expr:
        start = self.extent.start
        steps = (pl.col(column) - start).dt.total_microseconds() // (self._step // timedelta(microseconds=1))
        return (start + steps.clip(0, POINTS - 1) * self._step).alias("time")

    def _line_rate(self, fact: Fact, here: pl.Expr, template: str) -> Chart | None:
        # Grouping all lines gives a zero wherever anyone logged, and a gap wherever nobody did.
        rate = (here & (pl.col("template") == template)).sum() * self._per_minute
        name = textwrap.shorten(template, TITLE_LENGTH, placeholder="…")
        return self._chart(fact, f'"{name}" a minute', self.lines.group_by(self._bin("time")).agg(value=rate))

    def _spans(self, fact: Fact, title: str, chosen: pl.Expr, value: pl.Expr) -> Chart | None:
        return self._chart(fact, title, self.tree.filter(chosen).group_by(self._bin("start")).agg(value=value))

    def _chart(self, fact: Fact, title: str, points: pl.DataFrame) -> Chart | None:
        points = points.drop_nulls().sort("time")
        usual = points.filter(pl.col("time") < self.baseline.end).select(pl.col("value").mean()).item()
        return (
            Chart(component=fact.component, title=title, points=tuple(points.rows()), usual=usual)
            if len(points)
            else None
        )
