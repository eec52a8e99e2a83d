import re

from housecall.server.console import fixes, incidents, knowledge, memory, runs, scorecard, skills
from tests.server.console.desk import post, words

MODULES = (incidents, runs, fixes, skills, knowledge, memory, scorecard)
ROUTES = [route for module in MODULES for route in module.router.routes]
PAGES, CHANGES = ([each.path.format(name="x") for each in ROUTES if verb in each.methods] for verb in ("GET", "POST"))


def test_a_stranger_is_sent_to_sign_in_and_then_to_the_page_that_was_asked_for(site):
    browser = site.client()
    assert {browser.get(path).headers["location"].partition("?")[0] for path in PAGES} == {"/sign-in"}
    form = browser.get("/incidents?show=open&q=a+b", follow_redirects=True)
    wanted = re.search(r'name="next" value="([^"]*)"', form.text)[1].replace("&amp;", "&")

    refused = browser.post("/sign-in", data={"token": "not-a-token", "next": wanted})
    assert (refused.status_code, "not valid" in words(refused), "not-a-token" in refused.text) == (401, True, False)
    accepted = browser.post("/sign-in", data={"token": f" {site.token('viewer')}\n", "next": wanted})
    assert accepted.headers["location"] == "/incidents?show=open&q=a+b"


def test_signing_in_leads_nowhere_else(site):
    for elsewhere in ("//a.test", "https://a.test", "/\\a.test", "/\t/a.test", "/a\r\nb: c", ""):
        answer = site.client().post("/sign-in", data={"token": site.token("viewer"), "next": elsewhere})
        assert answer.headers["location"] == "/incidents", elsewhere


def test_no_change_is_open_to_a_viewer_or_a_form_without_its_token(desk, viewer, responder):
    assert {post(viewer, path).status_code for path in CHANGES} == {403}
    assert {responder.post(path, data={"note": "x"}).status_code for path in CHANGES} == {403}
    assert {action for _, action in desk.audited()} == {"token.create"}


def test_an_empty_form_about_nothing_is_refused_with_a_page(responder):
    answers = [post(responder, path) for path in CHANGES if path not in ("/fixes/stop", "/fixes/resume")]
    assert {answer.status_code for answer in answers} <= {400, 404}
    assert all("<h1>" in answer.text for answer in answers)


def test_a_viewer_is_offered_no_control(desk, viewer, responder):
    addresses = [f"/incidents/{desk.diagnose(desk.storm(2, 1)).id}", f"/proposals/{desk.proposal().id}"]
    addresses += [f"/gates/{desk.gate().id}", f"/findings/{desk.finding().id}", f"/knowledge/{desk.document().id}"]
    for address in [*addresses, "/skills", "/skills/logs", "/knowledge"]:
        offered, allowed = (
            set(re.findall(r'"post" action="([^"]*)"', each.get(address).text)) for each in (viewer, responder)
        )
        assert {"/sign-out"} == offered < allowed, address


def test_words_typed_after_a_session_has_ended_are_given_back_but_not_another_sites(site):
    def shown(sender):
        answer = site.stranger.post("/incidents/x/correct", data={"note": "Mine."}, headers={"Sec-Fetch-Site": sender})
        return answer.status_code, "Mine." in answer.text

    assert (shown("same-origin"), shown("cross-site")) == ((401, True), (401, False))


def test_what_is_not_there_gets_a_page_and_the_shop_is_not_there(responder):
    for address in ("/nowhere", "/shop", "/incidents/x", "/gates/x", "/findings/x", "/skills/x", "/static/x.css"):
        answer = responder.get(address)
        assert (answer.status_code, "Not found" in words(answer)) == (404, True)
    assert post(responder, "/shop/break", fault="overload").status_code == 404
