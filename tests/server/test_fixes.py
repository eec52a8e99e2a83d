from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.fleet import diagnosed, work
from tests.server.test_api import Api, audited


@pytest.fixture
def api(fleet, site):
    return Api(site, "responder")


@pytest.fixture
def offer(fleet, site):
    return f"/runs/{diagnosed(site)}/offer"


def accept(api, path, status=200):
    return api(f"POST {path}", {"seen": api(f"GET {path}")["seen"]}, status)


def test_an_offer_is_read_approved_carried_out_and_undone(fleet, site, api, offer):
    [step] = Api(site, "viewer")(f"GET {offer}")["steps"]
    assert (step["change"]["target"], step["permission"]) == ("service/price", "needs_approval")
    assert step["change"]["undo"]["arguments"]["version"] == "1.5.0"
    assert (api("GET /fixes")["total"], fleet.deploys) == (0, [])

    fix = accept(api, offer)["id"]
    work(site)
    done = api(f"GET /fixes/{fix}")
    assert (done["status"], done["decisions"][0]["by"], fleet.deploys) == ("succeeded", "responder", ["1.4.2"])

    assert accept(api, f"/fixes/{fix}/undo")["undoes"] == fix
    work(site)
    assert (api("GET /fixes?status=succeeded")["total"], fleet.deploys) == (2, ["1.4.2", "1.5.0"])
    assert audited(site) == ["fix.start", "fix.approve"] * 2


def test_a_release_that_came_after_the_dry_run_voids_it(fleet, api, offer):
    shown = api(f"GET {offer}")["seen"]
    fleet.file.write_text("1.6.0")
    assert "no longer what you were shown" in api(f"POST {offer}", {"seen": shown}, 409)["error"]
    assert api("GET /fixes")["total"] == 0


def test_two_who_accept_at_once_or_one_after_the_other_run_it_once(fleet, site, api, offer):
    consent = {"seen": api(f"GET {offer}")["seen"]}
    clients = [site.client("responder"), site.client("admin")]
    with ThreadPoolExecutor(2) as pool:
        statuses = sorted(pool.map(lambda each: each.post(f"/api/v1{offer}", json=consent).status_code, clients))
    assert statuses in ([200, 200], [200, 409])
    work(site)
    fleet.file.write_text("1.5.0")  # so that the same dry run could be made again
    api(f"POST {offer}", consent, 409)
    assert (api("GET /fixes")["total"], fleet.deploys) == (1, ["1.4.2"])


def test_a_replan_asks_again_and_only_what_it_shows_can_be_approved(fleet, site, api, offer):
    fix = accept(api, offer)["id"]
    first = api(f"GET /fixes/{fix}")["seen"]
    fleet.locked = True
    work(site)
    waiting = api(f"GET /fixes/{fix}")
    assert (waiting["status"], waiting["awaiting"][0]["action"]) == ("waiting", "shop.unlock")
    api(f"POST /fixes/{fix}/approve", {"seen": first}, 409)
    api(f"POST /fixes/{fix}/approve", {"seen": waiting["seen"], "by": "someone else"}, 400)
    assert api(f"POST /fixes/{fix}/approve", {"seen": waiting["seen"]})["by"] == "responder"
    work(site)
    assert (api(f"GET /fixes/{fix}")["status"], fleet.deploys) == ("succeeded", ["1.4.2"])


@pytest.mark.parametrize("verb", ["deny", "cancel"])
def test_a_fix_that_is_turned_down_changes_nothing(fleet, site, api, offer, verb):
    fix = accept(api, offer)["id"]
    api(f"POST /fixes/{fix}/{verb}")
    work(site)
    assert (api(f"GET /fixes/{fix}")["status"], fleet.deploys, audited(site)[-1]) == ("stopped", [], f"fix.{verb}")


def test_the_policy_says_who_may_approve_and_what(fleet, site, api, offer):
    fleet.configure(approvers=["ann"])
    assert "does not let responder" in accept(api, offer, 403)["error"]
    fleet.configure(allow=[])
    assert "shop.rollback" in api(f"GET {offer}")["steps"][0]["lines"]
    accept(api, offer, 409)
    assert api("GET /fixes")["total"] == 0


def test_the_stop_switch_holds_an_approved_fix_back(fleet, site, api, offer):
    fix = accept(api, offer)["id"]
    api("PUT /stop", {"reason": "Freeze, password=hunter2x"})
    work(site)
    stop = Api(site, "viewer")("GET /stop")["stop"]
    assert (stop["by"], "hunter2x" in stop["reason"]) == ("responder", False)
    assert (api(f"GET /fixes/{fix}")["status"], fleet.deploys) == ("stopped", [])
    assert "housecall_changes_stopped 1.0" in api.client.get("/metrics").text
    accept(api, offer, 409)
    api("DELETE /stop")
    accept(api, offer)
    work(site)
    assert fleet.deploys == ["1.4.2"]


def test_what_is_not_there_is_not_found(site):
    api = Api(site, "viewer")
    for path in (f"/runs/{diagnosed(site)}/offer", "/fixes/zz", "/fixes/zz/undo", "/screenshots/zz"):
        api(f"GET {path}", status=404)
