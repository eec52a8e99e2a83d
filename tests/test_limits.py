"""Each figure in docs/limits.md is the one in the code."""

import re
from datetime import timedelta
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "limits.md"
UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "minutes": 60, "hours": 3600, "days": 86400}

# By row: `module:NAME` or `module:Settings.field`, in the order of its figures. A bare name is in the module before it.
SOURCES = {
    "Files in a bundle, or in a folder of documents": "signals.bundle.files:MAX_FILES",
    "A bundle, unpacked": "signals.bundle.files:MAX_BYTES",
    "Growth of an archive when unpacked": "signals.bundle.files:MAX_RATIO RATIO_FLOOR",
    "One table": "signals.bundle.formats:MAX_COLUMNS MAX_CELLS",
    "An `--alert` that comes through a pipe": "signals.bundle.files:MOST_PIPED",
    "JSON rows that are unlike each other": (
        "signals.bundle.json_shapes:MOST_SPARSE_KEYS MOST_SPARSE_CELLS MOST_LEVELS MAX_JSON_KEYS"
    ),
    "A table's header": "signals.bundle.formats:TITLE_LINES",
    "A table that `kubectl` printed": "signals.kubernetes.notation:MOST_COLUMNS",
    "One log message": "signals.log_lines:MESSAGE_LIMIT",
    "One span": "signals.bundle.tables:MAX_SPAN_MS/1000",
    "Times": "core.times:EARLIEST.year LATEST.year",
    "A bundle that is stored with its run": "api.running:MOST_KEPT_BYTES",
    "`housecall.yaml`, a credential's file, a file of actions": "core.config:MAX_FILE_BYTES",
    "Each file of a Skill": "skills.folder:MAX_FILE_BYTES",
    "A plan": "recovery.plan_files:MOST_BYTES recovery.plans:MOST_STEPS",
    "A kubeconfig": "signals.live.kubernetes.kubeconfig:MOST_BYTES",
    "Any YAML": "core.yaml_size:MOST_LEVELS MOST_ALIASED_NODES",
    "A runbook or other document": "knowledge.reading:MOST_BYTES",
    "One query, with all its requests": "core.deadline:DEFAULT",
    "One request": "net.settings:Limits.timeout",
    "Requests to one source at once": "net.settings:Limits.max_in_flight",
    "One HTTP answer": "net.client:MOST_BYTES",
    "Metric points in one answer": "signals.live.prometheus.settings:PrometheusSettings.max_rows",
    "Metrics outside the conventions": "signals.live.prometheus.others:MOST_READ MOST_SERIES",
    "Log lines in one answer": "signals.live.logs.store:MAX_ROWS",
    "Log files": "signals.live.logs.file_names:MOST_FILES signals.live.logs.file_scan:MOST_CHARACTERS",
    "Spans in one answer": "signals.live.traces.whole:MAX_ROWS",
    "One trace": "signals.live.traces.whole:LARGEST_TRACE",
    "OTLP files": "signals.live.traces.files:MOST_FILES signals.live.traces.file_reading:MOST_READ LARGEST_DOCUMENT",
    "Kubernetes objects of one kind": "signals.live.kubernetes.settings:KubernetesSettings.max_rows",
    "Containers whose logs are read": "signals.live.kubernetes.settings:KubernetesSettings.max_logs",
    "One container's log": "signals.live.kubernetes.logs:FIRST_BYTES FIRST_LOGS OTHER_BYTES",
    "Git history": "signals.live.git:MOST_COMMITS",
    "Recorded changes in a window": "signals.live.reported:MOST_CHANGES",
    "`--since`": "api.diagnosis:LONGEST_SINCE",
    "A Skill's `before` and `after`": "skills.calls:LONGEST_REACH",
    "Snoozing a finding": "api.inspecting:LONGEST_SNOOZE server.routes.runs:MOST_HOURS*3600",
    "A handover's shift": "incidents.handover:LONGEST_SHIFT server.routes.incidents:MOST_HOURS*3600",
    "What a handover draws on": "incidents.handover:MOST_READ MOST_LISTED",
    "A question to `ask`": "core.conversation:QUESTION_LIMIT",
    "A question to `router ask`": "core.routing:QUESTION_LIMIT",
    "A sentence that drafts or refines a Skill": "learning.authoring.wishes:LONGEST_WISH",
    "A correction": "learning.settling:MOST_NOTE MOST_NAME server.routes.shapes:LONGEST_WORDS LONGEST_NAME",
    "A recorded change": "store.changes:DESCRIPTION_LIMIT NAME_LIMIT",
    "A request's body": "server.edge:LARGEST_ALERTS LARGEST_BODY LARGEST_UNVOUCHED",
    "A body's arrival": "server.edge:BODY_SECONDS",
    "A request's head": "server.listening:LARGEST_HEAD HEAD_SECONDS",
    "A form": "server.forms:MOST_FIELDS",
    "Requests in hand, on each worker": "server.edge:MOST_REQUESTS MOST_HELD",
    "Requests with one token, on each worker": (
        "core.serving:ServerSettings.requests_per_second server.app:BURST_SECONDS SENDING_FACTOR"
    ),
    "Wrong tokens from one address": "server.credentials:WRONG_TRIES 1/WRONG_TRIES_PER_SECOND",
    "Alerts that wait to be stored": "server.intake:MOST_WAITING",
    "An alert's labels, and again its annotations": "incidents.webhooks:MOST_PAIRS LONGEST_NAME LONGEST_VALUE",
    "A note on an incident": "incidents.editing:LONGEST_TEXT",
    "Incidents that a new alert is compared with": "store.ledger:MOST_CANDIDATES MOST_FRESH",
    "Diagnoses of incidents": (
        "incidents.settings:IncidentSettings.diagnoses_at_once IncidentSettings.diagnoses_per_hour"
    ),
    "A page of an API listing": "server.routes.shapes:LONGEST_PAGE",
    "Runs in one post to the memory": "server.routes.memory:MOST_RUNS",
    "A text in an MCP result": "server.mcp.tools:LONGEST_TEXT",
    "A Slack message": "incidents.notify.slack_blocks:MOST_BYTES",
    "Changes an hour": "core.policy:Limits.changes_per_hour Limits.changes_per_target_per_hour",
    "Changes an hour to one knob": "core.policy:Limits.changes_per_knob_per_hour",
    "Targets of one fix": "core.policy:Limits.targets_per_fix",
    "Fixes at once": "core.policy:Limits.fixes_at_once",
    "An approval's life": "core.policy:Policy.approval_lasts LONGEST_APPROVAL",
    "An argument": "devices.filling:MOST_NAME MOST_PATH MOST_TEXT",
    "An action's `timeout` and `settle`": "devices.vetting:MOST_SECONDS",
    "A program's output": "devices.local:MOST_OUTPUT",
    "One reading of a device": "devices.device:MOST_READING devices.browser.tab:MOST_TEXT",
    "Rewrites of one step's plan": "recovery.orchestrator:MOST_REPLANS",
    "A database that is away during a fix": "api.fixing.attending:OUTAGE_SECONDS",
    "A database that is away during `stabilize`": "control.live.steering:LONGEST_OUTAGE",
    "Services of a stabiliser": "control.live.settings:MOST_SERVICES",
    "Model calls in one run": "llm.settings:RunCaps.calls RunCaps.tokens RunCaps.dollars RunCaps.time",
    "Model calls in one day": "llm.settings:DayCaps.calls DayCaps.tokens DayCaps.dollars DayCaps.time",
    "A table of outcomes": "routing.learned.tables:MOST_ROWS MOST_MODELS MOST_TASKS MOST_CELLS",
    "A row of JSON Lines for the memory or the router": "memory.reading:LONGEST_LINE",
    "A run in the memory": "memory.rows:MOST_STEPS LONGEST_NAME",
    "A task, observation or action of a run": "memory.rows:MOST_CHARACTERS",
    "A search of the memory": "memory.library:MOST_HITS server.sharing:MOST_HITS memory.rows:LONGEST_QUERY",
    "A search of the documents": "api.knowledge:MOST_HITS server.routes.knowledge:MOST_HITS",
    "A policy, or control skills (`.npz`)": "ml.weights:MOST_BYTES",
    "A recorded load for `control train`": "control.fleet.traces:MOST_BYTES",
}


def stated():
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in PAGE.read_text().splitlines()]
    return {row[0]: row[1] for row in [row for row in rows if row][2:] if row[1]}


def figures(cell):
    found = re.findall(rf"(\d+(?:[,.]\d+)*)(?: ({'|'.join(UNITS)}))?", cell)
    return [float(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in found]


def in_code(written):
    for source in written.split():
        if ":" in source:
            name, source = source.split(":")
            module = import_module(f"housecall.{name}")
        source, _, times = source.partition("*")
        above, _, below = source.partition("/")
        yield int(times or 1) * value(module, above) / value(module, below or "1")


def value(module, path):
    def part(owner, name):
        return owner.model_fields[name].default if hasattr(owner, "model_fields") else getattr(owner, name)

    found = int(path) if path.isdigit() else reduce(part, path.split("."), module)
    return found.total_seconds() if isinstance(found, timedelta) else found


def test_every_row_is_checked():
    assert list(stated()) == list(SOURCES)


@pytest.mark.parametrize("what", SOURCES)
def test_a_row_gives_the_figures_in_the_code(what):
    assert figures(stated()[what]) == list(in_code(SOURCES[what]))
