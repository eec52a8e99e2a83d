import itertools
import json

import pytest

from housecall import diagnose
from housecall.learning import edits
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import load_pool
from tests.analysis.kubernetes.conftest import LISTED, Shop
from tests.worlds import World


@pytest.fixture
def folders(tmp_path):
    return (tmp_path / f"bundle-{number}" for number in itertools.count())


@pytest.fixture
def cluster(folders):
    """Diagnoses the small cluster, once a fault has been put into it."""

    def run(fault, *arguments, **options):
        shop, folder = Shop(), next(folders)
        shop.app("mail", 25)
        fault(shop, *arguments)
        commands = {
            f"kubectl get {kind.lower()} -A -o json": json.dumps(
                {"kind": "List", "items": [one for (its, _), one in shop.objects.items() if its == kind]}
            )
            for kind in LISTED
        }
        (folder / "logs").mkdir(parents=True)
        (folder / "commands.json").write_text(json.dumps(commands))
        for line in shop.lines:
            (folder / "logs" / f"{line['service']}.log").write_text(line["message"] + "\n")
        return diagnose(folder, **options)

    return run


@pytest.fixture
def lagging(folders):
    """A metric that no check knows rises on one service, while another's CPU draws the blame."""

    def run(store, busy, metric="replica_lag", level=90):
        world = World(next(folders))
        world.calm("web", store, busy)
        world.calls("web", store)
        world.calls("web", busy)
        world.series("web", "latency_ms", 50, 400)
        world.series(busy, "cpu_usage", 0.2, 0.9)
        world.series(store, metric, 2, level)
        world.alert()
        return world.diagnose(save=True)

    return run


@pytest.fixture
def edit(home):
    def apply(name, **changes):
        pool = load_pool(home)
        files = edited(pool, name, Edit(**changes))
        return edits.accept(home, edits.propose(home, pool, name, files, origin="refinement", reason="A test").id)

    return apply


@pytest.fixture
def mute(home, edit):
    return lambda name: edit(name, drop_checks=tuple(check.id for check in load_pool(home).get(name).checks))
