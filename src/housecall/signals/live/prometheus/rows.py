"""From a server's series to rows of the metrics table, each with a query that finds it again."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from housecall.core.phrases import first_few
from housecall.core.tables import METRICS, TIME
from housecall.signals.labels import is_exporter
from housecall.signals.live.prometheus import views
from housecall.signals.live.prometheus.api import Labels, Remarks, Series
from housecall.signals.live.prometheus.directory import Place
from housecall.signals.live.prometheus.plans import Plan, Reader, further_labels

_CITED = pl.Schema(dict.fromkeys(("service", "metric", "query", "link"), pl.String()))
_NAMESPACE = "namespace"
_SCRAPE_LABELS = ("__name__", "job", "endpoint", "metrics_path", "prometheus", "prometheus_replica")


@dataclass(frozen=True)
class Line:
    """A series, as analysis will know it."""

    service: str
    metric: str
    labels: Labels
    series: Series
    promql: str  # gives the service's series of this metric


def lines_of(plan: Plan, found: Sequence[Series], seconds: int) -> list[Line]:
    reader, recipe = plan.reader, plan.recipe
    placed = [(each, place) for each in found if (place := plan.place(each.labels))]
    places: dict[str, set[Place]] = defaultdict(set)
    for _, place in placed:
        places[place.component].add(place)
    cited = {service: plan.promql(seconds, own) for service, own in places.items()}
    spread = len({(place.component, views.value(each.labels, reader.view.namespace)) for each, place in placed})
    kept = (*recipe.keep, *further_labels(reader.query))

    def labels(own: Labels, place: Place) -> Labels:
        if recipe.whole:
            return all_labels(own, place, reader)
        # Only where a name is used in two namespaces does the namespace say anything.
        namespace = {_NAMESPACE: views.value(own, reader.view.namespace)} if spread > len(places) else {}
        return namespace | {_column(name): own[name] for name in kept if name in own} | reader.logical(own, place)

    return told_apart(
        Line(place.component, recipe.metric, labels(each.labels, place), each, cited[place.component])
        for each, place in placed
    )


def all_labels(labels: Labels, place: Place, reader: Reader) -> Labels:
    """Less those that only say how the series was scraped, or whose it is."""
    spent = {*_SCRAPE_LABELS, *reader.view.namespace, reader.instance(labels, place)}
    spent |= {name for name in ("service", place.label) if labels.get(name) == place.component}
    spent -= set(further_labels(reader.query))
    # What scraping renamed gets its name back, in place of the target's label.
    renamed = {name.removeprefix("exported_"): text for name, text in labels.items() if name.startswith("exported_")}
    own = {
        _column(name): text
        for name, text in {**labels, **renamed}.items()
        if name not in spent
        and not (name in renamed and f"exported_{name}" in spent)
        and not name.startswith("exported_")
        and not (name in ("service", "pod", "container") and is_exporter(text))
    }
    if "instance" in own and reader.instance(labels, place):  # the pod's name says more than its address
        del own["instance"]
    namespace = views.value(labels, reader.view.namespace)
    return own | ({_NAMESPACE: namespace} if namespace else {}) | reader.logical(labels, place)


def told_apart(lines: Iterable[Line]) -> list[Line]:
    """Two series that would get the same labels keep those in which they differ, or their values would be mixed."""
    alike: dict[tuple[object, ...], list[Line]] = defaultdict(list)
    for line in lines:
        alike[line.service, *sorted(line.labels.items())].append(line)
    found = []
    for same in alike.values():
        names = {name for line in same for name in line.series.labels} if len(same) > 1 else set()
        differing = sorted(name for name in names if len({line.series.labels.get(name) for line in same}) > 1)
        for line in same:
            more = {_column(name, line.labels): line.series.labels.get(name, "") for name in differing}
            found.append(replace(line, labels={**line.labels, **more}) if more else line)
    return found


def within(lines: Sequence[Line], max_rows: int, leads: Collection[str | None], remarks: Remarks) -> list[Line]:
    """Whole series are left out, the leads' last. One that was cut short would look as if it had stopped."""
    if sum(len(line.series.times) for line in lines) <= max_rows:
        return list(lines)
    ranked = sorted(lines, key=lambda line: (line.service not in leads, line.service))
    count = int(np.searchsorted(np.cumsum([len(line.series.times) for line in ranked]), max_rows, side="right"))
    services = first_few(line.service for line in ranked[count:])
    remarks.losses.append(f"to stay within `max_rows` ({max_rows:,}), series of {services} were left out")
    return ranked[:count]


def table_of(lines: Sequence[Line]) -> pl.DataFrame:
    if not lines:
        return METRICS.to_frame()
    names = sorted({name for line in lines for name, text in line.labels.items() if text})
    columns = {"service": [line.service for line in lines], "metric": [line.metric for line in lines]}
    labels = {name: [line.labels.get(name) or None for line in lines] for name in names}
    keys = pl.DataFrame(columns | labels, schema=dict.fromkeys([*columns, *names], pl.String()))
    rows = keys[np.repeat(np.arange(len(lines)), [len(line.series.times) for line in lines])]
    milliseconds = np.rint(np.concatenate([line.series.times for line in lines]) * 1000).astype(np.int64)
    values = np.concatenate([line.series.values for line in lines])
    return rows.with_columns(time=pl.Series(milliseconds * 1000).cast(TIME), value=values).select(*METRICS, *names)


def citations_of(lines: Sequence[Line], link: Callable[[str], str]) -> pl.DataFrame:
    """Evidence about a service as a whole, such as that it fell silent, cites its first metric."""
    cited: dict[tuple[str, str | None], str] = {}
    for line in lines:
        cited.setdefault((line.service, line.metric), line.promql)
        cited.setdefault((line.service, None), line.promql)
    return pl.DataFrame([(*key, promql, link(promql)) for key, promql in cited.items()], _CITED, orient="row")


def _column(label: str, taken: Collection[str] = ()) -> str:
    return f"{label.strip('_')}_label" if label in METRICS or label in taken or label == "__name__" else label
