"""Values stay what they are, wherever they are put."""

from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.actions import Action, Call, Condition, Parameter
from housecall.core.errors import ActionError
from housecall.devices.calls import arguments_of
from housecall.devices.filling import bind, digest, fill, holds, scope, why_not
from housecall.devices.picking import picked


def taking(**parameter):
    return Action(name="a", description="d", target="t", change="c", parameters={"x": Parameter(**parameter)})


def filled(operation, value, **arguments):
    return arguments_of(Call(operation=operation, arguments=arguments), {"x": value})


@pytest.mark.parametrize(
    ("kind", "given_", "bound"),
    [
        ("integer", "3", 3),
        ("integer", 3.0, 3),
        ("number", "0.5", 0.5),
        ("boolean", "No", False),
        ("name", 7, "7"),
        ("name", "getty@tty1", "getty@tty1"),
        ("path", "/var//log/./app.log/", "/var/log/app.log"),
        ("text", "two\r\nlines é", "two\r\nlines é"),
    ],
)
def test_arguments_take_their_declared_type(kind, given_, bound):
    assert repr(bind(taking(type=kind), {"x": given_})) == repr({"x": bound})


@pytest.mark.parametrize(
    ("kind", "given_"),
    [
        *(("name", each) for each in ("--force", "a b", "a/b", "a..b", "*", "", "a\n", "x" * 254)),
        *(("path", each) for each in ("etc", "/var/log/../x", "/a\nb", "/a\u202eb")),
        *(("integer", each) for each in (True, "1.5", "9" * 5000)),
        *(("number", each) for each in ("nan", "1e999")),
        ("text", "\x1b[2J"),
        ("boolean", "maybe"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_arguments_of_the_wrong_shape_are_refused(kind, given_):
    with pytest.raises(ActionError, match=r"^a: x "):
        bind(taking(type=kind), {"x": given_})


def test_bounds_choices_defaults_and_strangers():
    action = taking(type="integer", minimum=1, maximum=5, default=2)
    assert bind(action, {}) == {"x": 2}
    for wrong, arguments, said in [
        (action, {"x": 0}, "at least 1"),
        (action, {"x": 6}, "at most 5"),
        (action, {"y": 1}, "no parameter 'y'"),
        (taking(), {}, "needs a value for x"),
        (taking(choices=("a", "b")), {"x": "c"}, "one of a, b"),
    ]:
        with pytest.raises(ActionError, match=said):
            bind(wrong, arguments)


def test_a_value_is_not_filled_again_and_other_braces_are_text():
    assert fill('{a} {{a}} {"k": {b}} {{.Name}}', {"a": "{b}", "b": True}) == '{b} {a} {"k": true} {{.Name}}'


@given(st.text(st.sampled_from("a./\\?#%& é"), max_size=6))
def test_a_value_is_one_segment_of_a_path_or_is_refused(value):
    try:
        path = filled("http.get", value, path="/a/{x}/b").path
    except ActionError:
        assert not value or "." in value
        return
    _, _, segment, _ = path.split("/")
    assert unquote(segment) == value
    assert not {"?", "#"} & set(segment)
    assert ".." not in unquote(path).split("/")


def test_a_value_cannot_become_an_option():
    with pytest.raises(ActionError, match="pass for an option"):
        filled("shell.run", "-n", argv=["echo", "{x}"])
    assert filled("shell.run", "-n", argv=["echo", "--is={x}", "--", "{x}"]).argv == ("echo", "--is=-n", "--", "-n")


def test_json_keeps_types_and_everything_else_is_text():
    request = filled("http.request", 3, path="/", query={"n": "{x}"}, json={"n": "{x}", "said": "{x} pods"})
    assert (request.query, request.document) == ({"n": "3"}, {"n": 3, "said": "3 pods"})
    with pytest.raises(ActionError, match="line break"):
        filled("http.get", "a\r\nX-Other: b", path="/", headers={"X-Why": "{x}"})


@pytest.mark.parametrize(
    ("found", "test", "expected", "result"),
    [
        ("3", "is", 3, True),
        (3.0, "is", "3", True),
        ("True", "is", True, True),
        ("1.10", "is", "1.1", False),
        ("1.10", "is", 1.1, False),
        (1, "is", True, False),
        ("", "is", False, False),
        ("a", "is_not", "b", True),
        ("10", "at_least", 9, True),
        ("n/a", "at_most", 9, False),
        ("abc", "contains", "b", True),
        ("abc", "lacks", "b", False),
    ],
)
def test_conditions_compare_as_a_person_would(found, test, expected, result):
    assert holds(Condition(value="{state.v}", test=test, expected=expected), scope({}, state={"v": found})) is result


def test_an_unmet_condition_says_what_was_found():
    condition = Condition(value="{state.version}", test="is", expected="{before.version}")
    assert why_not(condition, scope({}, before={"version": "v1"}, state={"version": "v2"})) == "version is v2, not v1"


def test_picking_finds_keys_with_dots_items_and_lengths():
    answer = {"labels": {"app.io/name": "cart"}, "pods": [{"name": "a.b", "up": True}], "inner": '{"n": 1}'}

    def pick(path, within=answer, **more):
        return picked(Call(operation="http.get", pick=path, **more), within, {"x": "a.b"})

    found = [pick(path) for path in ("labels.app.io/name", "pods.name={x}.up", "pods.#", "pods.-1.name", "inner.n")]
    assert found == ["cart", True, 1, "a.b", 1]
    assert pick("locked", default=False) is False
    with pytest.raises(LookupError, match="has no locked"):
        pick("locked", "<html>Sign in</html>", default=False)


def test_the_digest_follows_the_declaration():
    assert digest(taking(maximum=5)) == digest(taking(maximum=5, type="name")) != digest(taking(maximum=50))
