import json
from datetime import timedelta

import pytest

from housecall.core.config import Settings
from housecall.incidents.notify.delivery import deliver
from tests.oncall import SHOP, OnCall, alert, found
from tests.servers.slack import slack
from tests.store.conftest import backend, store  # noqa: F401

CONSOLE = "https://housecall.example"


class Team(OnCall):
    def listen(self, **channels):
        written = {"notify": channels, "server": {"url": CONSOLE}, "incidents": {"calls": SHOP}}
        (self.home / "housecall.yaml").write_text(json.dumps(written))
        self.settings = Settings.load(None, self.home)
        self.deliver()

    def deliver(self, passes=4, step=timedelta(minutes=2)):
        for _ in range(passes):
            deliver(self.store, self.settings, self.now)
            self.now += step

    def page(self, service="price", **labels):
        """An alert, and its scripted diagnosis."""
        self.send(alert("HighLatency", service, **{"severity": "warning"} | labels))
        self.now += timedelta(minutes=1)
        self.diagnose(lambda _: found(service))


@pytest.fixture
def team(store, home):  # noqa: F811
    return Team(store, home)


@pytest.fixture
def workspace():
    with slack() as found:
        yield found
