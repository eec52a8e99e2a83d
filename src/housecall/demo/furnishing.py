"""A home of the demo's own: the shop as its source and its device, and a policy that wants an approval."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from housecall.api import knowledge
from housecall.core.config import FILE_NAME
from housecall.demo.deploying import Deployer
from housecall.demo.layout import SERVICES
from housecall.store.location import VARIABLE as DATABASE_VARIABLE

Config = dict[str, Any]

# Seconds stand for minutes here.
CONFIG: Config = {
    "sources": {"shop": {"type": "demo-shop", "folder": "shop"}},
    "incidents": {
        "settle": "5s",
        "window": "20s",
        "reopen_within": "2s",
        "flaps_within": "30s",
        "diagnoses_per_hour": 600,
        "calls": {name: service.callees for name, service in SERVICES.items() if service.callees},
    },
}
FIXING = {
    "policy": {
        "allow": [{"actions": "shop.deploy", "devices": "shop", "targets": "service/*"}],
        "limits": {"changes_per_hour": 600, "changes_per_target_per_hour": 600},
    },
    "recovery": {
        "offers": [
            {
                "id": "shop-rollback",
                "fact": {"kind": "change.recent", "field": "release", "min_strength": 0.3},
                "action": "shop.deploy",
                "arguments": {"service": "{component}", "version": "{previous}"},
                "expects": {"version": "{version}"},
                "summary": "Roll {component} back to {previous}",
            }
        ],
        "verify": {"within": "60s", "steady": "5s", "every": "2s"},
    },
}


def furnish(home: Path, rest: float, deployer: Deployer, *more: Config) -> None:
    """`rest` is the seconds of normal trade that a diagnosis may take for its baseline."""
    write_home(home, CONFIG, FIXING, {"devices": {"shop": deployer.device}, "lookback": f"{rest + 2:g}s"}, *more)
    with as_file(files("housecall.demo") / "home") as shipped:
        shutil.copytree(shipped / "skills", home / "skills")
        knowledge.add(shipped / "runbooks", home=home)


def write_home(home: Path, *parts: Config) -> None:
    """Within a section, the keys of a later part replace those of an earlier."""
    config: Config = {}
    for part in parts:
        for name, value in part.items():
            config[name] = config.get(name, {}) | value if isinstance(value, dict) else value
    (home / "actions").mkdir(parents=True, exist_ok=True)
    (home / FILE_NAME).write_text(json.dumps(config))
    for actions in (files("housecall.demo") / "home/actions").iterdir():
        text = actions.read_text().replace("[python,", f"[{Path(sys.executable).name},")
        (home / "actions" / actions.name).write_text(text)


@contextmanager
def apart_from_the_users_own() -> Iterator[None]:
    """With a database named in the environment, the shop's incidents would land among the team's."""
    hidden = {name: os.environ.pop(name) for name in [DATABASE_VARIABLE] if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)
