"""The same alerts in the same order are grouped in the same way, whatever ids their incidents get."""

import random
import re
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from benchmarks.storm.grouping import play
from benchmarks.storm.simulation import make_storm
from housecall.core.config import Settings
from housecall.incidents import cases
from housecall.store import open_store
from tests.oncall import OnCall, alert
from tests.servers import postgres

SECONDS = 420  # of a storm: by then its incidents have opened, merged and been diagnosed


def give_ids(monkeypatch, step):
    numbers = count(0xAAAAAAAAAAAA, step)
    monkeypatch.setattr(cases, "secrets", SimpleNamespace(token_hex=lambda _: f"{next(numbers):x}"))


@pytest.mark.parametrize("step", [1, -1], ids=["rising ids", "falling ids"])
def test_of_incidents_that_are_due_together_the_first_to_open_is_diagnosed_first(oncall, monkeypatch, step):
    give_ids(monkeypatch, step)
    oncall.send(alert("Down", "mail", start=-1), alert("Down", "vault", start=-3), alert("Down", "cart", start=-2))
    oncall.reach(5)
    first, second = (oncall.store.incidents.get(each.incident_id) for each in oncall.due()[:2])
    assert (first.services, second.services) == (("vault",), ("cart",))


def story(home):
    """The journal, with ids numbered as they appear."""
    storm = make_storm(random.Random("200 0"))
    storm = replace(storm, alerts=[replace(each, end=SECONDS) for each in storm.alerts if each.start < SECONDS])
    with open_store(home) as store:
        play(store, Settings.load(None, home), storm, random.Random(0), topology=False, diagnosed=True)
        text = "\n".join(f"{each.incident_id} {each.kind} {each.text}" for each in OnCall(store, home).journal())
    seen = {}
    return re.sub(r"\b[0-9a-f]{12}\b", lambda found: f"#{seen.setdefault(found[0], len(seen))}", text).splitlines()


def test_a_storm_has_the_same_journal_with_other_ids_and_in_the_other_database(tmp_path, monkeypatch):
    give_ids(monkeypatch, 1)
    expected = story(tmp_path / "one")
    assert any(" merged " in line for line in expected)
    give_ids(monkeypatch, -1)
    assert story(tmp_path / "two") == expected
    with postgres.shared().database() as url:
        monkeypatch.setenv("HOUSECALL_DATABASE_URL", url)
        assert story(tmp_path / "three") == expected
