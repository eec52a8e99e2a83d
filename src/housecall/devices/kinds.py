"""The kinds of connection. Each is imported only when a device or an action names it."""

from difflib import get_close_matches
from functools import cache
from importlib import import_module

from housecall.core.actions import Call
from housecall.core.errors import ActionError
from housecall.devices.connection import Connection, Operation

CONNECTIONS = {
    "shell": "housecall.devices.shell:Shell",
    "http": "housecall.devices.http:Api",
    "mcp": "housecall.devices.mcp:Tools",
    "kubernetes": "housecall.devices.kubernetes:Kubernetes",
    "kubectl": "housecall.devices.kubernetes:Kubectl",
    "browser": "housecall.devices.browser:Browser",
    "adb": "housecall.devices.android:Adb",
}


@cache
def connection_class(key: str) -> type[Connection]:
    if key not in CONNECTIONS:
        raise ActionError(f"there is no connection {key!r}{nearest(key, list(CONNECTIONS))}")
    module, _, name = CONNECTIONS[key].partition(":")
    try:
        found: type[Connection] = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise ActionError(f"the connection {key} cannot be loaded ({error})") from None
    return found


def operation(name: str) -> Operation:
    key, _, verb = name.partition(".")
    operations = connection_class(key).operations
    if verb not in operations:
        raise ActionError(f"there is no operation {name!r}{nearest(name, [f'{key}.{each}' for each in operations])}")
    return operations[verb]


def changes(call: Call) -> bool:
    return operation(call.operation).changes


def uses_screen(call: Call) -> bool:
    return operation(call.operation).screen


def is_vouched(call: Call) -> bool:
    return operation(call.operation).vouched


def nearest(name: str, known: list[str]) -> str:
    """The end of a sentence that says a name is unknown."""
    if close := get_close_matches(name, known, 1, cutoff=0.75):
        return f"; did you mean {close[0]}?"
    return f"; choose from {', '.join(known[:20])}" if known else ""
