"""From a folder or archive to a redacted bundle in memory."""

import csv
import json
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import polars as pl

from housecall.core.bundle import Bundle
from housecall.core.errors import BundleError
from housecall.core.files import lacks_room
from housecall.core.phrases import counted
from housecall.core.redaction import distinctive, redact, redact_record
from housecall.core.report import Outcome, SourceStatus
from housecall.core.tables import LOGS, Signals
from housecall.signals.alerts import read_alert
from housecall.signals.bundle import documents, tables
from housecall.signals.bundle.files import open_files, read_text
from housecall.signals.bundle.formats import read_sheet
from housecall.signals.bundle.layout import TABLES, Layout, lay_out
from housecall.signals.bundle.metrics import metrics_table
from housecall.signals.bundle.sheets import Sheet
from housecall.signals.bundle.slices import is_sliced, read_in_slices
from housecall.signals.kubernetes import ClusterReading, read_cluster
from housecall.signals.log_lines import MESSAGE_LIMIT, cut_long, read_lines
from housecall.signals.redaction import mask_key_lines, redact_table
from housecall.signals.timestamps import strays

# A table takes about twice its size while it is read, so large ones take turns. Polars spreads each over the cores.
PARALLEL_BYTES = 16 * 1024**2

T = TypeVar("T")


def read_bundle(path: Path, *, compact: bool = False) -> Bundle:
    """Read every file that can be read. `sources` accounts for the rest. Raises BundleError if nothing is left.

    With `compact`, a large metrics table takes a quarter of the memory, and its text columns are categorical.
    """
    try:
        with open_files(path) as files:
            return _Reader(lay_out(files), compact).read(path.resolve().name)
    except (BundleError, OSError) as error:
        cramped = "there is no room to unpack it. Free some space in the temporary folder, or set TMPDIR to another."
        raise BundleError(redact(f"{path}: {cramped if lacks_room(error) else error}")) from None


class _Reader:
    def __init__(self, layout: Layout, compact: bool) -> None:
        self.layout = layout
        self.compact = compact
        self.statuses = list(layout.unread)
        self.known: tuple[str, ...] = ()

    def read(self, name: str) -> Bundle:
        index = self._document("bundle.json", documents.read_index) or documents.Index()
        alert = index.alert or self._document("alert.json", read_alert)
        release = self._document("release.json", documents.read_release)
        reading = self._cluster()
        topology = self._table("topology", tables.topology_table)
        services = {*topology["caller"], *topology["callee"], *(_log_origin(log)[0] for log in self.layout.raw_logs)}
        services |= {event.service for event in (alert, release) if event and event.service}
        # A password that is part of a component's name cannot be hidden without renaming the component.
        self.known = distinctive(secret for secret in reading.secrets if not any(secret in name for name in services))

        cluster = reading.cluster and redact_record(reading.cluster)
        signals, now = self._signals(services, cluster.observed_at if cluster else None)
        citations = self._redacted_table("citations", tables.citations_table)
        signals = replace(signals, topology=redact_table(topology, self.known), citations=citations, cluster=cluster)
        sources = tuple(redact_record(source, self.known) for source in self._sources(index))
        if not any(source.capability for source in sources):  # that live sources had nothing is worth replaying
            _require_something(signals, sources)
        return Bundle(
            name=redact(name.encode(errors="replace").decode(), self.known),
            signals=signals,
            now=index.captured_at or now,
            alert=alert and redact_record(alert, self.known),
            release=release and redact_record(release, self.known),
            focus=redact_record(index.focus, self.known),
            sources=sources,
        )

    def _signals(self, services: Collection[str], observed_at: datetime | None) -> tuple[Signals, datetime | None]:
        size = sum(path.stat().st_size for files in self.layout.tables.values() for path in files.values())

        def measured() -> tuple[pl.DataFrame, pl.DataFrame]:
            return self._redacted_table("spans", tables.spans_table), self._metrics(services)

        with ThreadPoolExecutor(1) as pool:
            # Polars compiles its patterns anew on each thread, which only the wait for logs is worth.
            beside_logs = size < PARALLEL_BYTES and (self.layout.raw_logs or self.layout.tables.get("logs"))
            others = pool.submit(measured) if beside_logs else measured()
            lines, table_end, raw_end = self._logs()
        spans, metrics = others.result() if isinstance(others, Future) else others
        changes = self._redacted_table("changes", tables.changes_table)
        signals = Signals(metrics=metrics, logs=lines, spans=spans, changes=changes)
        # Raw logs often carry local time with no offset, and changes may be planned ones, so those count last.
        ends = (_latest(signals.metrics["time"]), _latest(signals.spans["start"]), table_end)
        now = max(filter(None, ends), default=None) or max(filter(None, (raw_end, observed_at)), default=None)
        return signals, now or _latest(changes["time"])

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        """One file's failure is recorded, and the others are still read."""
        try:
            yield
        except (BundleError, OSError, csv.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            if isinstance(error, documents.NewerFormatError) and name == "bundle.json":
                raise
            why = error.strerror if isinstance(error, OSError) and error.strerror else str(error).split("\n")[0]
            self.statuses.append(SourceStatus(name=name, outcome="failed", detail=redact(why, self.known)[:500]))

    def _document(self, name: str, read: Callable[[object], T]) -> T | None:
        if path := self.layout.documents.get(name):
            with self._reporting(name):
                return read(documents.load_json(path, exact_numbers=name == "release.json"))
        return None

    def _texts(self, paths: dict[str, Path]) -> dict[str, str]:
        texts = {}
        for name, path in paths.items():
            with self._reporting(name):
                texts[name] = read_text(path)
        return texts

    def _table(self, table: str, build: Callable[[Sheet], pl.DataFrame]) -> pl.DataFrame:
        empty: pl.DataFrame = getattr(Signals(), table)
        # Best format first. A second file is most often a copy, which would count everything twice.
        files = sorted(self.layout.tables.get(table, {}).items(), key=lambda file: not file[0].endswith("parquet"))
        for place, (name, path) in enumerate(files):
            with self._reporting(name):
                sheet = read_sheet(table, name, path)
                rows = build(sheet) if sheet.cells.height else empty
                self.statuses.append(sheet.status(name, rows.height))
                if rows.height:
                    detail = f"not read: a bundle has one {table} table, and {name} was used"
                    self.statuses += [
                        SourceStatus(name=other, outcome="failed", detail=detail) for other, _ in files[place + 1 :]
                    ]
                    return rows
        return empty

    def _redacted_table(self, table: str, build: Callable[[Sheet], pl.DataFrame]) -> pl.DataFrame:
        return redact_table(self._table(table, build), self.known)

    def _metrics(self, services: Collection[str]) -> pl.DataFrame:
        files = self.layout.tables.get("metrics", {})
        if self.compact and len(files) == 1:
            ((name, path),) = files.items()
            with suppress(BundleError, OSError, pl.exceptions.PolarsError):  # reading it whole will say why
                if is_sliced(path, name):
                    build = partial(metrics_table, services=services, drop_strays=False)
                    account, rows = read_in_slices(path, lambda sheet: redact_table(build(sheet), self.known))
                    self.statuses.append(account.status(name, rows.height))
                    return rows
        return self._redacted_table("metrics", partial(metrics_table, services=services))

    def _logs(self) -> tuple[pl.DataFrame, datetime | None, datetime | None]:
        """All log lines, then the latest time in the table and in the raw files."""
        table, raw = self._table("logs", tables.logs_table), self._raw_logs()
        logs = pl.concat([table, raw], how="diagonal") if raw.height else table
        if logs.is_empty():
            return logs, None, None
        logs = redact_table(mask_key_lines(logs), self.known)
        messages, cut = cut_long(logs["message"])
        if cut:
            # Every line is still there, with both its ends, so this is a note and does not make the logs partial.
            place, status = next(each for each in enumerate(self.statuses) if _holds_logs(each[1], self.layout))
            note = f"{counted(cut, 'long line')} cut to {MESSAGE_LIMIT:,} characters"
            self.statuses[place] = status.model_copy(update={"detail": "; ".join(filter(None, [status.detail, note]))})
        return logs.with_columns(messages), _latest(table["time"]), _latest(raw["time"])

    def _raw_logs(self) -> pl.DataFrame:
        texts = self._texts(self.layout.raw_logs)
        if not texts:
            return LOGS.to_frame()
        files = pl.DataFrame(
            [(*_log_origin(name), text.replace("\0", "")) for name, text in texts.items()],
            schema=dict.fromkeys(["service", "container", "run", "message"], pl.String),
            orient="row",
        )
        rows = LOGS.to_frame()
        with self._reporting("logs/"):
            rows = read_lines(files.with_columns(pl.col("message").str.split("\n")).explode("message"))
            outcome: Outcome = "data" if rows.height else "empty"
            detail = counted(len(texts), "file")
            self.statuses.append(SourceStatus(name="logs/", outcome=outcome, rows=rows.height, detail=detail))
        return rows

    def _cluster(self) -> ClusterReading:
        if (stored := self._document("cluster.json", documents.read_stored_cluster)) is not None:
            self.statuses.append(SourceStatus(name="cluster.json", outcome="data", rows=1))
            return ClusterReading(cluster=stored)
        recorded = self._document("commands.json", documents.read_commands)
        # Output that was asked for with `-o json` may have been pasted in as it is.
        commands = {line: out if isinstance(out, str) else json.dumps(out) for line, out in (recorded or {}).items()}
        manifests = self._texts(self.layout.manifests)
        if recorded is not None:
            outcome = "data" if commands else "empty"
            self.statuses.append(SourceStatus(name="commands.json", outcome=outcome, rows=len(commands)))
        if manifests:
            self.statuses.append(SourceStatus(name="manifests/", outcome="data", rows=len(manifests)))
        reading = read_cluster(commands, manifests) if commands or manifests else ClusterReading()
        self.statuses += reading.problems
        return reading

    def _sources(self, index: documents.Index) -> list[SourceStatus]:
        """The recorded outcomes stand for the files that they were saved in, unless reading those went wrong."""
        found = sorted(self.statuses, key=lambda status: status.name)
        if index.sources is None:
            return found
        return index.statuses() + [status for status in found if status.outcome != "data"]


def _holds_logs(status: SourceStatus, layout: Layout) -> bool:
    return status.rows > 0 and status.name in ("logs/", *layout.tables.get("logs", ()))


def _log_origin(name: str) -> tuple[str, str | None, str | None]:
    """Service, container and run, from `logs/<service>[.<container>][.previous].log`."""
    service, *rest = name.rsplit("/", 1)[-1].split(".")[:-1]
    container = ".".join(part for part in rest if part != "previous")
    return service, container if container not in ("", service) else None, "previous" if "previous" in rest else None


def _latest(times: pl.Series) -> datetime | None:
    if not times.count():
        return None
    stray = strays(times)
    latest = (times.filter(~stray) if stray.any() else times).max()
    return latest if isinstance(latest, datetime) else None


def _require_something(signals: Signals, sources: tuple[SourceStatus, ...]) -> None:
    if signals.cluster is not None or any(getattr(signals, name).height for name in TABLES if name != "topology"):
        return
    reasons = [f"{source.name}: {source.detail or 'no rows'}" for source in sources if source.outcome != "data"]
    raise BundleError(
        " ".join(["nothing to analyse.", *(f"{reason}." for reason in reasons[:6])])
        + " A bundle needs metrics, logs, spans or changes (.csv, .jsonl or .parquet), logs/<service>.log,"
        " commands.json or manifests/*.yaml."
    )
