import pytest

from tests.server.runs import CERTIFICATE, DISK, PASSWORD
from tests.server.test_api import Api


@pytest.fixture
def holder(site):
    def make(name, role="agent", *spaces):
        api = Api(site, None)
        _, secret = site.store.access.create_token(name, role, site.now, by="test", spaces=spaces)
        api.client.headers["Authorization"] = f"Bearer {secret}"
        return api

    return make


def test_a_bad_run_costs_only_itself_and_is_named_by_its_place(holder):
    ann = holder("ann")
    rows = [DISK | {"producer": "bob"}, DISK | {"id": "ops/disk 1"}, "text", {"task": "No steps"}, CERTIFICATE]
    added = ann("POST /memory/runs", {"runs": rows})
    assert (added["added"], [each["line"] for each in added["rejected"]]) == (2, [1, 3, 4])
    assert "only as ann" in added["rejected"][0]["error"]
    run = ann("GET /memory/runs/ops%2Fdisk%201")
    assert (run["producer"], len(run["steps"]), PASSWORD in str(run)) == ("ann", 3, False)
    assert ann("GET /memory/runs?text=certificate")["total"] == 1


def test_an_outcome_counts_once_and_only_from_whoever_searched(holder, site):
    ann, bob, eve = holder("ann"), holder("bob"), holder("eve")
    ann("POST /memory/runs", {"runs": [DISK, CERTIFICATE]})
    [hit] = bob("POST /memory/search", {"task": "The database's disk is full"})["items"]
    outcome = {"receipts": [hit["receipt"]], "success": False}
    assert [each("POST /memory/outcomes", outcome)["counted"] for each in (eve, bob, bob)] == [0, 1, 0]
    overview = bob("GET /memory")
    [producer] = overview["producers"]
    assert (producer["name"], producer["runs"], producer["reports"]) == ("ann", 2, 1)
    assert overview["ranker"]["kind"] == "untrained"
    assert [each.action for each in site.store.access.audit(actor="bob").items] == ["memory.report"]


def test_spaces_keep_teams_apart(holder):
    ann, bob = holder("ann", "agent", "payments", "shared"), holder("bob", "responder", "search", "shared")
    ann("POST /memory/runs", {"runs": [DISK | {"id": "disk"}]})
    search = {"task": DISK["task"]}
    for request, body in (
        ("GET /memory", None),
        ("GET /memory/runs", None),
        ("GET /memory/runs/disk", None),
        ("POST /memory/search", search),
        ("POST /memory/runs", {"runs": [DISK]}),
        ("POST /memory/outcomes", {"receipts": ["1"], "score": 0.5}),
        ("DELETE /memory/runs/disk", None),
        ("DELETE /memory/producers/ann", None),
    ):
        assert bob(f"{request}?space=payments", body, 403) == bob(f"{request}?space=default", body, 403)
    assert (bob("POST /memory/search", search)["total"], bob("GET /memory")["spaces"]) == (0, ["search", "shared"])
    bob("GET /memory/runs/disk", status=404)

    ann("POST /memory/runs?space=shared", {"runs": [DISK]})
    assert bob("POST /memory/search?space=shared", search)["total"] == 1
    assert holder("root", "admin")("GET /memory?space=payments")["spaces"] == ["default", "payments", "shared"]


def test_an_agent_deletes_only_its_own_runs_and_a_responder_anyones(holder):
    ann, bob, responder = holder("ann"), holder("bob"), holder("kim", "responder")
    ann("POST /memory/runs", {"runs": [DISK | {"id": "disk"}, CERTIFICATE]})
    bob("DELETE /memory/runs/disk", status=404)
    bob("DELETE /memory/runs/disk?producer=ann", status=403)
    bob("DELETE /memory/producers/ann", status=403)
    assert ann("DELETE /memory/runs/disk") == {"deleted": 1}
    assert bob("POST /memory/search", {"task": DISK["task"]})["total"] == 0
    assert responder("DELETE /memory/producers/ann") == {"deleted": 1}
    assert bob("GET /memory")["runs"] == 0


def test_an_administrator_imports_the_runs_of_others(site_with):
    admin = Api(site_with(token="a-token-that-is-too-long-to-guess"), None)
    admin.client.headers["Authorization"] = "Bearer a-token-that-is-too-long-to-guess"
    admin("POST /memory/runs", {"runs": [DISK | {"producer": "planner"}, CERTIFICATE]})
    assert {each["producer"] for each in admin("GET /memory/runs")["items"]} == {"planner", "$HOUSECALL_TOKEN"}
