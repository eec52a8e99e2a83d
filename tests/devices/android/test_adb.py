"""The real adb client and server, with a stand-in for the device."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall.devices.android import Adb
from housecall.devices.android.screen import views_in
from tests.devices.guarded import Guarded
from tests.servers import adb
from tests.servers.adb import APP, PNG, view

DISMISS = """
format: 1
actions:
  kiosk.dismiss:
    description: Close the dialog that says an app is not responding
    target: screen
    change: Close the app that is not responding
    state:
      shown:
        adb.read: {id: aerr_close, pick: found}
    postcondition:
      - {value: "{state.shown}", is: false}
    strategies:
      gui:
        - adb.tap: {id: aerr_close}
"""


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, adb.adb_server(tmp_path_factory.mktemp("adb")) as port:
        for name, value in (adb.NO_DISCOVERY | {"ANDROID_ADB_SERVER_PORT": str(port)}).items():
            patch.setenv(name, value)
        yield port


@pytest.fixture
def phone(port):
    with adb.phone(port) as phone:
        yield phone


@pytest.fixture
def do(home, port, phone):
    return Guarded(home, DISMISS, adb={"serial": phone.serial, "server_port": port})


def perform(port, phone, verb, seconds=120, **arguments):
    connection = Adb(Adb.settings(serial=phone.serial, server_port=port))
    return asyncio.run(connection.perform(verb, Adb.operations[verb].arguments(**arguments), seconds))


@pytest.mark.parametrize("way", ["api", "cli"])
def test_an_app_is_restarted_stopped_and_started_again(do, phone, way):
    assert do("android.restart-app", way, package=APP).outcome == "done"
    assert phone.pid == "4001"
    assert do("android.stop-app", "cli", package=APP).outcome == "done"
    assert not phone.pid
    assert do.undo(way).outcome == "done"
    assert phone.pid == "4002"


@pytest.mark.parametrize("action", ["android.restart-app", "android.stop-app"])
def test_an_app_that_is_not_installed_is_named_and_not_taken_for_stopped(do, action):
    assert "com.example.other is not installed" in do(action, "cli", package="com.example.other").reason


def test_the_undo_of_a_new_setting_removes_it(do, phone):
    assert do("android.set-setting", "cli", namespace="global", name="stay_on", value="-1").outcome == "done"
    assert phone.settings == {("global", "stay_on"): "-1"}
    assert do.undo("cli").outcome == "done"
    assert phone.settings == {}


def test_a_dialog_is_tapped_where_the_dump_says_and_a_screenshot_is_kept(do, phone):
    phone.views = [view("[100,900][300,1000]", text="Close app", resource_id="android:id/aerr_close")]
    phone.taps[200, 950] = []

    attempt = do("kiosk.dismiss", "gui")

    assert (attempt.outcome, len(attempt.screenshots)) == ("done", 1)


def test_it_never_guesses_where_to_tap(port, phone):
    phone.views = [
        view("[0,0][100,100]", text="OK", content_desc="Keep"),
        view("[0,100][100,200]", text="OK", content_desc="Erase"),
        view("[0,200][100,300]", text="Later", enabled="false"),
        view("[0,0][0,0]", text="Hidden"),
    ]

    assert "2 elements" in perform(port, phone, "tap", text="OK").detail
    assert "disabled" in perform(port, phone, "tap", text="Later").detail
    assert perform(port, phone, "tap", 1, text="Hidden").status != "ok"
    assert perform(port, phone, "tap", text="OK", description="Keep").status == "ok"
    assert [words for words in phone.ran if words[0] == "input"] == [["input", "tap", "50", "50"]]


def test_a_screen_that_cannot_be_read_is_not_taken_for_an_empty_one(port, phone):
    phone.answers["uiautomator",] = ("ERROR: could not get idle state.\n", "", 0)
    assert perform(port, phone, "read", 1, text="OK").status != "ok"


def test_a_screenshot_is_a_whole_picture_or_nothing(port, phone):
    connection = Adb(Adb.settings(serial=phone.serial, server_port=port))
    assert "Stand-in" in asyncio.run(connection.check()).detail
    assert asyncio.run(connection.evidence()) == PNG
    phone.answers["screencap",] = (PNG[:30], "", 0)
    assert asyncio.run(connection.evidence()) is None


@settings(max_examples=10)
@given(texts=st.lists(st.text(st.sampled_from([*"a '\"\\$`;&|<>*?#~(){}\n-é", "%"])), min_size=4, max_size=4))
def test_every_text_reaches_the_device_as_one_word(port, phone, texts):
    extras = {f"key{number}": text for number, text in enumerate(texts)}

    assert perform(port, phone, "intent", kind="broadcast", action="com.example.SYNC", extras=extras).status == "ok"

    sent = [word for name, text in extras.items() for word in ("--es", name, text)]
    assert phone.ran[-1] == ["am", "broadcast", "-a", "com.example.SYNC", *sent]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (
            ("", "Exception occurred while executing 'start':\njava.lang.SecurityException: not exported", 255),
            "refused",
        ),
        (("Starting: Intent\nError: Activity not started, unable to resolve Intent\n", "", 0), "failed"),
        (None, "unknown"),
    ],
)
def test_what_became_of_an_intent(port, phone, answer, status):
    phone.answers["am",] = answer

    assert perform(port, phone, "intent", action="com.example.OPEN").status == status
    assert len(phone.ran) == 1
    if answer is None:
        assert perform(port, phone, "key", key="back").status == "unreachable"


def test_a_device_that_has_not_allowed_this_machine_refuses(port):
    with adb.phone(port, "unauthorized") as phone:
        result = perform(port, phone, "shell", argv=["reboot"])
    assert (result.status, phone.ran) == ("refused", [])


@given(st.binary(max_size=40), st.integers(0, 200))
def test_a_damaged_dump_is_never_an_error(noise, place):
    dump = f"<hierarchy>{view('[0,0][9,9]', text='s3cret', password='true')}</hierarchy>".encode()
    assert [each.text for each in views_in(dump)] == [""]
    assert len(views_in(dump[:place] + noise + dump[place:]) or ()) <= 1
