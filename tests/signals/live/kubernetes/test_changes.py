"""What a rollout is said to have changed, and when."""

import copy

from hypothesis import given
from hypothesis import strategies as st

from housecall.signals.kubernetes.tree import Tree
from housecall.signals.live.kubernetes.differences import differences, stated_cause
from housecall.signals.live.kubernetes.items import FORMER_REVISIONS, REVISION
from tests.signals.live.kubernetes.scripted import DAY, HOUR, MINUTE

_VALUES = st.text("xyz019", min_size=6, max_size=12).map("q{}".format)


def template(value):
    container = {"name": "app", "image": "app:1", "env": [{"name": "DSN", "value": value}], "args": [f"--key={value}"]}
    metadata = {"annotations": {"note": value}, "labels": {"mark": value}}
    return Tree({"metadata": metadata, "spec": {"containers": [container], "volumes": [{"name": value}]}})


@given(old=_VALUES, new=_VALUES)
def test_a_difference_names_fields_and_no_values(old, new):
    named = ["env DSN changed", "args changed", "volumes changed", "labels changed: mark", "annotations changed: note"]
    assert differences(template(old), template(new)) == (named if old != new else [])


@given(
    value=_VALUES,
    form=st.sampled_from(["set env deploy/a K={}", 'patch deploy a -p \'{{"v": "{}"}}\'', "x --token {}"]),
)
def test_a_recorded_command_is_cut_before_its_values(value, form):
    said = stated_cause("kubectl " + form.format(value))
    assert said.startswith("kubectl ")
    assert value not in said


def test_a_cause_in_words_is_kept():
    assert stated_cause("Ship Tuesday's cache fix - ticket 12") == "Ship Tuesday's cache fix - ticket 12"


def revise(cluster, number, age, emptied=None, former=""):
    deployment = cluster.get("Deployment", "cart")
    new = copy.deepcopy(deployment["spec"]["template"])
    new["spec"]["containers"][0]["image"] = f"shop/cart:{former or number}"
    cluster.replica_set("cart", f"r{number}", new, 0 if emptied else 1, age)
    made = cluster.objects["ReplicaSet"][-1]
    made["metadata"]["annotations"] = {REVISION: str(number), FORMER_REVISIONS: former}
    cluster.write(made, emptied or age)
    return made


def test_scaling_today_does_not_make_last_weeks_rollback_recent(scripted):
    scripted.app("cart")
    scaled = revise(scripted, 3, 20 * DAY, former="1")
    revise(scripted, 2, 8 * DAY, emptied=7 * DAY)
    scripted.write(scaled, MINUTE)
    answer = scripted.fetch("changes.recent", DAY)
    assert (answer.outcome, answer.table.height) == ("empty", 0)
    rows = scripted.fetch("changes.recent", 10 * DAY).table.select("time", "kind").rows()
    assert rows == [(scripted.now - 8 * DAY, "rollout"), (scripted.now - 7 * DAY, "rollback")]


def test_a_rollback_that_cannot_be_dated_is_said_to_be_left_out(scripted):
    scripted.app("cart")
    revise(scripted, 3, 20 * DAY, emptied=HOUR, former="1")
    revise(scripted, 4, 2 * HOUR)
    answer = scripted.fetch("changes.recent", DAY)
    assert answer.table["description"].to_list() == ["image cart:1 -> cart:4; revision 4"]
    assert answer.table.select("version", "previous").rows() == [("4", "3")]
    assert "rollback of cart cannot be dated" in answer.detail


def test_only_the_workloads_that_use_an_edited_config_map_have_changed(scripted):
    scripted.app("cart", envFrom=[{"configMapRef": {"name": "flags"}}])
    scripted.app("web")
    flags = scripted.add("ConfigMap", "flags", data={"fast": "yes"})
    scripted.write(flags, 10 * MINUTE, "f:data", "helm")
    scripted.write(flags, 5 * MINUTE, "f:metadata", "annotator")
    rows = scripted.fetch("changes.recent").table.select("time", "service", "kind", "description").rows()
    assert rows == [(scripted.now - 10 * MINUTE, "cart", "config change", "ConfigMap flags was edited by helm")]
    assert scripted.fetch("changes.recent", services=("w*",)).outcome == "empty"
