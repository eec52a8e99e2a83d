from housecall.learning import edits
from housecall.server.console.wording import diff_lines
from housecall.skills.pool import load_pool
from tests.learning.shops import SPEC, shop
from tests.server.console.desk import RUNBOOK, post, words


def weight(home):
    return load_pool(home).get("pool").checks[0].weight


def test_an_edit_is_seen_as_a_diff_accepted_and_rolled_back(desk, responder):
    post(responder, f"/proposals/{desk.proposal().id}/accept")
    second = desk.proposal(SPEC.replace("0.95", "0.5"))
    assert f"/proposals/{second.id}" in responder.get("/skills").text
    page = responder.get(f"/proposals/{second.id}").text
    assert "<del><span>-    </span><span>weight: 0.95" in page
    assert "<ins><span>+    </span><span>weight: 0.5" in page

    post(responder, f"/proposals/{second.id}/accept")
    assert weight(desk.home) == 0.5
    assert post(responder, "/skills/pool/roll-back", to=0, seen=1).status_code == 409  # from a page opened earlier
    assert "Back to version 1" in words(post(responder, "/skills/pool/roll-back", to=1, seen=2))
    assert (weight(desk.home), desk.audited()[0]) == (0.95, ("responder", "skill.rollback"))


def test_an_edit_that_breaks_a_confirmed_case_is_refused_and_names_it(desk, responder):
    incident = desk.diagnose(desk.incident())
    post(responder, f"/incidents/{incident.id}/confirm", about=incident.run_id)
    proposal = desk.proposal("format: 1\nextends: service-health\nenabled: false\n", name="service-health")
    refused = post(responder, f"/proposals/{proposal.id}/accept")
    assert (refused.status_code, incident.run_id in words(refused)) == (409, True)
    assert "Rejected by responder. Too wide." in words(
        post(responder, f"/proposals/{proposal.id}/reject", note="Too wide.")
    )


def test_an_edit_that_waits_is_not_pushed_off_the_list_by_later_decisions(desk, viewer):
    waiting = desk.proposal()
    for number in range(200):
        desk.store.skills.propose(
            waiting.model_copy(update={"id": f"later{number}", "status": "rejected", "topic": ""})
        )
    page = viewer.get("/skills").text
    assert f"/proposals/{waiting.id}" in page
    assert '>1<span class="unseen"> waiting for a decision' in page


def test_a_skill_is_drafted_and_its_edit_taken_back(desk, responder):
    shop(desk.folder / "shop").diagnose(save=True, home=desk.home)
    address = post(responder, "/skills/draft", wish="checkout").url.path
    post(responder, f"{address}/accept")
    assert "checkout" in load_pool(desk.home).skills
    assert "It is not in force" in words(post(responder, f"{address}/revert"))


def test_every_built_in_skill_has_a_page(viewer, home):
    for name, skill in load_pool(home).skills.items():
        page = words(viewer.get(f"/skills/{name}"))
        assert all(check.id in page for check in skill.checks)


def test_a_line_of_dashes_in_a_diff_is_not_taken_for_a_header():
    lines = diff_lines(edits.diff({"a.md": "-- old\n"}, {"a.md": "++ new\n", "b.md": "x\n"}))
    assert [line for line in lines if line[0] != "hunk"] == [
        ("file", "a.md"),
        ("removed", "--- old"),
        ("added", "+++ new"),
        ("file", "b.md (new)"),
        ("added", "+x"),
    ]


def test_a_document_is_added_found_and_removed(desk, responder):
    page = post(responder, "/knowledge/add", name="checkout.md", content=RUNBOOK.replace("\n", "\r\n"))
    assert "Raise POOL_SIZE" in words(page)
    assert "<h2>The connection pool is full" in page.text
    assert "checkout.md:3" in words(responder.get("/knowledge?q=connection pool is full"))
    assert "No documents yet" in words(post(responder, f"{page.url.path}/remove"))
    assert desk.audited()[:2] == [("responder", "knowledge.remove"), ("responder", "knowledge.add")]


def test_a_refused_document_keeps_its_text(responder):
    refused = post(responder, "/knowledge/add", name=" ", content="a\tb <c>")
    assert (refused.status_code, ">a\tb &lt;c&gt;</textarea>" in refused.text) == (400, True)
