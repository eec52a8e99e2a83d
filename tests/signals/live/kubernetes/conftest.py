from itertools import count

import pytest

from housecall.signals.live.kubernetes import access
from tests.servers.kubernetes import control_plane
from tests.signals.live.kubernetes.real import Shop
from tests.signals.live.kubernetes.scripted import scripted_cluster
from tests.stacks import configure

_NUMBERS = count(1)


@pytest.fixture(autouse=True)
def no_ambient_cluster(monkeypatch, tmp_path):
    """Whatever a test leaves out, it cannot fall through to a cluster of this machine's."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setattr(access, "SERVICE_ACCOUNT", tmp_path / "account")


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as running:
        yield running


@pytest.fixture
def shop(plane, home):
    """A namespace of its own on the real server, in which web calls cart."""
    shop = Shop(plane, f"shop-{next(_NUMBERS)}")
    configure(home, cluster=shop.entry)
    return shop


@pytest.fixture
def scripted(home):
    with scripted_cluster() as cluster:
        configure(home, cluster=cluster.entry)
        yield cluster
