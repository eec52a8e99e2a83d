"""The query language of OpenSearch and Elasticsearch, as far as logs need it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from housecall.signals.live.logs import trouble
from housecall.signals.live.logs.opensearch_fields import Layout
from housecall.signals.live.logs.store import Span

MILLISECOND = 10**6
MOST_BUCKETS = 10_000

Clause = dict[str, Any]
Values = Mapping[str, Sequence[str]]  # by service field


def scope(layout: Layout, span: Span, namespace: str | None, selector: str) -> list[Clause]:
    """Times are taken to the millisecond throughout, which is all that a `date` keeps."""
    start, end = (-(-nanos // MILLISECOND) for nanos in (span.start, span.end))
    clauses: list[Clause] = [{"range": {layout.time: {"gte": start, "lt": end, "format": "epoch_millis"}}}]
    if namespace and layout.namespaces:
        # What runs outside the cluster, as a database may, is in no namespace.
        inside = [{"term": {name: namespace}} for name in layout.namespaces]
        clauses.append(either([*inside, none_of([_has(layout.namespaces)])]))
    if selector:
        clauses.append({"query_string": {"query": selector}})
    return clauses


def is_line(layout: Layout) -> Clause:
    return all_of([_has(layout.services), _has(layout.fields["message"])])


def of_services(layout: Layout, values: Values) -> Clause:
    return either(all_of([{"terms": {name: values[name]}}, _first_is(layout, name)]) for name in values)


def is_trouble(layout: Layout) -> Clause:
    levels, messages, statuses = (layout.fields[meaning] for meaning in ("level", "message", "status"))
    spellings = dict.fromkeys(form(word) for word in trouble.LEVELS for form in (str.lower, str.upper, str.title))
    unstated = [none_of([_has(levels)])] if levels else []
    if layout.has_words:
        unstated.append(_matches(messages, [*trouble.WORDS, *trouble.PHRASES, *trouble.LEVEL_PHRASES]))
    stated = [_matches(levels, spellings)] if levels else []
    return either([*stated, all_of(unstated), _matches([*messages, *statuses], trouble.SERVER_ERRORS)])


def counts(layout: Layout, inner: Clause | None = None) -> Clause:
    """An aggregation for each service field, named by its place, and `odd` for the documents that are no lines."""
    return {
        str(place): {
            "filter": all_of([is_line(layout), _first_is(layout, name)]),
            "aggs": {"values": {"terms": {"field": name, "size": MOST_BUCKETS}, "aggs": inner or {}}},
        }
        for place, name in enumerate(layout.services)
    } | {"odd": {"filter": none_of([is_line(layout)])}}


def lucene(layout: Layout, values: Values, namespace: str | None, selector: str) -> str:
    """The same lines, as typed into Discover or sent as `q`."""

    def field(name: str) -> str:
        return re.sub(r"[^\w.@]", r"\\\g<0>", name)

    def equals(name: str, value: str) -> str:
        return '{}:"{}"'.format(field(name), re.sub(r'["\\]', r"\\\g<0>", value))

    def one_of(terms: Sequence[str]) -> str:
        return terms[0] if len(terms) == 1 else f"({' OR '.join(terms)})"

    terms = [one_of([equals(name, value) for name in values for value in values[name]])] if values else []
    if namespace and layout.namespaces:
        outside = " AND ".join(f"NOT _exists_:{field(name)}" for name in layout.namespaces)
        terms.append(one_of([*(equals(name, namespace) for name in layout.namespaces), f"(*:* AND {outside})"]))
    return " AND ".join([*terms, *([f"({selector})"] if selector else [])]) or "*"


def all_of(clauses: Iterable[Clause]) -> Clause:
    return {"bool": {"filter": list(clauses)}}


def either(clauses: Iterable[Clause]) -> Clause:
    return {"bool": {"should": list(clauses) or [{"match_none": {}}], "minimum_should_match": 1}}


def none_of(clauses: Iterable[Clause]) -> Clause:
    return {"bool": {"must_not": list(clauses)}}


def _has(names: Iterable[str]) -> Clause:
    return either({"exists": {"field": name}} for name in names)


def _first_is(layout: Layout, name: str) -> Clause:
    return none_of({"exists": {"field": each}} for each in layout.services[: layout.services.index(name)])


def _matches(names: Sequence[str], phrases: Iterable[str]) -> Clause:
    """Lenient, because one index may hold as a number what another holds as text."""
    words = " | ".join(f'"{phrase}"' if " " in phrase else phrase for phrase in phrases)
    return {"simple_query_string": {"query": words, "fields": list(names), "lenient": True}}
