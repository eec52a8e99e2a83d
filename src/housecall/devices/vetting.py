"""All that can be wrong with an action, found when it is loaded and not in the middle of a fix."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from housecall.core.actions import Action, Call, Invocation, Value
from housecall.core.errors import ActionError
from housecall.devices.calls import call_placeholders, check_call
from housecall.devices.filling import placeholders, typed
from housecall.devices.kinds import changes, nearest, uses_screen
from housecall.devices.notation import MisplacedError

MOST_SECONDS = 3600  # for `timeout` and `settle`: the target is locked meanwhile

Place = tuple[str | int, ...]


def vet(action: Action) -> None:
    """Raises MisplacedError."""
    _names(action)
    _parameters(action)
    _readings(action)
    _strategies(action)
    _texts(action)
    _promises(action)


def vet_references(action: Action, actions: Mapping[str, Action]) -> None:
    """Raises MisplacedError."""
    for place, invocation in _invocations(action):
        if (other := actions.get(invocation.action)) is None:
            raise MisplacedError(
                place, f"there is no usable action {invocation.action!r}{nearest(invocation.action, list(actions))}"
            )
        if not other.strategies:
            raise MisplacedError(place, f"{other.name} only reads, so it cannot put anything right")
        for name, value in invocation.arguments.items():
            if name not in other.parameters:
                raise MisplacedError(
                    place, f"{other.name} has no parameter {name!r}{nearest(name, list(other.parameters))}"
                )
            if not placeholders(value):
                _fits(other, name, value, place)
        for name, parameter in other.parameters.items():
            if parameter.default is None and name not in invocation.arguments:
                raise MisplacedError(place, f"{other.name} needs a value for {name}")


def _names(action: Action) -> None:
    if len(action.name) > 100 or not re.fullmatch(r"[a-z][a-z0-9]*([._-][a-z0-9]+)*", action.name):
        raise MisplacedError((), "name it with lowercase words, joined by . - or _")
    for part, names in (("parameters", action.parameters), ("state", action.state), ("outputs", action.outputs)):
        for name in names:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
                raise MisplacedError((part, name), "name it with lowercase letters, digits and _")
    if "key" in action.parameters:
        raise MisplacedError(("parameters", "key"), "{key} is the change's idempotency key; choose another name")


def _parameters(action: Action) -> None:
    for name, parameter in action.parameters.items():
        bounded = parameter.minimum is not None or parameter.maximum is not None
        if bounded and parameter.type not in ("integer", "number"):
            raise MisplacedError(("parameters", name), "only an integer or a number has a minimum or maximum")
        for value in (parameter.default, *parameter.choices):
            if value is not None:
                _fits(action, name, value, ("parameters", name))


def _fits(action: Action, name: str, value: Value, place: Place) -> None:
    try:
        typed(action.parameters[name], value)
    except ValueError as error:
        raise MisplacedError(place, f"{name} {error}") from None


def _readings(action: Action) -> None:
    known = list(action.parameters)
    for name, ways in action.state.items():
        if not ways:
            raise MisplacedError(("state", name), "give at least one way to read it")
        for at, way in enumerate(ways):
            _call(way, known, ("state", name, at))
            if changes(way):
                problem = f"{way.operation} may change the device, and the state is read even in a dry run"
                raise MisplacedError(("state", name, at), problem)
        known += [f"state.{name}", f"before.{name}"]


def _strategies(action: Action) -> None:
    for strategy, calls in action.strategies.items():
        for at, call in enumerate(calls):
            place = ("strategies", strategy, at)
            _call(call, [*_known(action), "key"], place)
            if call.pick or call.default is not None:
                raise MisplacedError(place, "`pick` and `default` belong to readings, under `state`")
            if uses_screen(call) and strategy != "gui":
                raise MisplacedError(place, f"{call.operation} uses a screen, so it belongs under `gui`")
        if not any(map(changes, calls)):
            raise MisplacedError(("strategies", strategy), "none of its calls changes anything")


def _call(call: Call, known: Collection[str], place: Place) -> None:
    try:
        check_call(call)
    except ActionError as error:
        raise MisplacedError(place, str(error)) from None
    _use_only(call_placeholders(call), known, place)


def _texts(action: Action) -> None:
    _use_only(placeholders(action.target), action.parameters, ("target",))
    texts: list[tuple[Place, Value]] = [(("change",), action.change)]
    texts += [(("outputs", name), text) for name, text in action.outputs.items()]
    texts += [(place, value) for place, other in _invocations(action) for value in other.arguments.values()]
    for part, conditions in (("precondition", action.precondition), ("postcondition", action.postcondition)):
        for at, each in enumerate(conditions):
            texts += [((part, at), text) for text in (each.value, each.expected, each.otherwise, each.unless)]
            if not placeholders(each.value) | placeholders(each.expected):
                raise MisplacedError((part, at), "it tests no placeholder, such as {state.NAME}, so it never varies")
            if (each.remedy or each.unless) and part == "postcondition":
                raise MisplacedError((part, at), "only a precondition has `remedy` or `unless`")
            if each.unless and not placeholders(each.unless):
                raise MisplacedError((part, at), "`unless` takes a placeholder that is true or false")
    for place, text in texts:
        _use_only(placeholders(text), _known(action), place)


def _promises(action: Action) -> None:
    tested = {name for each in action.postcondition for name in placeholders(each.value) | placeholders(each.expected)}
    if action.strategies and not any(name.startswith("state.") for name in tested):
        problem = "an action that changes anything needs a postcondition on {state.NAME}, to tell whether it worked"
        raise MisplacedError(("postcondition",), problem)
    if not action.strategies and not action.state:
        raise MisplacedError((), "it has neither `state` nor `strategies`, so it would do nothing")
    if action.undo and not action.strategies:
        raise MisplacedError(("undo",), "it has no `strategies`, so there is nothing to undo")
    for name, text in (("description", action.description), ("target", action.target), ("change", action.change)):
        if not text.strip():
            raise MisplacedError((name,), "it may not be empty")
    for name, duration in (("timeout", action.timeout), ("settle", action.settle)):
        if duration.total_seconds() > MOST_SECONDS:
            raise MisplacedError((name,), "it may be an hour at most")


def _known(action: Action) -> list[str]:
    return [*action.parameters, *(f"{when}.{name}" for when in ("state", "before") for name in action.state)]


def _use_only(used: Iterable[str], known: Collection[str], place: Place) -> None:
    for name in sorted(used):
        if name not in known:
            hint = nearest(f"{{{name}}}", [f"{{{each}}}" for each in known])
            raise MisplacedError(place, f"{{{name}}} has no value here (as plain text, write {{{{{name}}}}}){hint}")


def _invocations(action: Action) -> Iterator[tuple[Place, Invocation]]:
    if action.undo:
        yield ("undo",), action.undo
    for at, condition in enumerate(action.precondition):
        if condition.remedy:
            yield ("precondition", at, "remedy"), condition.remedy
