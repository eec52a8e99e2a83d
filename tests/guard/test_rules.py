from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.config import Settings
from housecall.core.errors import ConfigError
from housecall.core.policy import Policy
from housecall.guard.rules import may_approve, policy_from, rule_on

EVERY = ("api", "cli", "gui")
ANY = {"actions": "*", "devices": "*", "targets": "*"}


def scale(target="shop/cart", **arguments):
    return SimpleNamespace(action="scale", device="prod", target=target, arguments=arguments)


def test_the_gui_is_off_until_a_rule_lists_it_and_a_denial_wins():
    assert rule_on(Policy(allow=[ANY]), scale(), EVERY).strategies == ("api", "cli")
    assert "strategies: [gui]" in rule_on(Policy(allow=[ANY]), scale(), ["gui"]).lines
    policy = Policy(allow=[ANY | {"strategies": EVERY}], deny=[{"strategies": "cli"}, {"targets": "*/db"}])
    assert rule_on(policy, scale(), EVERY).strategies == ("api", "gui")
    denied = rule_on(policy, scale("shop/DB"), EVERY)
    assert (denied.strategies, denied.lines) == ((), "")


def test_the_first_rule_that_fits_decides_and_bounds_fail_closed():
    small = ANY | {"arguments": {"replicas": {"minimum": 2, "maximum": 10}}, "approval": "waived"}
    policy = Policy(allow=[small, ANY | {"approvers": "bob"}])
    for replicas, waived in ((1, False), (2, True), (10, True), (11, False), ("5", False)):
        assert rule_on(policy, scale(replicas=replicas), EVERY).waived is waived
    assert rule_on(policy, scale(replicas=11), EVERY).approvers == ("bob",)
    assert "at most 10" in rule_on(Policy(allow=[small]), scale(replicas=11), EVERY).reason
    assert "does not have" in rule_on(Policy(allow=[small]), scale(count=3), EVERY).reason


@given(st.text(st.sampled_from("a/*?\\[]\"'#: é😀{}-"), min_size=1, max_size=12))
def test_the_suggested_lines_allow_that_target_and_no_other(target):
    policy = Policy.model_validate(yaml.safe_load(rule_on(Policy(), scale(target), EVERY).lines)["policy"])
    ruling = rule_on(policy, scale(target), EVERY)
    assert (ruling.strategies, ruling.waived) == (("api", "cli"), False)
    for other in (target + "a", "z" + target[1:]):
        assert not rule_on(policy, scale(other), EVERY).strategies


def test_the_suggested_lines_allow_the_undo_too():
    (rule,) = yaml.safe_load(rule_on(Policy(approvers="bob"), scale(), EVERY, "unscale").lines)["policy"]["allow"]
    assert rule["actions"] == ["scale", "unscale"]


def test_a_member_of_slack_approves_only_if_named_as_one():
    assert may_approve("alice", ["*"])
    assert may_approve("slack:U1", ["alice", "slack:U1"])
    assert not any(may_approve("slack:U1", [pattern]) for pattern in ("*", "U1", "s*", "slack:U2"))
    assert not may_approve("alice", ["slack:*"])
    assert not may_approve("", ["*"])


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ("{version: 2}", "newer Housecall"),
        ("{allow: [{actions: a, devices: d}]}", "targets: Field required"),
        ("{allow: [{actions: a, devices: d, targets: []}]}", "at least 1"),
        ("{allow: [{actions: a, devices: d, targets: t, approval: no}]}", "'required' or 'waived'"),
        ("{allow: [{actions: a, devices: d, targets: t, arguments: {n: {}}}]}", "give minimum"),
        ("{approvers: []}", "at least 1"),
        ("{approval_lasts: 2d}", "approval_lasts"),
        ("{denny: []}", "denny"),
    ],
)
def test_a_slip_is_an_error_and_never_a_wider_policy(home, written, complaint):
    read = policy_from(Settings.load(None, home))
    assert read() == Policy()
    (home / "housecall.yaml").write_text(f"policy: {written}")
    with pytest.raises(ConfigError, match=complaint):
        read()
