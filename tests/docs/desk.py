"""The home and the folder in which every page starts: the files that the manual names, and one of each thing."""

import json
import shutil

import yaml

from housecall import judge_route, route
from housecall.store import open_store
from tests.docs.blocks import ROOT
from tests.docs.shell import housecall, words_of
from tests.estates import GIB, Estate
from tests.explained import busy, chatter
from tests.oncall import OnCall, alert
from tests.rollouts import Rollout
from tests.routing.learned.tables import TOPICS, cases, rows
from tests.worlds import World

RUNBOOK = "# Database\n\n## Replica lag\n\nIf the replica lags, or a pod ends with exit code 137, look at its memory.\n"
STEPS = [{"observation": "nginx is down, and the disk is full", "action": "systemctl restart nginx"}]
RUN = {"id": "restart-17", "task": "restart nginx", "producer": "deploy-bot", "success": True, "steps": STEPS}
PLAN = {"format": 1, "steps": [{"action": "kubernetes.restart", "arguments": {"namespace": "shop", "name": "cart"}}]}

# The last of each kind is what `last` means.
HISTORY = """\
change add web "1.9.0 in place of 1.8.2"
change add price "3.1.0 in place of 3.0.4"
inspect estate
gate release.zip --no-model
diagnose cases/earlier --no-model
confirm last
knowledge add runbooks/
memory add runs.jsonl
tokens create ci --role viewer
diagnose incident/
"""


def furnish(folder, home, stack):
    """In the current folder and home, which these are."""
    (home / "housecall.yaml").write_text(yaml.safe_dump(stack.configuration))
    shutil.copy(home / "housecall.yaml", folder / "staging.yaml")
    _bundles(folder)
    _files(folder)
    for case in cases(26):  # enough to train on
        judge_route(route(case.query).id, "right")
    for line in HISTORY.splitlines():
        ran = housecall(words_of(f"housecall {line}"))
        assert ran.status in (0, 1, 3), f"{line}: {ran.err}"
    with open_store(home) as store:
        on_call = OnCall(store, home)
        on_call.send(alert("HighLatency", "cart"), alert("Errors", "cart", severity="page"), alert("Lag", "mailer"))


def _bundles(folder):
    (folder / "cases").mkdir()
    for seed, name in enumerate(("incident", "cases/earlier")):
        world = busy(World(folder / name, seed))
        world.calm("checkout", "orders", "ledger-db")
        for service in ("checkout", "price"):
            world.series(service, "db_connection_pool_waiting", 1, 30 if service == "price" else None)
        chatter(world)
        world.write()
    shutil.make_archive(folder / "incident", "zip", folder / "incident")
    release = Rollout(folder / "release").healthy()
    release.gauge("cpu_usage_percent", 20, 70)
    shutil.make_archive(folder / "release", "zip", release.write())
    estate = Estate(folder / "estate", days=2)
    estate.add("cache", "node_filesystem_avail_bytes", estate.ramp(40, 3) * GIB, mountpoint="/cache")
    estate.add("cache", "node_filesystem_size_bytes", 100 * GIB, mountpoint="/cache").write()


def _files(folder):
    load = "time,value\n" + "".join(f"{1_700_000_000 + 300 * at},{50 + at % 40}\n" for at in range(600))
    queries = [{"id": name, "query": text.format("x")} for name, text in TOPICS.items()]
    tables = {"runs.jsonl": [RUN], "outcomes.jsonl": rows(cases()), "queries.jsonl": queries}
    texts = {name: "".join(json.dumps(row) + "\n" for row in table) for name, table in tables.items()}
    texts |= {"runbooks/db.md": RUNBOOK, "rollback.yaml": yaml.safe_dump(PLAN), "monday.csv": load, "sale.csv": load}
    (folder / "runbooks").mkdir()
    for name, text in texts.items():
        (folder / name).write_text(text)
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("arena"))
    shutil.copytree(ROOT / "examples/skills", folder / "skills")
    shutil.copytree(ROOT / "examples/devices/actions", folder / "actions")
