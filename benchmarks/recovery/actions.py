"""The estate's declared actions, as a user's file would give them."""

import yaml

from benchmarks.recovery.tasks import OPERATIONS, Operation
from benchmarks.recovery.world import SETTLE, TIMEOUT

_THAWED = {"value": "{state.freeze}", "is": "off"}
_NO_FREEZE = _THAWED | {"otherwise": "Changes are frozen", "remedy": {"thaw": {"subject": "all", "value": "now"}}}
_HOLDS_VALUE = [{"value": "{state.stored}", "is": "{value}"}, {"value": "{state.live}", "is": "{value}"}]
_NONE_PENDING = {"value": "{state.begun}", "is": "{state.finished}"}


def declared() -> str:
    actions = {"thaw": _action("thaw", "thaw", None, ["freeze"]) | {"postcondition": [_THAWED], "repeatable": True}}
    for name, operation in OPERATIONS.items():
        actions |= (_setting if operation.shape == "set" else _job)(name, operation)
    return yaml.safe_dump({"format": 1, "actions": actions}, sort_keys=False)


def _setting(name: str, operation: Operation) -> dict:
    shared = {"postcondition": _HOLDS_VALUE, "repeatable": True}
    return {
        name: _action(name, name, operation, ["stored", "live", "freeze"])
        | shared
        | {
            "precondition": [_NO_FREEZE],
            "undo": {f"revert-{name}": {"subject": "{subject}", "value": "{before.live}"}},
            "outputs": {"result": "{before.live}"},
        },
        f"revert-{name}": _action(f"revert-{name}", name, operation, ["stored", "live"]) | shared,
    }


def _job(name: str, operation: Operation) -> dict:
    return {
        name: _action(name, name, operation, ["begun", "finished", "receipt", "freeze"])
        | {
            "precondition": [_NO_FREEZE],
            "postcondition": [{"value": "{state.finished}", "is_not": "{before.finished}"}, _NONE_PENDING],
            "undo": {f"abort-{name}": {"subject": "{subject}", "value": "now"}},
            "outputs": {"result": "{state.receipt}"},
        },
        f"abort-{name}": _action(f"abort-{name}", name, operation, ["begun", "finished"])
        | {"postcondition": [_NONE_PENDING], "repeatable": True},
    }


def _action(name: str, of: str, operation: Operation | None, fields: list[str]) -> dict:
    return {
        "description": name.replace("-", " ").capitalize(),
        "needs": [operation.side] if operation else [],
        "parameters": {"subject": "name", "value": "name"},
        "target": f"{of}/{{subject}}",
        "change": f"{name} {{subject}}: {{value}}",
        "state": {field: _ways(of, field) for field in fields},
        "strategies": {
            "api": [{"http.request": {"path": f"/{name}/{{subject}}", "json": {"value": "{value}"}}}],
            "cli": [{"shell.run": {"argv": ["ctl", "do", name, "{subject}", "{value}"]}}],
            "gui": [
                {"browser.open": {"path": f"/{name}/{{subject}}"}},
                {"browser.fill": {"label": "Value", "text": "{value}"}},
                {"browser.click": {"role": "button", "name": "Apply"}},
            ],
        },
        "timeout": f"{TIMEOUT:g}s",
        "settle": f"{SETTLE:g}s",
    }


def _ways(of: str, field: str) -> list[dict]:
    path = f"/{of}/{{subject}}"
    return [
        {"http.get": {"path": path, "pick": field}},
        {"shell.read": {"argv": ["ctl", "get", of, "{subject}", field]}},
        {"browser.read": {"path": path, "role": "status", "name": field, "pick": "text"}},
    ]
