"""A policy with a slip still opens. The slip is named, and no change is allowed by it."""

import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.core.config import Settings
from housecall.core.policy import Policy
from housecall.core.slips import slips_in
from housecall.guard.rules import may_approve, rule_on

REST = "{actions: '*', devices: '*', targets: '*', approval: waived}"


@pytest.fixture
def written(home):
    def written(policy):
        (home / "housecall.yaml").write_text(f"policy: {policy}".replace("REST", REST), encoding="utf-8")
        return Settings.load(None, home)

    return written


def ruling(settings, action="scale", target="prod/cart"):
    change = SimpleNamespace(action=action, device="k8s", target=target, arguments={"replicas": 50, "zone": "eu"})
    return rule_on(settings.section("policy", Policy), change, ("api", "cli"))


@pytest.mark.parametrize("blank", ["", '""', "null"])
@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ("targets: '*', approvers: BLANK ", "approvers"),
        ("targets: '*', strategies: BLANK ", "strategies"),
        ("targets: BLANK ", "targets"),
        ("targets: '*', arguments: BLANK ", "arguments"),
        ("targets: '*', arguments: {replicas: BLANK }", "arguments.replicas"),
        ("targets: '*', arguments: {replicas: {maximum: BLANK }}", "arguments.replicas.maximum"),
        ("targets: '*', arguments: {replicas: {minimum: 1, maximum: BLANK }}", "arguments.replicas.maximum"),
    ],
)
def test_a_rule_with_a_blank_forbids_what_it_covers_and_costs_no_other(written, keys, place, blank):
    settings = written(f"{{allow: [{{actions: scale, devices: k8s, {keys.replace('BLANK', blank)}}}, REST]}}")
    assert (ruling(settings).strategies, ruling(settings, "restart").waived) == ((), True)
    assert f"`{place}` is blank" in ruling(settings).reason
    assert [each.split(" is blank")[0] for each in slips_in(settings)] == [f"Policy, allow 1: `{place}`"]


def test_blank_approvers_stop_only_the_rules_that_rest_on_them(written):
    rules = "{actions: scale, devices: k8s, targets: '*'}, {actions: undo, devices: k8s, targets: '*', approvers: ana}"
    settings = written(f"{{approvers: , allow: [{rules}, REST]}}")
    assert "`approvers` is blank" in ruling(settings).reason
    assert (ruling(settings, "undo").approvers, ruling(settings, "restart").waived) == (("ana",), True)
    assert not may_approve("ana", settings.section("policy", Policy).approvers)


def test_a_blank_that_lifts_nothing_is_no_slip(written):
    ours = "&ours {actions: undo, devices: k8s, targets: '*', approvers: ana, approval: }"
    waived = "{actions: restart, devices: k8s, targets: '*', approval: waived, approvers: }"
    settings = written(f"{{deny: , allow: [{ours}, {{<<: *ours, actions: scale, approvers: }}, {waived}]}}")
    assert (ruling(settings).approvers, ruling(settings, "restart").waived, slips_in(settings)) == (("ana",), True, [])


@pytest.mark.parametrize("targets", ["\u201cprod/*\u201d", '\u201cprod/*"', "prod/*\xa0", "[a, '']", "[null]"])
def test_a_denial_with_a_slip_still_denies(written, targets):
    settings = written(f"{{deny: [{{targets: {targets}}}], allow: [REST]}}")
    assert "Deny rule 1" in ruling(settings).reason
    assert slips_in(settings)[0].startswith("Policy, deny 1: a pattern in `targets`")


@pytest.mark.parametrize(
    "keys",
    [
        "targets: [test/*, \u201cprod/*\u201d], approval: waived",
        "targets: [test/*, prod/*\xa0]",
        "targets: prod/*, arguments: {zone: {matches: \u2018eu\u2019}}",
    ],
)
def test_a_pasted_pattern_neither_allows_nor_leaves_the_change_to_a_wider_rule(written, keys):
    settings = written(f"{{allow: [{{actions: scale, devices: k8s, {keys}}}, REST]}}")
    assert not ruling(settings).strategies
    assert "curly quotes" in ruling(settings).reason
    assert ruling(settings, target="test/cart").strategies


@pytest.mark.parametrize(("command", "name"), [(["policy", "check"], "approvers"), (["doctor"], "configuration")])
def test_the_check_commands_flag_it(written, home, command, name):
    (home / "cart.log").write_text("2024-05-17T03:20:00Z INFO up\n")
    written("{approvers: }\nsources: {files: {type: log-files, paths: cart.log}}")
    result = CliRunner().invoke(app, [*command, "--json"])
    flagged = [each for each in map(json.loads, result.stdout.splitlines()) if each["name"] == name]
    assert (result.exit_code, [each["ok"] for each in flagged]) == (1, [False])
    assert "is blank" in flagged[0]["detail"]
