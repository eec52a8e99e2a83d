"""One thing that can be acted on: its profile, and the ways into it."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from housecall.core.actions import STRATEGIES, Action, Call, Profile, Strategy, Value
from housecall.core.errors import ActionError
from housecall.core.records import Record
from housecall.core.redaction import MASK, distinctive, redact
from housecall.devices.calls import arguments_of, call_placeholders, described
from housecall.devices.connection import Connection, Result, Status
from housecall.devices.filling import Values
from housecall.devices.kinds import changes, is_vouched, uses_screen
from housecall.devices.picking import picked

READING_SECONDS = 10.0  # for one way to read, unless the action's timeout is shorter or it needs a screen
CHECK_SECONDS = 30.0  # also for a screenshot: a browser has to start, and is slow on a busy machine
GRACE_SECONDS = 5.0  # for a connection to tidy up after its own timeout, before it is abandoned
MOST_DETAIL = 600
MOST_READING = 2**20  # characters; readings are stored with each change

_SILENT: tuple[Status, ...] = ("unreachable", "unknown")


@dataclass(frozen=True)
class State:
    """An action's readings. Unless the status is `ok`, some are missing, and `detail` says why."""

    status: Status
    values: dict[str, Value] = field(default_factory=dict)
    detail: str = ""


class Device:
    def __init__(self, name: str, profile: Profile, connections: Mapping[str, Connection]) -> None:
        self.name = name
        self.profile = profile.model_copy(update={"connections": tuple(connections)})
        self._connections = connections
        self._silent: set[str] = set()  # connections whose last reading got no answer; others are asked first

    def strategies(self, action: Action) -> tuple[Strategy, ...]:
        if not set(action.needs) <= set(self.profile.capabilities):
            return ()
        allowed = STRATEGIES if self.profile.strategies is None else self.profile.strategies
        return tuple(
            each
            for each in STRATEGIES
            if each in allowed and action.strategies.get(each) and all(map(self._has, action.strategies[each]))
        )

    def lacks(self, action: Action) -> str:
        """Why the action cannot run here, or nothing if it can."""
        if missing := [need for need in action.needs if need not in self.profile.capabilities]:
            return f"{self.name} lacks the capability {', '.join(missing)}, which {action.name} needs"
        for name, ways in action.state.items():
            if not any(map(self._has, ways)):
                return f"{self.name} has no {_either(ways)} connection, which {action.name} needs to read {name}"
        if action.strategies and not self.strategies(action):
            offered = ", ".join(f"{name} by {_either(calls, ' and ')}" for name, calls in action.strategies.items())
            return f"{self.name} has none of the strategies of {action.name} ({offered})"
        return ""

    def reads_by_command(self, action: Action) -> bool:
        """Whether reading its state here may run a command that the action's file gives."""
        return any(self._has(way) and is_vouched(way) for ways in action.state.values() for way in ways)

    async def read(self, call: Call, values: Values, seconds: float) -> Result:
        if changes(call):
            raise ActionError(f"{call.operation} may change the device, so it cannot be used to read")
        try:
            arguments = self._arguments(call, values)
        except ActionError as error:
            return self._clean(Result("failed", str(error)))
        return await self._perform(call, arguments, seconds)

    async def change(self, call: Call, values: Values, seconds: float) -> Result:
        """Only `guard` calls this."""
        try:
            arguments = self._arguments(call, values)
        except ActionError as error:
            return self._clean(Result("unreachable", f"Nothing was sent: {error}"))
        return await self._perform(call, arguments, seconds)

    def rehearse(self, calls: Iterable[Call], values: Values) -> list[str]:
        """What would be sent, a line for each call. Raises ActionError if a value cannot be filled in."""
        lines = []
        for call in calls:
            arguments = self._arguments(call, {"key": "KEY", **values})
            written = arguments.model_dump(mode="json", by_alias=True, exclude_unset=True)
            lines.append(redact(described(call.operation, written), self.secrets()))
        return lines

    async def state(self, action: Action, values: Values, *, screens: bool = True, commands: bool = True) -> State:
        """Each reading may use those above it. A denial ends it: another way to read would be a way round."""
        known = dict(values)
        found: dict[str, Value] = {}
        answers: dict[tuple[str, str], Result] = {}  # so that readings of one answer are of one moment
        for name, ways in action.state.items():
            usable = [way for way in ways if self._has(way) and (screens or not uses_screen(way))]
            usable = [way for way in usable if commands or not is_vouched(way)]
            value = await self._reading(usable, known, answers, action.timeout.total_seconds())
            if isinstance(value, Result):
                return State(value.status, found, f"Cannot read {name}: {value.detail}")
            found[name] = known[f"state.{name}"] = value
            known.setdefault(f"before.{name}", value)
        return State("ok", found)

    async def evidence(self, calls: Iterable[Call]) -> bytes | None:
        """A screenshot of where these calls ended, if they used a screen."""
        for key in {call.connection: None for call in calls if self._has(call) and uses_screen(call)}:
            try:
                return await asyncio.wait_for(self._connections[key].evidence(), CHECK_SECONDS)
            except TimeoutError:
                break
        return None

    async def check(self) -> dict[str, Result]:
        checks = (self._bounded(key, each.check(), CHECK_SECONDS) for key, each in self._connections.items())
        return dict(zip(self._connections, await asyncio.gather(*checks), strict=True))

    def secrets(self) -> tuple[str, ...]:
        return distinctive(secret for each in self._connections.values() for secret in each.secrets())

    async def close(self) -> None:
        closing = (asyncio.wait_for(each.close(), 2 * GRACE_SECONDS) for each in self._connections.values())
        await asyncio.gather(*closing, return_exceptions=True)

    def _has(self, call: Call) -> bool:
        return call.connection in self._connections

    def _arguments(self, call: Call, values: Values) -> Record:
        if not self._has(call):
            raise ActionError(f"{self.name} has no {call.connection} connection")
        for name in sorted(call_placeholders(call)) if changes(call) else ():
            if MASK in str(values.get(name, "")):
                raise ActionError(f"{{{name}}} held a secret, which was masked, and the mask must not replace it")
        return arguments_of(call, values)

    async def _reading(
        self, ways: list[Call], values: Values, answers: dict[tuple[str, str], Result], seconds: float
    ) -> Value | Result:
        failures = []
        for way in sorted(ways, key=lambda way: way.connection in self._silent):
            asked = (way.operation, repr(way.arguments))
            if asked not in answers:
                limit = seconds if uses_screen(way) else min(seconds, READING_SECONDS)
                answers[asked] = await self.read(way, values, limit)
            result = answers[asked]
            (self._silent.add if result.status in _SILENT else self._silent.discard)(way.connection)
            if result.status == "refused":
                return result
            value = self._value(way, result, values) if result.status == "ok" else result
            if not isinstance(value, Result):
                return value
            failures.append(value)
        if not failures:
            return Result("failed", f"{self.name} has no way to read it that may be used.")
        statuses = {each.status for each in failures}
        status: Status = "failed" if "failed" in statuses else "unknown" if "unknown" in statuses else "unreachable"
        return Result(status, " ".join(dict.fromkeys(each.detail for each in failures)))

    def _value(self, way: Call, result: Result, values: Values) -> Value | Result:
        try:
            value = picked(way, result.value, values)
        except (LookupError, ActionError) as error:
            return self._clean(Result("failed", f"{way.operation}: {error}."))
        if not isinstance(value, str):
            return value
        if len(value) > MOST_READING:
            return Result("failed", f"{way.operation} gave over {MOST_READING:,} characters. Pick a part.")
        return redact(value.encode(errors="replace").decode(), self.secrets())

    async def _perform(self, call: Call, arguments: Record, seconds: float) -> Result:
        work = self._connections[call.connection].perform(call.operation.partition(".")[2], arguments, seconds)
        return await self._bounded(call.connection, work, seconds)

    async def _bounded(self, key: str, work: Awaitable[Result], seconds: float) -> Result:
        try:
            result = await asyncio.wait_for(work, seconds + GRACE_SECONDS)
        except TimeoutError:
            result = Result("unknown", f"The {key} connection of {self.name} gave no answer within {seconds:.3g} s.")
        except Exception as error:  # noqa: BLE001 - a change may be under way, and its record must not be lost
            result = Result("unknown", f"The {key} connection of {self.name} broke ({type(error).__name__}: {error}).")
        return self._clean(result)

    def _clean(self, result: Result) -> Result:
        words = " ".join(redact(result.detail, self.secrets()).split())
        return replace(result, detail="".join(filter(str.isprintable, words[:MOST_DETAIL])))


def _either(calls: Iterable[Call], joint: str = " or ") -> str:
    return joint.join(dict.fromkeys(call.connection for call in calls))
