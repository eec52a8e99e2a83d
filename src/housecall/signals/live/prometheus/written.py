"""A Skill's own PromQL."""

from collections.abc import Collection
from dataclasses import replace

from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.signals.labels import POD_LABELS
from housecall.signals.live.prometheus import resources, views
from housecall.signals.live.prometheus.absence import every_name, no_such_metric
from housecall.signals.live.prometheus.api import Api, Remarks, Series, Steps
from housecall.signals.live.prometheus.census import take_census
from housecall.signals.live.prometheus.directory import LISTINGS, Directory, Place
from housecall.signals.live.prometheus.expressions import metric_names
from housecall.signals.live.prometheus.plans import UNNAMED, Reader
from housecall.signals.live.prometheus.rows import Line, all_labels, told_apart
from housecall.signals.live.prometheus.settings import PrometheusSettings
from housecall.signals.live.prometheus.timing import find_timing
from housecall.signals.live.source import Query

MOST_TIMED = 4  # of an expression's metrics, whose scrapes set the step


async def read_written(
    api: Api, names: Collection[str], query: Query, settings: PrometheusSettings, remarks: Remarks
) -> tuple[list[Line], Steps]:
    """Raises SourceError if the answer is empty because a metric does not exist."""
    mentioned = metric_names(query.promql)
    timed = [_one_series_each(name, names) for name in mentioned if name in names][:MOST_TIMED]
    listings = [name for name in LISTINGS if name in names]
    census = await take_census(api, timed, (), query.window, None, remarks)
    timing = await find_timing(api, census, [name for name in timed if name in census.groups], query.window, remarks)
    if "absent" in query.promql:  # then the time without samples is the point
        timing = replace(timing, start=query.window.start.timestamp(), end=query.window.end.timestamp())
    steps = timing.steps(timing.usual_step)
    found = await api.series(query.promql, steps, remarks, settings.max_rows // steps.points + 1)

    if unknown := [name for name in mentioned if name not in names]:
        ever = await every_name(api, query)
        if wrong := [name for name in unknown if ever and name not in ever]:
            if not found:
                raise SourceError(no_such_metric(wrong, ever))
            # `or vector(0)` turns a misspelt name into "no errors".
            remarks.losses.append(no_such_metric(wrong, ever))
            if len(wrong) == len(mentioned) and "absent" not in query.promql:
                raise SourceError(no_such_metric(wrong, ever))
    labels = (*views.OBJECT.labels, *views.NODE.labels, *resources.LABELS)
    listed = await take_census(api, listings if found else (), labels, query.window, None, remarks)
    kinds = {views.view_of(name) for name in mentioned}
    view = kinds.pop() if len(kinds) == 1 else views.APPLICATION
    return _lines(found, view, Directory(listed, settings), query, settings), steps


def _one_series_each(name: str, names: Collection[str]) -> str:
    count = f"{name.removesuffix('_bucket')}_count"
    return count if name.endswith("_bucket") and count in names else name


def _lines(
    found: list[Series], view: views.View, directory: Directory, query: Query, settings: PrometheusSettings
) -> list[Line]:
    # The expression may have made labels of its own, and an address or a namespace names less than its owner does.
    weak = {*views.NAMESPACES, *(() if view is views.NODE else ["instance"])}
    naming = [label for label in (*view.service, *views.APPLICATION.service) if label not in weak]
    naming = naming if view is not views.NODE else [label for label in naming if label not in (*POD_LABELS, "job")]
    reader = Reader(replace(view, service=tuple(naming), callee=("callee",)).under(settings), query, directory)
    owner = Place(query.owner or query.service or UNNAMED, "", "")
    placed = [(each, directory.place(each.labels, reader.view) or owner) for each in found]
    return told_apart(
        Line(place.component, query.name, all_labels(each.labels, place, reader), each, query.promql)
        for each, place in placed
        if fits(place.component, query.services)
    )
