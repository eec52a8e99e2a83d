"""Declared actions: all that Housecall may ever do to a device. Users write them in files, so the format is kept."""

from datetime import timedelta
from typing import Literal

from pydantic import Field, JsonValue

from housecall.core.config import Duration
from housecall.core.records import Record, Texts

Strategy = Literal["api", "cli", "gui"]
STRATEGIES: tuple[Strategy, ...] = ("api", "cli", "gui")  # the order in which they are tried, until experience differs

Value = str | int | float | bool


class Profile(Record):
    """What planners know of a device. It holds no address and no credential."""

    description: str = ""
    """For people, and for a model that plans from a sentence."""
    capabilities: Texts = ()
    """Words of your own. An action's `needs` must all be among them."""
    labels: dict[str, str] = {}
    """Names and values of your own, which people and that model also see."""
    serves: Texts = ()
    """Globs of the components, as diagnoses name them, that an offered fix may act on through this device."""
    strategies: tuple[Strategy, ...] | None = None
    """Use no other strategy on this device. Default: all."""
    connections: tuple[str, ...] = ()


class Parameter(Record):
    # A name has only letters, digits and . _ - : @ +, and cannot pass for an option. A path is absolute, without `..`.
    type: Literal["name", "text", "path", "integer", "number", "boolean"] = "name"
    description: str = ""
    default: Value | None = None  # with none, it is required
    choices: tuple[Value, ...] = ()
    minimum: float | None = None
    maximum: float | None = None


class Call(Record):
    """One operation of a connection. Written `- http.request: {method: POST, path: /reload}`."""

    operation: str  # connection.verb
    arguments: dict[str, JsonValue] = {}  # texts may hold {placeholders}
    pick: str = ""  # in a reading: the dotted path to the value in the answer
    default: Value | None = None  # in a reading: the value when the answer lacks that path

    @property
    def connection(self) -> str:
        return self.operation.partition(".")[0]


class Invocation(Record):
    """Another action, on the same device."""

    action: str
    arguments: dict[str, Value] = {}  # may hold {placeholders}


class Condition(Record):
    value: str  # such as {state.version}
    test: Literal["is", "is_not", "contains", "lacks", "at_least", "at_most"]
    expected: Value  # may hold {placeholders}
    otherwise: str = ""  # what it means when this does not hold
    unless: str = ""  # a placeholder, such as {missing_ok}; while it is true, the condition is not asked
    remedy: Invocation | None = None  # of a precondition: the recovery step that would make it hold


class Action(Record):
    """Placeholders are `{parameter}`, `{state.NAME}` (as read now), `{before.NAME}` (as read before the change) and,
    in strategies, `{key}`, which is the same for every attempt at one change and suits an Idempotency-Key."""

    format: Literal[1] = 1
    name: str
    description: str
    needs: tuple[str, ...] = ()  # capabilities that a device's profile must list
    parameters: dict[str, Parameter] = {}
    target: str  # what is changed, as policies and locks name it
    change: str  # one sentence, for whoever approves it
    state: dict[str, tuple[Call, ...]] = {}  # for each reading, ways to read it; the first that answers counts
    precondition: tuple[Condition, ...] = ()
    postcondition: tuple[Condition, ...] = ()
    strategies: dict[Strategy, tuple[Call, ...]] = {}  # with none, the action only reads
    undo: Invocation | None = None
    outputs: dict[str, str] = {}  # passed on to later steps as {steps.ID.NAME}
    repeatable: bool = False  # whether doing it twice is the same as doing it once
    timeout: Duration = timedelta(seconds=30)  # for one strategy's calls
    settle: Duration = Field(default=timedelta(seconds=10))  # how long the postcondition may take to hold
