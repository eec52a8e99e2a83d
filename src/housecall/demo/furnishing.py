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
from housecall.store.location import VARIABLE as DATABASE_VARIABLE

# Seconds stand for minutes here.
CONFIG: dict[str, Any] = {
    "sources": {"shop": {"type": "demo-shop", "folder": "shop"}},
    "incidents": {
        "settle": "5s",
        "window": "20s",
        "reopen_within": "2s",
        "flaps_within": "30s",
        "diagnoses_per_hour": 600,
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
                "checks": "changes/bad-change*",
                "fact": {"kind": "change.recent", "field": "release"},
                "action": "shop.deploy",
                "arguments": {"service": "{component}", "version": "{previous}"},
                "expects": {"version": "{version}"},
                "summary": "Roll {component} back to {previous}",
            }
        ],
        "verify": {"within": "60s", "steady": "5s", "every": "2s"},
    },
}


def furnish(home: Path, rest: float, deployer: Deployer | None = None) -> None:
    """`rest` is the seconds of normal trade before anything is broken."""
    fixing = FIXING | {"devices": {"shop": deployer.device}} if deployer else {}
    (home / FILE_NAME).write_text(json.dumps(CONFIG | fixing | {"lookback": f"{rest + 2:g}s"}))
    with as_file(files("housecall.demo") / "home") as shipped:
        shutil.copytree(shipped / "skills", home / "skills")
        knowledge.add(shipped / "runbooks", home=home)
        actions = (shipped / "actions" / "shop.yaml").read_text()
    (home / "actions").mkdir()
    (home / "actions" / "shop.yaml").write_text(actions.replace("[python,", f"[{Path(sys.executable).name},"))


@contextmanager
def apart_from_the_users_own() -> Iterator[None]:
    """With a database named in the environment, the shop's incidents would land among the team's."""
    hidden = {name: os.environ.pop(name) for name in [DATABASE_VARIABLE] if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)
