import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from housecall import route
from housecall.memory.library import open_space
from tests.browser import DESKTOP, PHONE, chromium, tab, without_complaints
from tests.reports.samples import saying, slow_price
from tests.routing.asked import pair
from tests.server.conftest import open_site
from tests.server.console.desk import Desk, post
from tests.server.fleet import open_fleet, tangled, work
from tests.server.runs import DISK
from tests.servers.threaded import in_thread

MARKUP = '"><img src=x><script>document.title = 1</script></textarea>{{ 7 * 7 }}' + "W" * 150

# What is wrong with a page, for someone on a phone or with a screen reader.
FAULTS = """() => {
  const shown = [...document.querySelectorAll("body *")].filter((each) => each.checkVisibility());
  const named = (each) => each.ariaLabel || each.labels?.length
    || (each.matches("a, button, summary") && each.textContent.trim());
  const ids = [...document.querySelectorAll("[id]")].map((each) => each.id);
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((part) => (part < 0.04 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (each) => getComputedStyle(each).backgroundColor.startsWith("rgb(")
    ? getComputedStyle(each).backgroundColor : behind(each.parentElement);
  const faint = (each) => Math.abs(Math.log(light(getComputedStyle(each).color) / light(behind(each)))) < Math.log(4.5);
  const written = (each) => [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [
    document.documentElement.scrollWidth > innerWidth
      && `it scrolls sideways: ${shown.findLast((each) => each.getBoundingClientRect().right > innerWidth)?.outerHTML}`,
    document.querySelectorAll("h1").length !== 1 && "it has no single title",
    new Set(ids).size < ids.length && "an id is used twice",
    document.querySelector("main script, main img:not([alt])") && "text became markup",
    ...shown.filter((each) => each.matches("a, button, summary, input, select, textarea, [role=img]") && !named(each))
      .map((each) => `no name: ${each.outerHTML}`),
    ...shown.filter((each) => each.matches(".tag, .pill") && each.offsetHeight > 40)
      .map((each) => `stretched: ${each.outerHTML}`),
    ...shown.filter((each) => written(each) && faint(each)).map((each) => `too faint: ${each.outerHTML}`),
  ].filter(Boolean);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with open_fleet(home) as fleet, open_site(home) as site, in_thread(site.app) as url:
        yield SimpleNamespace(desk=Desk(site, tmp_path_factory.mktemp("bundles")), url=url, fleet=fleet)


@pytest.fixture
def desk(served):
    served.desk.site.wait(hours=2)  # so that no test's alerts join another's incident
    return served.desk


def sign_in(page, served, address):
    page.goto(address)
    page.get_by_label("Token").fill(served.desk.site.token("responder"))
    page.keyboard.press("Enter")
    page.wait_for_url(served.url + address)


def look_again(page):
    """As when one comes back to the tab, which spares the wait for the timer."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


@pytest.fixture(scope="module")
def window(browser, served):
    """One for all the tests that can share it: opening one costs as much as several pages."""
    with tab(browser, served.url) as page:
        with without_complaints(page):
            sign_in(page, served, "/gates")
        yield page


@pytest.fixture
def signed_in(window):
    @contextmanager
    def open_at(address, expected=()):
        window.context.set_offline(False)
        with without_complaints(window, expected):
            window.goto(address)
            yield window
        window.goto("about:blank")

    return open_at


def test_every_page_is_sound_on_a_phone_and_in_the_dark_whatever_its_text(desk, signed_in):
    responder = desk.site.browser("responder")
    plain = desk.diagnose(desk.incident(), slow_price())
    desk.site.wait(hours=2)
    alerts = [desk.alert(MARKUP, MARKUP, MARKUP, pod=f"{MARKUP}{n}") for n in range(2)]
    awkward = desk.diagnose(desk.send(*alerts), saying(MARKUP))
    post(responder, f"/incidents/{awkward.id}/noise", reason=MARKUP)
    report, proposal = desk.gate(), desk.proposal(reason=MARKUP)
    post(responder, f"/gates/{report.id}/correct", about=report.id, verdict="pass", note=MARKUP)
    post(responder, f"/proposals/{proposal.id}/accept")
    addresses = [f"/incidents/{plain.id}", f"/incidents/{awkward.id}", f"/incidents/{awkward.id}/alerts"]
    addresses += [f"/gates/{report.id}", f"/findings/{desk.finding().id}", f"/runs/{desk.store.runs.recent(1)[0].id}"]
    addresses += [f"/knowledge/{desk.document(MARKUP[:9], f'# {MARKUP}{chr(10)}{MARKUP}').id}", "/knowledge?q=script"]
    addresses += [f"/proposals/{proposal.id}", "/skills/pool", "/knowledge?show=lessons"]
    addresses += ["/incidents", "/gates", "/findings", "/skills", "/knowledge", "/scorecard", "/handover"]
    with open_space(desk.home) as memory:
        steps = [*DISK["steps"], {"observation": MARKUP, "action": MARKUP}]
        memory.add([DISK | {"id": "odd", "task": f"Full disk {MARKUP}", "steps": steps}], producer=MARKUP[:30])
    with pair(desk.home):
        addresses += [f"/routing/{route(MARKUP, width=2, home=desk.home).id}", "/routing"]
    addresses += ["/memory", "/memory?q=full+disk", "/memory?show=producers", "/memory/run?id=odd"]
    addresses += [f"/fixes/{tangled(desk.site, MARKUP).id}", "/fixes"]
    post(responder, "/fixes/stop", reason=MARKUP)

    faults = []
    with signed_in("/incidents") as page:
        views = [(PHONE, "dark"), (DESKTOP, "light")]
        for address in addresses:
            views.reverse()  # so that a page is first laid out as the last one was left
            assert page.goto(address).status == 200
            page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
            for size, scheme in views:
                page.set_viewport_size(size)
                page.emulate_media(color_scheme=scheme)
                faults += [f"{address}, {scheme}: {fault[:160]}" for fault in page.evaluate(FAULTS)]
        post(responder, "/fixes/resume")
        assert not faults, "\n".join(faults)
        page.goto(f"/incidents/{awkward.id}")
        expect(page.locator("h1")).to_contain_text(MARKUP[:60])


def test_news_arrives_without_disturbing_someone_who_types(desk, signed_in):
    incident = desk.incident("QueueFull", "queue")
    with signed_in(f"/incidents/{incident.id}") as page:
        page.get_by_text("Details").click()
        reason = page.get_by_label("It needs no action")
        reason.press_sequentially("The nightly")
        desk.send(desk.alert("QueueFull", "queue", pod="second"))
        desk.site.wait(hours=1)
        desk.incident("CacheCold", "cache")  # which changes the choices in the part that is being typed in
        desk.diagnose(incident, slow_price())

        expect(page.get_by_role("heading", name="price", exact=True)).to_be_visible()
        expect(page.get_by_role("heading", name="2 alerts")).to_be_visible()
        expect(page.get_by_text("alertname=QueueFull").first).to_be_visible()
        page.keyboard.type(" import")
        expect(reason).to_have_value("The nightly import")


def test_a_fix_is_approved_and_followed_through_a_replan_to_its_undo(desk, served, signed_in):
    incident = desk.diagnose(desk.incident("Slow", "front"), slow_price())
    with signed_in(f"/incidents/{incident.id}") as page:
        expect(page.get_by_role("region", name="Offered fix")).to_contain_text("from 1.5.0 to 1.4.2")
        page.get_by_role("button", name="Approve and run").click()
        page.wait_for_url("**/fixes/*")
        served.fleet.locked = served.fleet.api_down = True
        work(desk.site)
        look_again(page)
        expect(page.get_by_role("region", name="Approval")).to_contain_text("Lift the deploy lock of price")
        with page.expect_navigation():
            page.get_by_role("button", name="Approve").click()
        work(desk.site)
        look_again(page)
        expect(page).to_have_title(re.compile("^Not verified"))
        expect(page.locator(".attempts .tag")).to_contain_text(["API", "CLI"])
        expect(page.get_by_role("region", name="The undo")).to_contain_text("version=1.5.0")
        assert page.evaluate(FAULTS) == []


def test_the_list_is_live_and_says_when_it_is_not(desk, signed_in):
    with signed_in("/incidents", expected=["ERR_INTERNET_DISCONNECTED"]) as page:
        page.context.set_offline(True)
        look_again(page)
        expect(page.get_by_role("status")).to_contain_text("not answering")
        desk.incident("MailDown", "mail")
        page.context.set_offline(False)
        look_again(page)
        expect(page.get_by_role("link", name="MailDown on mail")).to_be_visible()
        expect(page.get_by_role("status")).to_be_hidden()


def test_a_phone_with_no_script_can_correct_undo_and_sign_out(desk, browser, served):
    incident = desk.diagnose(desk.incident("Degraded", "web"))
    with tab(browser, served.url, java_script_enabled=False, viewport=PHONE) as page, without_complaints(page):
        sign_in(page, served, f"/incidents/{incident.id}")
        page.get_by_role("link", name="Correct it").click()
        page.get_by_label("The real cause").fill("mail")
        page.get_by_label("What gave it away").fill("Its relay was down.")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="What Housecall learned")).to_be_in_viewport()
        page.get_by_role("button", name="Undo", exact=True).click()
        expect(page.get_by_role("heading", name="Was this right?")).to_be_in_viewport()
        page.get_by_role("button", name="Menu").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        page.goto("/incidents")
        expect(page).to_have_url(re.compile("/sign-in"))


def test_the_keyboard_can_skip_the_menu(signed_in):
    with signed_in("/scorecard") as page:
        for key in ("Tab", "Enter", "Tab"):
            page.keyboard.press(key)
        expect(page.get_by_role("link", name="7 days")).to_be_focused()
