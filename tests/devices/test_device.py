"""Profiles, and reading an action's state through whichever connection answers."""

import pytest

from housecall.core.actions import Call
from housecall.core.errors import ActionError
from tests.devices.declaring import parse_actions
from tests.devices.direct import configured, direct
from tests.servers.process import HOST, free_ports
from tests.servers.stand_in import Said, stand_in

ACTION = parse_actions("""
format: 1
actions:
  set:
    description: d
    needs: shop
    target: t
    change: c
    state:
      version: [http.get: {path: /v, pick: version}, shell.read: [echo, by-shell]]
      owner: [http.get: {path: /v, pick: owner}, shell.read: [echo, "after {state.version}"]]
    postcondition: {value: "{state.version}", is: v2}
    strategies:
      cli: {shell.run: [echo, "{before.owner}"]}
      api: {http.request: {path: /v, headers: {Idempotency-Key: "{key}"}}}
""")["set"]
URL = f"http://{HOST}:{free_ports()[0]}"


def test_a_device_has_the_strategies_that_its_connections_and_profile_allow():
    both = {"shell": "local", "http": {"url": URL}}
    devices = configured(
        both={**both, "capabilities": "shop"},
        limited={**both, "capabilities": ["shop"], "strategies": ["cli"]},
        other=both,
        tools={"mcp": {"url": URL}, "capabilities": "shop"},
    )
    assert [each.strategies(ACTION) for each in devices.values()] == [("api", "cli"), ("cli",), (), ()]
    assert devices["both"].lacks(ACTION) == ""
    assert "lacks the capability shop" in devices["other"].lacks(ACTION)
    assert "no http or shell connection" in devices["tools"].lacks(ACTION)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"shel": "local"}, "did you mean shell"),
        ({"description": "nothing"}, "at least one connection"),
        ({"shell": {"user": "ops"}}, "give `host`"),
        ({"shell": {"local": "true", "host": "web-1"}}, "takes no settings of SSH"),
        ({"http": {"url": "ftp://x"}}, "http: url"),
        ({"mcp": {"read_only": ["a"]}}, "give `command` or `url`"),
        ("local", "give its connections"),
    ],
)
def test_a_badly_configured_device_is_explained_and_costs_no_other(written, said):
    devices = configured(bad=written, good={"shell": "local"})
    assert list(devices) == ["good"]
    assert said in devices.problems["bad"]


def test_readings_of_one_answer_cost_one_request():
    with stand_in(lambda _: {"version": "v1", "owner": "ops"}) as server, direct(http={"url": server.url}) as it:
        assert it.run(it.device.state(ACTION, {})).values == {"version": "v1", "owner": "ops"}
    assert len(server.asked) == 1


def test_the_shell_reads_when_the_api_is_down():
    with direct(http={"url": URL}, shell="local") as it:
        assert it.run(it.device.state(ACTION, {})).values == {"version": "by-shell", "owner": "after by-shell"}
    with direct(http={"url": URL}) as it:
        state = it.run(it.device.state(ACTION, {}))
    assert state.status == "unreachable"
    assert state.detail.startswith("Cannot read version: Nothing listens")


def test_the_shell_is_no_way_round_a_denied_reading():
    with stand_in(lambda _: Said(status=403)) as server, direct(http={"url": server.url}, shell="local") as it:
        state = it.run(it.device.state(ACTION, {}))
    assert (state.status, state.values) == ("refused", {})


def test_a_secret_in_a_reading_is_masked_and_the_mask_is_never_written_back():
    answer = {"version": "v1", "owner": "postgres://shop:hunter2secret@db/shop"}
    with stand_in(lambda _: answer) as server, direct(http={"url": server.url}, shell="local") as it:
        owner = it.run(it.device.state(ACTION, {})).values["owner"]
        result = it.run(it.device.change(ACTION.strategies["cli"][0], {"before.owner": owner}, 60))
    assert "hunter2" not in owner
    assert result.status == "unreachable"
    assert "held a secret" in result.detail


def test_reading_cannot_change_and_a_rehearsal_sends_nothing(tmp_path):
    touch = Call(operation="shell.run", arguments={"argv": ["touch", "{file}"]})
    values = {"file": str(tmp_path / "a b")}
    with direct(shell="local") as it:
        with pytest.raises(ActionError, match="cannot be used to read"):
            it.run(it.device.read(touch, values, 60))
        assert it.device.rehearse([touch], values) == [f"shell.run touch '{tmp_path}/a b'"]
    assert not list(tmp_path.iterdir())
