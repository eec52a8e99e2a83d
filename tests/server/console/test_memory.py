import re
from html import unescape

from housecall.memory.library import open_space
from tests.server.console.desk import post, words
from tests.server.runs import CERTIFICATE, DISK, PASSWORD


def address(page, start):
    return unescape(re.search(rf'(?:href|action)="({re.escape(start)}[^"]*)"', page.text)[1])


def test_a_run_is_found_read_and_deleted_and_then_all_of_a_producers(desk, responder, viewer):
    assert "No runs yet" in words(viewer.get("/memory"))
    with open_space(desk.home) as memory:
        memory.add([DISK | {"id": "a/b?c=d&e#f"}, CERTIFICATE], producer="ann & bob")
    found = responder.get("/memory?q=the+database+has+a+full+disk")
    assert ("du -sh" in words(found), "cmctl" in words(found)) == (True, False)
    page = responder.get(address(found, "/memory/run?"))
    assert ("old_replica" in words(page), PASSWORD in page.text) == (True, False)
    assert "Delete" not in words(viewer.get(page.url))

    after = words(post(responder, address(page, "/memory/run/delete")))
    assert ("was deleted" in after, DISK["task"] in after, CERTIFICATE["task"] in after) == (True, False, True)
    producers = responder.get("/memory?show=producers")
    assert "no standing yet" in words(producers)
    theirs = responder.get(address(producers, "/memory?space=default&amp;producer="))
    assert "No runs yet" in words(post(responder, address(theirs, "/memory/forget")))
    assert desk.audited().count(("responder", "memory.delete")) == 2


def test_a_session_sees_only_its_tokens_spaces(desk, responder):
    with open_space(desk.home, "payments") as memory:
        memory.add([DISK | {"id": "disk"}], producer="ann")
    assert "payments" not in responder.get("/memory").text
    query = "?space=payments&producer=ann&id=disk"
    answers = [responder.get(f"/memory{query}"), responder.get(f"/memory/run{query}")]
    answers += [post(responder, f"/memory/run/delete{query}"), post(responder, f"/memory/forget{query}")]
    assert {answer.status_code for answer in answers} == {403}
    shown = words(desk.site.browser("admin").get("/memory?space=payments"))
    assert (DISK["task"] in shown, "memory train --space payments" in shown) == (True, True)
