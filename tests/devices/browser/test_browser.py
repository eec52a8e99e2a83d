"""Real Chromium, on a small console that can be made to misbehave."""

import asyncio
import re
import sys
from pathlib import Path

import psutil
import pytest
from pydantic import ValidationError

from housecall.devices.browser import Browser
from tests.devices.guarded import Guarded
from tests.servers.process import HOST, free_ports, program
from tests.servers.stand_in import Said, stand_in

MANUAL = Path(__file__).parents[3] / "docs" / "actions.md"
PASSWORD = "tr0ub4dor-and-3"
PATIENT = 120  # seconds, which only a test that would hang uses up
# Without the pages of Chromium's own window, which nobody sees and which cost a third of its start.
LEAN = """#!/bin/sh
unseen=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI
for word; do
  shift
  case $word in --disable-features=*) word=$word,$unseen,SpareRendererForSitePerProcess ;; esac
  set -- "$@" "$word"
done
exec CHROMIUM "$@"
"""
FORM = """<form method=post action=/login><label>User <input name=user></label>
<label>Password <input type=password name=password></label><button>Sign in</button></form>"""
SERVICES = """<table>
<tr><td>cart<td><form method=post action=/restart/cart onsubmit="return confirm('Restart cart?')"><button>Restart</form>
<tr><td>cart-db<td><form method=post action=/restart/cart-db><button>Restart</button></form></table>
<form method=post action=/save><label>Note <input name=note></label>
<label>Version <select name=version><option value=1>v1<option value=2>v2</select></label>
<label><input type=checkbox name=drain> Drain</label><button>Save</button></form>
<button onclick="fetch('/403', {method: 'POST'})">Deny</button>
<button onclick="fetch('/500', {method: 'POST'})">Break</button>
<form method=post action=/drop><button>Drop</button></form><a href=/drop>Drop</a>
<form method=post action=/hang><button>Hang</button></form>"""


def page(html, status=200, **headers):
    return Said(f"<!doctype html>{html}", status, {"Content-Type": "text/html; charset=utf-8", **headers})


class Console:
    def __init__(self, outside):
        self.down = f"http://{HOST}:{free_ports()[0]}"
        self.outside, self.session, self.saved, self.shown, self.server = outside, 0, "nothing", "", None

    def __call__(self, asked):
        if asked.path == "/login":
            if asked.param("password") != PASSWORD:
                return page(FORM)
            return page("", 303, Location="/", **{"Set-Cookie": f"session={self.session}; HttpOnly"})
        if asked.headers.get("Cookie") != f"session={self.session}":
            return page("", 303, Location="/login")
        if asked.path == "/drop":
            raise ConnectionError
        if asked.path == "/hang":
            self.server.ended.wait()
        if asked.path[1:].isdigit():
            return page("No.", int(asked.path[1:]))
        if place := {"/away": self.outside.url, "/down": self.down}.get(asked.path):
            return page("", 302, Location=place)
        if asked.path == "/account":
            return page(self.shown)
        if asked.method == "POST":
            self.saved = " ".join(f"{key}={values[0]}" for key, values in asked.params.items())
            return page("", 303, Location="/")
        away = f'<a href="{self.outside.url}">Help</a><img src="{self.outside.url}/pixel">'
        return page(f"<p role=status>{self.saved.replace('<', '&lt;')}</p>{SERVICES}{away}")

    def sent(self, path):
        return sum(asked.path == path for asked in self.server.asked)

    def sign_ins(self):
        return sum(asked.path == "/login" and asked.method == "POST" for asked in self.server.asked)


class Operator:
    def __init__(self, runner, **settings):
        self.run, self.browser = runner.run, Browser(Browser.settings.model_validate(settings))

    def __call__(self, verb, seconds=PATIENT, **arguments):
        return self.run(self.browser.perform(verb, Browser.operations[verb].arguments(**arguments), seconds))


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(scope="module")
def site():
    with stand_in(lambda asked: page("Elsewhere")) as outside, stand_in(console := Console(outside)) as console.server:
        yield console


@pytest.fixture(scope="module")
def password_file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("console") / "password").write_text(PASSWORD)
    return path


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    (path := tmp_path_factory.mktemp("chromium") / "lean").write_text(LEAN.replace("CHROMIUM", program("chromium")))
    path.chmod(0o755)
    return str(path)


@pytest.fixture(scope="module")
def shared(runner, site, password_file, chromium):
    form = {"path": "/login", "fields": {"User": "ops", "Password": {"file": password_file}}, "button": "Sign in"}
    operator = Operator(runner, url=site.server.url, sign_in=form, origins=[site.down], program=chromium)
    yield operator
    runner.run(operator.browser.close())


@pytest.fixture
def do(shared, site):
    assert shared("open").status == "ok"
    site.server.asked.clear()
    return shared


def test_a_form_is_filled_in_by_its_labels_and_read_back_in_a_tab_of_its_own(do):
    assert do("fill", label="Note", text='<b>"é"; --').status == "ok"
    assert do("select", label="Version", option="v2").status == "ok"
    assert do("tick", label="Drain").status == "ok"
    assert "already" in do("tick", label="Drain").detail
    assert do("read", path="/", label="Version").value["value"] == "v1"
    assert do("read", label="Version").value["value"] == "v2"

    saved = do("click", role="button", name="Save")

    assert (saved.status, saved.detail) == (
        "ok",
        'Clicked the button "Save". The console answered POST /save with 303.',
    )
    assert do("read", role="status").value["text"] == 'note=<b>"é"; -- version=2 drain=on'


def test_it_never_guesses_which_element_or_which_question_was_meant(do, site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("housecall.devices.browser.tab.APPEARING", 0.1)
        missing = do("click", role="button", name="Rest")
    restart = {"role": "button", "name": "Restart"}
    cart = restart | {"within": {"role": "row", "has": "cart"}}
    stopped = {
        "on the page 2 times": do("click", **restart),
        'has no button "Rest"': missing,
        'no options called "v3"': do("select", label="Version", option="v3"),
        'asked "Restart cart?", and was answered Cancel': do("click", **cart),
        "answered Cancel": do("click", **cart, confirm="Restart price"),
    }

    for words, result in stopped.items():
        assert result.status == "failed"
        assert words in result.detail
    assert not [asked for asked in site.server.asked if asked.method == "POST"]
    assert do("click", **cart, confirm="Restart cart").status == "ok"
    assert (site.sent("/restart/cart"), site.sent("/restart/cart-db")) == (1, 0)


def test_a_denial_is_told_from_an_error_even_when_a_script_hides_it(do):
    assert do("click", role="button", name="Deny").status == "refused"
    assert do("click", role="button", name="Break").status == "failed"
    assert do("open", path="/403").status == "refused"


def test_a_change_whose_connection_breaks_is_unknown_and_is_not_sent_again(do, site):
    """Left to itself, Chromium repeats it."""
    assert do("click", role="button", name="Drop").status == "unknown"
    assert do("click", role="link", name="Drop").status == "unknown"
    assert site.sent("/drop") == 2


def test_a_change_that_hangs_is_unknown(do, site):
    for seconds in (1.5, 6, 24):  # a busy machine may not get as far as the click
        result = do("click", seconds, role="button", name="Hang")
        if result.status == "unknown":
            break

    assert result.status == "unknown"
    assert site.sent("/hang") <= 1


def test_it_stays_on_the_console_and_a_part_that_is_down_is_unreachable(do, site):
    for result in (do("click", role="link", name="Help"), do("open", path="/away")):
        assert result.status == "failed"
        assert f"leads to {site.outside.url}" in result.detail
    assert site.outside.asked == []
    down = do("open", path="/down")
    assert (down.status, "CONNECTION_REFUSED" in down.detail) == ("unreachable", True)


def test_it_signs_in_again_when_the_session_ends_but_does_not_repeat_the_click(do, site):
    site.session += 1

    lost = do("click", role="button", name="Save")

    assert (lost.status, "session had ended" in lost.detail) == ("failed", True)
    assert do("read", path="/", role="status").status == "ok"
    assert (site.sign_ins(), site.sent("/save")) == (1, 1)


def test_a_rejected_password_is_tried_once_so_that_the_account_is_not_locked(do, site, password_file, monkeypatch):
    site.session += 1
    password_file.write_text("last-years-0ne")
    with monkeypatch.context() as patch:
        patch.setattr("housecall.devices.browser.console.LEAVING_FORM", 0.01)  # this form never leaves
        results = [do("open"), do("open")]
    password_file.write_text(PASSWORD)

    assert [result.status for result in results] == ["refused", "refused"]
    assert site.sign_ins() == 1
    assert do("open").status == "ok"


def test_credentials_are_in_neither_readings_nor_screenshots(shared, site, monkeypatch):
    do = shared
    monkeypatch.setattr("housecall.devices.browser.console.SCREENSHOT_SECONDS", PATIENT)

    def picture(password, other, name):
        site.shown = f"<p role=note>{password}</p><input value={password}><p>token={other}</p><p>{name}</p>"
        do("open", path="/account")
        return do.run(do.browser.evidence())

    do.browser._console.secrets.add(twin := PASSWORD[::-1])  # as if the password had been another
    first = picture(PASSWORD, "a1b2c3d4e5f6a7b8", "ops")

    assert PASSWORD not in do("read", role="note").value["text"]
    assert first.startswith(b"\x89PNG")
    assert first == picture(twin, "8b7a6f5e4d3c2b1a", "ops")
    assert first != picture(PASSWORD, "a1b2c3d4e5f6a7b8", "dev")


def test_the_action_in_the_manual_runs_through_the_guard_and_leaves_a_screenshot_but_no_chromium(
    home, monkeypatch, chromium
):
    for limit in ("devices.browser.console.SCREENSHOT_SECONDS", "devices.device.READING_SECONDS"):
        monkeypatch.setattr(f"housecall.{limit}", PATIENT)
    declared = re.search(r"(?s)### browser.*?```yaml\n(format: 1.*?)```", MANUAL.read_text())[1]
    flags, before = {}, set(psutil.Process().children())

    def console(asked):
        if asked.method == "POST":
            flags[asked.path] = bool(asked.param("on"))
        box = f"<label><input type=checkbox name=on {'checked' * flags.get(asked.path, False)}> Enabled</label>"
        return page(f"""<form method=post onsubmit="return confirm('Change beta?')">{box}<button>Save</form>""")

    with stand_in(console) as server:
        do = Guarded(home, declared, browser={"url": server.url, "program": chromium})
        attempt = do("flags.set", "gui", flag="beta", enabled=True)

    assert (attempt.outcome, len(attempt.screenshots), flags) == ("done", 1, {"/flags/beta": True})
    assert set(psutil.Process().children()) <= before


def test_chromium_is_not_started_until_a_page_is_needed(runner):
    before = set(psutil.Process().children(recursive=True))
    operator = Operator(runner, url=f"http://{HOST}:{free_ports()[0]}")
    assert operator("click", role="button", name="Save").status == "failed"
    assert set(psutil.Process().children()) <= before


def test_what_is_not_installed_is_named(runner, monkeypatch):
    assert (
        "no-chromium is not installed" in Operator(runner, url=f"http://{HOST}", program="no-chromium")("open").detail
    )
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "housecall[browser]" in Operator(runner, url=f"http://{HOST}")("open").detail


@pytest.mark.parametrize(
    ("verb", "arguments"),
    [
        ("open", {"path": "https://elsewhere.test/"}),
        ("open", {"path": "/a/../admin"}),
        ("click", {"role": "button", "name": ""}),
        ("click", {"name": "Save"}),
        ("click", {"selector": "#save"}),
    ],
)
def test_an_element_is_named_only_as_a_person_would_name_it(verb, arguments):
    with pytest.raises(ValidationError):
        Browser.operations[verb].arguments(**arguments)
