"""Routing on the console and in the HTTP API, with scripted models."""

from datetime import UTC, datetime

from housecall import route
from housecall.store import open_store
from tests.explained import busy, says
from tests.routing.asked import pair, stored
from tests.server.console.desk import post, words

WORKFLOWS = "/api/v1/routing/workflows"


def test_a_runs_page_shows_its_workflow_and_the_console_and_the_api_both_reward_it(desk, world, responder):
    with pair(desk.home, cheap="No idea.", dear=says()):
        report = busy(world).diagnose(save=True, home=desk.home)
    shown = words(responder.get(f"/runs/{report.id}")).partition("How the models were asked")[2]
    assert "executor small cheapest, of no use" in shown
    assert "executor large escalated" in shown
    assert f'href="/runs/{report.id}"' in responder.get(f"/routing/{stored(desk.home)[0].id}").text
    post(responder, f"/runs/{report.id}/confirm", about=report.id)
    assert stored(desk.home)[0].verdict == "right"
    post(responder, f"/runs/{report.id}/undo", correction=report.id)
    assert stored(desk.home)[0].verdict is None
    client = desk.site.client("responder")
    client.post(f"/api/v1/runs/{report.id}/correct", json={"cause": "cart", "note": "Its pool was full"})
    assert [each["verdict"] for each in client.get(WORKFLOWS, params={"run": report.id}).json()["items"]] == ["wrong"]


def test_the_saving_is_called_an_estimate_and_an_answer_is_judged_on_its_page(desk, responder, viewer):
    assert "No model has been asked yet" in words(viewer.get("/routing"))
    with pair(desk.home):
        workflow = route("Why <b>so</b>?", width=2)
    listed, here = words(viewer.get("/routing")), f"/routing/{workflow.id}"
    assert ("Saved, by estimate" in listed, "the dearest that may be asked" in listed) == (True, True)
    page = viewer.get(here)
    assert ("Second half of Why <b>so</b>?" in words(page), "<b>so" in page.text) == (True, False)
    assert post(viewer, f"{here}/judge", verdict="wrong").status_code == 403
    assert "Marked wrong by responder" in words(post(responder, f"{here}/judge", verdict="wrong"))
    assert "That's right" in words(post(responder, f"{here}/judge", verdict="undone"))
    assert desk.audited().count(("responder", "routing.judge")) == 2


def test_a_question_is_asked_and_judged_over_http(site):
    responder, viewer = site.client("responder"), site.client("viewer")
    with pair(site.home):
        assert viewer.post(WORKFLOWS, json={"question": "Why?"}).status_code == 403
        assert "width must be" in responder.post(WORKFLOWS, json={"question": "Why?", "width": 9}).json()["error"]
        asked = responder.post(WORKFLOWS, json={"question": "Why?"}).json()
    responder.post(f"{WORKFLOWS}/{asked['id']}/verdict", json={"verdict": "right"})
    assert viewer.get(f"{WORKFLOWS}/{asked['id']}").json() == asked | {"verdict": "right", "judged_by": "responder"}
    assert viewer.get(f"{WORKFLOWS}/zzz").status_code == 404
    savings = viewer.get("/api/v1/routing").json()["savings"]
    assert (savings["best"], savings["best_dollars"]) == (["large"], asked["best_dollars"])


def test_a_policy_that_cannot_be_loaded_is_not_shown_as_if_it_chose(desk, viewer):
    with open_store(desk.home) as store:
        store.routing_policies.install(b"junk", "a file", datetime.now(UTC))
    assert "The routing policy was not used" in words(viewer.get("/routing"))


def test_with_no_model_a_question_is_refused_and_not_to_be_tried_again(site):
    answer = site.client("responder").post(WORKFLOWS, json={"question": "Why?"})
    assert (answer.status_code, "No model is configured" in answer.json()["error"]) == (409, True)
