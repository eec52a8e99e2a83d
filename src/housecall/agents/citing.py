"""Give evidence the query that a live source was really asked, and a link to it."""

import re
from typing import TypeVar

import polars as pl

from housecall.core.facts import WEB_ADDRESS, Evidence
from housecall.core.records import Record

# Analysis names what it read as `metric{service="x", ...}`, `rate(metric{...})`, `service="x" ...` or `callee="x"`.
_METRIC = re.compile(r"(?:(?:rate|mean)\()?([^{]+)\{")
_SERVICE = re.compile(r'\b(?:service|callee)="([^"]*)"')

R = TypeVar("R", bound=Record)


class Citer:
    def __init__(self, citations: pl.DataFrame) -> None:
        self._known: dict[tuple[str, str | None, str | None], tuple[str, str]] = {}
        for source, service, metric, query, link in citations.select(
            "source", "service", "metric", "query", "link"
        ).rows():
            self._known.setdefault((source, service, metric), (query, link or ""))

    def cite(self, record: R) -> R:
        """Any record with `evidence`."""
        if not self._known:
            return record
        return record.model_copy(update={"evidence": tuple(map(self.evidence, vars(record)["evidence"]))})

    def evidence(self, evidence: Evidence) -> Evidence:
        service = _SERVICE.search(evidence.query)
        metric = _METRIC.match(evidence.query) if evidence.source == "metrics" else None
        keys = [(evidence.source, name, metric and metric[1]) for name in (service and service[1], None)]
        found = next((self._known[key] for key in keys if key in self._known), None)
        if found is None or evidence.selection:
            return evidence
        query, link = found
        link = link if re.fullmatch(WEB_ADDRESS, link) else ""
        return evidence.model_copy(update={"query": query, "link": link, "selection": evidence.query})
