"""A small shop whose checkout has a connection pool, and a Skill written for it by hand."""

from typer.testing import CliRunner

from housecall.cli import app
from tests.worlds import END, ONSET, World

DOCUMENT = "---\nname: pool\ndescription: Ours.\n---\n\n# Pool\n\nRaise `POOL_SIZE`.\n"
SPEC = """\
# Written after the outage in March.
format: 1
match:
  services: [web, checkout]
calls:
  - capability: metrics.series
    parameters: {services: checkout, metrics: db_pool_waiting}
    required: true
checks:
  - id: exhausted
    when: {kind: metric.saturation, component: checkout, field: db_pool_waiting}
    weight: 0.95  # it has never been wrong
    summary: "{component} has run out of connections."
"""


def shop(folder, fault="pool", *, checkout="checkout", waiting="db_pool_waiting", line=None, seed=0):
    world = World(folder, seed)
    for service in filter(None, ("web", checkout, "search", "mail")):
        hurt = service == "web" or service == {"pool": checkout, "cpu": "search"}.get(fault)
        world.calm(service)
        world.series(service, "latency_p95_seconds", 0.05, 0.4 if hurt else None)
        world.series(service, "cpu_cores", 0.2, 0.9 if (fault, service) == ("cpu", "search") else None)
        world.calls("web", service)
        for second in range(0, END, 20):
            world.line(service, second, "served a request")
    if checkout and waiting:
        world.series(checkout, waiting, 1, 40 if fault == "pool" else None)
    for second in range(ONSET, END, 5) if line else ():
        world.line(checkout, second, line, "ERROR")
    world.alert()
    return world


def write_skill(home, spec=SPEC, document=DOCUMENT, name="pool"):
    folder = home / "skills" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(document.replace("name: pool", f"name: {name}"))
    (folder / "skill.yaml").write_text(spec)
    return folder


def skills(*arguments):
    return CliRunner().invoke(app, ["skills", *map(str, arguments)])
