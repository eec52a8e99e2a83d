"""Which part of a bundle each file is."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path

from housecall.core.report import SourceStatus
from housecall.signals.bundle.files import Files

TABLES = ("metrics", "logs", "spans", "changes", "topology")
PACKED_TABLES = (*TABLES, "citations")  # only Housecall itself writes citations
DOCUMENTS = ("bundle.json", "alert.json", "release.json", "commands.json", "cluster.json")

_TABLE = re.compile(rf"({'|'.join(PACKED_TABLES)})\.(parquet|csv|tsv|jsonl|ndjson)", re.IGNORECASE)
_RAW_LOG = re.compile(r"logs/.+\.log", re.IGNORECASE)
_MANIFEST = re.compile(r"manifests/.+\.(yaml|yml|json)", re.IGNORECASE)

_TABLE_ENDINGS = "csv, .jsonl or .parquet"
_RIGHT_NAMES = (
    {table: f"{table}.{_TABLE_ENDINGS}" for table in TABLES}
    | {name.removesuffix(".json"): name for name in DOCUMENTS}
    | {"traces": f"spans.{_TABLE_ENDINGS}", "manifests": "manifests/<name>.yaml"}
)
MAX_NAMED = 10  # more unread files than this are counted, not listed


@dataclass
class Layout:
    tables: dict[str, dict[str, Path]] = field(default_factory=dict)  # table to its files by name
    documents: dict[str, Path] = field(default_factory=dict)
    raw_logs: dict[str, Path] = field(default_factory=dict)
    manifests: dict[str, Path] = field(default_factory=dict)
    unread: list[SourceStatus] = field(default_factory=list)


def lay_out(files: Files) -> Layout:
    layout = Layout()
    top = _top_folder(list(files.paths))
    unread = [
        SourceStatus(name=name, outcome="failed", detail=f"not read: {why}") for name, why in files.refused.items()
    ]
    for full_name, path in sorted(files.paths.items()):
        name = full_name.removeprefix(top)
        if table := _TABLE.fullmatch(name):
            layout.tables.setdefault(table[1].lower(), {})[name] = path
        elif name.lower() in DOCUMENTS:
            layout.documents[name.lower()] = path
        elif _RAW_LOG.fullmatch(name):
            layout.raw_logs[name] = path
        elif _MANIFEST.fullmatch(name):
            layout.manifests[name] = path
        else:
            unread.append(_unknown(name))
    unread.sort(key=lambda status: status.outcome != "failed")
    layout.unread = unread[:MAX_NAMED]
    if rest := unread[MAX_NAMED:]:
        layout.unread.append(SourceStatus(name=f"{len(rest)} more files", outcome=rest[0].outcome, detail="not read"))
    return layout


def _is_part(name: str) -> bool:
    return name.lower() in DOCUMENTS or any(form.fullmatch(name) for form in (_TABLE, _RAW_LOG, _MANIFEST))


def _top_folder(names: list[str]) -> str:
    """The one folder, at any depth, that holds the bundle. With several, there is no telling which was meant."""
    folders = [name.split("/") for name in names]
    for depth in range(max(map(len, folders), default=0)):
        tops = {"/".join([*parts[:depth], ""]) for parts in folders if _is_part("/".join(parts[depth:]))}
        if tops == {""} and all(name.lower().startswith("logs/") for name in names):
            # A bundle that is itself called "logs".
            return names[0][:5] if any(_is_part(name[5:]) for name in names) else ""
        if tops:
            return tops.pop() if len(tops) == 1 else ""
    return ""


def _unknown(name: str) -> SourceStatus:
    """A file that was probably meant to be read is a failure. Any other is only mentioned."""
    lowered = name.lower()
    words = re.findall("[a-z]+", lowered)
    if "/" in name and _is_part(name.split("/", 1)[1]):
        advice = "it is in a subfolder; name that folder to read it as a bundle"
    elif lowered.startswith("logs/") or lowered.endswith(".log"):
        advice = "a raw log is named logs/<service>.log"
    elif close := [match for word in words[:4] for match in difflib.get_close_matches(word, _RIGHT_NAMES, 1, 0.8)]:
        advice = f"if it belongs to the bundle, save it as {_RIGHT_NAMES[close[0]]}"
    elif lowered.endswith((".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")):
        advice = f"a table is named {', '.join(TABLES)}, and ends in .{_TABLE_ENDINGS}"
    else:
        return SourceStatus(name=name, outcome="empty", detail="not read: not part of the bundle format")
    return SourceStatus(name=name, outcome="failed", detail=f"not read: {advice}")
