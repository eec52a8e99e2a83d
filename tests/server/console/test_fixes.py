import re
from html import unescape

import pytest

from housecall.server.console import dry_runs
from housecall.server.console.routes import REFRESH_HEADER
from tests.reports.samples import slow_price
from tests.server.console.desk import post, words
from tests.server.fleet import diagnosed, tangled, work


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(dry_runs, "PATIENCE", 120)


def press(browser, page, verb):
    """Send a form as the page has it."""
    action, form = re.search(rf'action="([^"]*/{verb})"(.*?)</form>', page.text, re.S).groups()
    return post(browser, action, **dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)))


def test_an_offer_that_does_not_help_ends_in_its_undo(fleet, desk, responder, viewer):
    address = f"/incidents/{desk.diagnose(desk.incident(), slow_price()).id}"
    page = responder.get(address)
    for shown in ("service/price on deployer", "from 1.5.0 to 1.4.2", "version=1.5.0", "Needs approval"):
        assert shown in words(page)
    watched = viewer.get(address)
    assert ("A responder can run it" in words(watched), 'name="seen"' in watched.text) == (True, False)

    fleet.api_down = True
    followed = press(responder, page, "fix").url
    assert "Approve and run" not in words(responder.get(address))
    work(desk.site)  # the alert goes on firing
    page = responder.get(followed)
    assert re.search(
        "Not verified.*Approved by responder.*The undo.*API failed.*503.*CLI done.*not recovered", words(page)
    )
    assert fleet.file.read_text() == "1.4.2"

    press(responder, page, "undo")
    work(desk.site)
    assert fleet.file.read_text() == "1.5.0"
    assert re.search("Its undo.*Succeeded", words(responder.get(followed)))


def test_a_stale_offer_is_refused_beside_the_new_one(fleet, desk, responder):
    page = responder.get(f"/runs/{diagnosed(desk.site)}")
    fleet.file.write_text("1.6.0")
    refused = press(responder, page, "fix")
    assert (refused.status_code, "from 1.6.0 to 1.4.2" in words(refused), desk.store.fixes.count()) == (409, True, 0)


def test_a_replan_is_shown_and_denied(fleet, desk, responder, viewer):
    followed = press(responder, responder.get(f"/runs/{diagnosed(desk.site)}"), "fix").url
    fleet.locked = True
    work(desk.site)
    assert re.search("plan has changed.*Lift the deploy lock.*price is locked.*Replanned", words(viewer.get(followed)))
    assert re.findall(r'"post" action="([^"]*)"', viewer.get(followed).text) == ["/sign-out"]
    assert "waiting for an approval" in viewer.get("/gates").text
    post(responder, f"{followed.path}/deny", reason="The lock is mine.")
    work(desk.site)
    assert re.search("Stopped.*The lock is mine.*Denied by responder.*Changed Nothing", words(viewer.get(followed)))
    assert (fleet.locked, desk.audited().count(("responder", "fix.deny"))) == (True, 1)


def test_a_device_that_hangs_does_not_hold_the_page_and_a_refresh_does_not_read_it(fleet, desk, viewer, monkeypatch):
    address = f"/runs/{diagnosed(desk.site)}"
    fleet.answering.clear()
    with monkeypatch.context() as hurried:
        hurried.setattr(dry_runs, "PATIENCE", 0)
        assert "Reading the device" in words(viewer.get(address))
    fleet.answering.set()
    assert "from 1.5.0" in words(viewer.get(address))
    fleet.file.write_text("1.6.0")
    desk.site.wait(minutes=5)
    assert re.search("from 1.5.0.*as read 5 min ago", words(viewer.get(address, headers={REFRESH_HEADER: "1"})))
    assert "from 1.6.0" in words(viewer.get(address))


def test_a_forbidden_fix_says_what_would_allow_it_and_a_corrected_one_is_withdrawn(fleet, desk, responder):
    fleet.configure(allow=[])
    incident = desk.diagnose(desk.incident(), slow_price())
    address = f"/incidents/{incident.id}"
    page = responder.get(address)
    assert re.search("Forbidden.*add this to the configuration.*It cannot be run", words(page))
    assert 'name="seen"' not in page.text
    after = post(responder, f"{address}/correct", about=incident.run_id, cause="cart", note="Its cache.", force="on")
    assert ("Offered fix" in words(after), "offers no fix" in words(after)) == (False, True)


def test_the_stop_switch_shows_on_every_page_while_it_is_on(desk, responder, viewer):
    stopped = post(responder, "/fixes/stop", reason="Database failover")
    for address in ("/incidents", "/fixes", "/skills", "/handover"):
        assert re.search("All changes are stopped. By responder.*Database failover", words(viewer.get(address)))
    assert "All changes are stopped" not in words(press(responder, stopped, "resume"))
    assert desk.audited()[:2] == [("responder", "changes.resume"), ("responder", "changes.stop")]


def test_the_approval_of_an_undo_says_why_it_is_asked_for(desk, viewer):
    fix = tangled(desk.site, "words")
    undo = fix.remaining[0].model_copy(update={"role": "undo", "serves": "one", "why": "It was left half done."})
    desk.store.fixes.save(fix.model_copy(update={"remaining": (undo,), "replans": ()}))
    assert re.search("plan has changed.*left half done.*Puts it back", words(viewer.get(f"/fixes/{fix.id}")), re.I)


def test_a_second_fix_leads_to_the_run_that_it_reused_and_that_to_the_first_fix(fleet, site_with):
    fleet.configure(remembering=True)
    site = site_with()
    responder, pages = site.browser("responder"), []
    for _ in range(2):
        fleet.reset()
        fleet.api_down = True
        pages.append(press(responder, responder.get(f"/runs/{diagnosed(site)}"), "fix").url.path)
        work(site)

    def follow(address, label):
        return unescape(re.search(rf'href="([^"]*)">{label}', responder.get(address).text)[1])

    assert "Runs in memory" not in responder.get(pages[0]).text
    assert follow(follow(pages[1], "shop.rollback on deployer"), "The fix that it records") == pages[0]
    assert follow(follow(pages[1], "Its run in memory"), "The fix that it records") == pages[1]
