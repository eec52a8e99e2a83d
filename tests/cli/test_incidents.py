import json

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.core.phrases import headed
from housecall.store import open_store
from tests.oncall import SHOP, OnCall, alert, found
from tests.reports.samples import slow_price


def housecall(*arguments):
    return CliRunner().invoke(app, ["incidents", *arguments], catch_exceptions=False)


def lines(*arguments):
    return [json.loads(line) for line in housecall(*arguments, "--json").stdout.splitlines()]


@pytest.fixture
def ids(home):
    with open_store(home) as store:
        oncall = OnCall(store, home)
        oncall.configure(calls=SHOP)
        oncall.send(alert("HighLatency", "price"), alert("HighLatency", "cart"), alert("[red]\x1b[2J", "mail"))
        oncall.reach(1)
        oncall.diagnose(lambda episode: found("price" if episode.service == "price" else None))
        return oncall.only(service="price").id, oncall.only(service="mail").id


def test_an_empty_home_says_where_incidents_come_from():
    assert "housecall serve" in housecall().stderr


def test_the_listing_gives_causes_and_shows_odd_names_as_text(ids):
    listing = housecall().stdout
    assert "price: It broke." in listing
    assert "[red]\\x1b[2J on mail" in listing
    assert [each["id"] for each in lines("list", "--service", "cart")] == [ids[0]]


def test_an_incident_shows_its_cause_first_and_why_each_alert_is_in_it(ids):
    shown = housecall("show", ids[0][:8]).stdout
    assert shown.splitlines()[1] == "Cause: price. It broke."
    assert "cart calls price, where HighLatency fired." in shown
    [whole] = lines("show", ids[0])
    assert (len(whole["alerts"]), whole["journal"][-1]["kind"]) == (2, "diagnosed")


def test_merge_split_mark_and_resolve(ids):
    price, mail = ids
    assert lines("merge", mail, price)[0]["alert_count"] == 3
    assert price in housecall("show", mail).stdout
    assert lines("split", mail)[0]["services"] == ["mail"]
    assert lines("split", price, "--service", "cart")[0]["services"] == ["cart"]
    assert lines("noise", price, "--reason", "A load test.")[0]["noise"] == "A load test."
    assert lines("noise", price, "--undo")[0]["noise"] == ""
    assert housecall("resolve", price).stdout.startswith(f"Resolved {price}")
    assert len(lines("list", "--status", "open")) == 2


def test_bad_input_exits_2(ids):
    for arguments in [("show", "zz"), ("merge", ids[0], ids[0]), ("split", ids[0]), ("noise", ids[0])]:
        result = housecall(*arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        assert "Unexpected" not in result.stderr


def test_an_incidents_id_leads_to_its_diagnosis(ids, home):
    with open_store(home) as store:
        run_id = store.incidents.get(ids[0]).run_id
        store.runs.add(slow_price(id=run_id))
    shown = CliRunner().invoke(app, ["show", ids[0][:8], "--json"])
    assert json.loads(shown.stdout)["id"] == run_id
    for command in (["confirm"], ["runs", "delete"]):
        refused = CliRunner().invoke(app, [*command, ids[0]])
        assert (refused.exit_code, f"Its diagnosis is the run {run_id}." in refused.stderr) == (2, True)


def test_a_listing_names_the_cause_once():
    assert [headed("price", said) for said in ("price is slow.", "prices rose.")] == [
        "price is slow.",
        "price: prices rose.",
    ]
