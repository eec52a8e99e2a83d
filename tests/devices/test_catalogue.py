"""Files of actions, as people write them and get them wrong."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.config import Settings
from housecall.core.errors import ActionError
from housecall.devices.catalogue import load_actions
from housecall.devices.filling import digest
from tests.devices.declaring import parse_actions

SHOP = """\
format: 1
actions:
  shop.deploy:
    description: Run a version, café included
    parameters:
      service: name
      version: {default: 1.10}
    target: service/{service}
    change: Deploy {version}
    state:
      version:
        - http.get: {path: "/services/{service}", pick: version}
        - shell.read: [shopctl, version, {service}]
    postcondition:
      - {value: {state.version}, is: {version}}
    strategies:
      api:
        - http.request: {path: /deploy, json: {to: "{version}", wait: 5, why: no, tag: "5"}}
      cli:
        - shell.run: [shopctl, deploy, "{service}", "{version}"]
    undo: {shop.deploy: {service: "{service}", version: "{before.version}"}}
"""
RUN = 'shell.run: [shopctl, deploy, "{service}", "{version}"]'


def loaded(home, files):
    for name, content in files.items():
        (file := home / "actions" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    catalogue = load_actions(Settings.load(None, home))
    return [name for name in catalogue if not catalogue.is_builtin(name)], catalogue


def test_an_empty_home_has_the_builtin_actions_and_no_problem(home):
    own, catalogue = loaded(home, {})
    assert (own, catalogue.problems) == ([], ())
    assert "host.restart-service" in catalogue


def test_short_forms_and_scalars_mean_what_they_look_like():
    action = parse_actions(SHOP)["shop.deploy"]
    assert action.parameters["version"].default == "1.10"
    assert action.state["version"][1].arguments == {"argv": ["shopctl", "version", "{service}"]}
    assert action.strategies["api"][0].arguments["json"] == {"to": "{version}", "wait": 5, "why": "no", "tag": "5"}
    assert action.postcondition[0].expected == "{version}"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_action(home, encoding):
    _, catalogue = loaded(home, {"team/Shop.YML": ("\r\n" + SHOP.replace("\n", "\r\n")).encode(encoding)})
    assert digest(catalogue["shop.deploy"]) == digest(parse_actions(SHOP)["shop.deploy"])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("format: 1", "format: 2", "needs a newer Housecall"),
        ("format: 1", "", "start it with `format: 1`"),
        ('"/services/{service}"', "/services/{service}", "line 12: not valid YAML.*needs quotes"),
        ("postcondition:", "postconditions:", "line 14: shop.deploy: postconditions: .*did you mean postcondition"),
        ("shell.run", "shell.runn", "line 20: shop.deploy: strategies.cli: .*did you mean shell.run"),
        ("path: /deploy", "pth: /deploy", "line 18: .*takes no 'pth'; did you mean path"),
        ("path: /deploy", "path: deploy", "line 18: .*start it with /"),
        ("path: /deploy, ", "", "path: Field required"),
        ("Deploy {version}", "Deploy {verison}", "line 9: .*did you mean {version}"),
        ("service/{service}", "service/{state.version}", "target: {state.version} has no value here"),
        ("shell.read", "shell.run", "line 13: .*read even in a dry run"),
        ("{state.version}, is", "{before.version}, is", "needs a postcondition on {state.NAME}"),
        ("is: {version}", 'is: {version}, unless: "{service}"', "only a precondition has"),
        ("is: {version}", "equals: {version}", "exactly one of is, is_not"),
        ("undo: {shop.deploy", "undo: {shop.deploi", "line 21: .*did you mean shop.deploy"),
        ('{service: "{service}", version', "{version", "needs a value for service"),
        ("service: name", "service: string", "line 6: .*parameters.service.type"),
        ("default: 1.10", "default: a b", "version must be a name"),
        ("      cli:", "      ssh:", "'api', 'cli' or 'gui'"),
        ("    change:", "    target: x\n    change:", "target is given twice"),
        (RUN, 'shell.run: "shopctl deploy"', "list of words"),
        (RUN, 'shell.run: {argv: "shopctl deploy"}', "list of words"),
        (RUN, 'shell.run: ["{service}"]', "program to run cannot hold a placeholder"),
        (RUN, 'shell.run: [sudo, /bin/bash, -ec, "shopctl deploy {service}"]', "would be run as code"),
        (RUN, "shell.read: [shopctl]", "none of its calls changes anything"),
        (RUN, "browser.click: {role: button, name: Deploy}", "belongs under `gui`"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, said):
    assert old in SHOP
    with pytest.raises(ActionError, match=f"^shop.yaml.*{said}"):
        parse_actions(SHOP.replace(old, new), "shop.yaml")


def test_bad_files_and_bad_neighbours_do_not_cost_a_good_action(home):
    files = {
        "a.yaml": SHOP + "  shop.half: {description: only}\n",
        "binary.yaml": b"\x80\x81",
        "deep.yaml": "[" * 5000,
        "huge.yaml": b"#" * 1_000_001,
        "empty.yaml": "",
        "..data/a.yaml": SHOP,
        "notes.md": "not YAML: [",
    }
    own, catalogue = loaded(home, files)
    assert own == ["shop.deploy"]
    assert len(catalogue.problems) == 5


@pytest.mark.parametrize("name", ["host.restart-service", "host.something-new"])
def test_a_file_cannot_take_a_builtin_name_or_join_its_family(home, name):
    own, catalogue = loaded(home, {"a.yaml": SHOP.replace("shop.deploy", name)})
    assert own == []
    assert "belong to built-in actions" in catalogue.problems[0]
    assert "unit" in catalogue["host.restart-service"].parameters


def test_a_name_declared_twice_is_used_by_neither_nor_by_what_relies_on_it(home):
    relying = SHOP.replace("  shop.deploy:\n", "  shop.hotfix:\n")
    own, catalogue = loaded(home, {"a.yaml": SHOP, "b.yaml": SHOP, "c.yaml": relying})
    assert own == []
    assert "b.yaml declares it too" in catalogue.problems[0]
    assert "shop.hotfix: undo: there is no usable action 'shop.deploy'" in catalogue.problems[1]


@given(st.data())
def test_any_part_replaced_by_anything_loads_or_is_explained(data):
    tree = yaml.load(SHOP, yaml.CBaseLoader)
    node, key = tree, "actions"
    for _ in range(data.draw(st.integers(0, 7))):
        if isinstance(child := node[key], dict | list):
            node, key = child, data.draw(st.sampled_from(list(child if isinstance(child, dict) else range(len(child)))))
    node[key] = data.draw(st.sampled_from([None, 5, "", "x", [], [[]], [None], {}, {"a": {"b": []}}, True]))
    try:
        said = " ".join(parse_actions(yaml.dump(tree, Dumper=yaml.CDumper)))
    except ActionError as error:
        said = str(error)
    assert "shop.deploy" in said or said.startswith("actions.yaml") or node is tree
