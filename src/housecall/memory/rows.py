"""What a producer or a consumer sends, into records that are safe to keep."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from housecall.core.errors import HousecallError
from housecall.core.redaction import redact
from housecall.core.trajectories import CONTEXT, Situation, Trajectory, Turn
from housecall.memory.messages import as_text, read_messages
from housecall.store.values import storable

MOST_STEPS = 10_000
MOST_CHARACTERS = 32_000  # of a task, an observation or an action: some 8,000 tokens, and five of them make a hit
LONGEST_NAME = 200
LONGEST_QUERY = 1_000_000  # characters in any one text of a situation
_CUT = "\n[… {:,} characters cut …]\n"


def trajectory_of(row: object, producer: str | None = None) -> Trajectory:
    """`producer` is for a row that names none. Raises HousecallError, which quotes nothing from the row."""
    if isinstance(row, Trajectory):
        row = row.model_dump()
    if not isinstance(row, Mapping):
        raise HousecallError("a row must be a JSON object, with task, producer, success, and steps or messages")
    try:
        turns = _turns(row)
    except RecursionError:
        raise HousecallError("it is nested too deeply") from None
    task = row.get("task")
    if not isinstance(task, str) or not task.strip():
        raise HousecallError("task: give what the agent was asked to do, as text")
    if row.get("success") not in (True, False):
        raise HousecallError("success: give true or false")
    if not (name := _name("producer", row.get("producer")) or _name("producer", producer)):
        raise HousecallError("producer: name the agent that made the run")
    return Trajectory(
        id=_name("id", row.get("id")),
        task=cleaned(task),
        producer=name,
        success=bool(row["success"]),
        steps=tuple(Turn(observation=cleaned(observation), action=cleaned(action)) for observation, action in turns),
    )


def situation_of(given: Situation) -> Situation:
    """Cleaned as stored runs are, so that like meets like, and so that a ranker may keep it."""
    texts = [
        given.task,
        given.observation,
        *(text for each in given.recent for text in (each.observation, each.action)),
    ]
    if max(map(len, texts)) > LONGEST_QUERY or len(given.recent) > MOST_STEPS:
        raise HousecallError(f"A search takes at most {MOST_STEPS:,} steps, and {LONGEST_QUERY:,} characters a text.")
    if not given.task.strip():
        raise HousecallError("The task is empty. Say what the agent is to do.")
    unread = len(given.recent) - CONTEXT  # nothing looks at what was seen before that, and redacting it takes time
    recent = (
        Turn(observation="" if place < unread else cleaned(each.observation), action=cleaned(each.action))
        for place, each in enumerate(given.recent)
    )
    return Situation(
        task=cleaned(given.task),
        recent=tuple(recent),
        observation=cleaned(given.observation),
        consumer=cleaned(given.consumer)[:LONGEST_NAME],
    )


def turns_of(lines: Iterable[tuple[int, object]]) -> list[Turn]:
    turns = (_turn(f"Line {number} of the steps", row) for number, row in lines)
    return [Turn(observation=observation, action=action) for observation, action in turns]


def cleaned(text: str) -> str:
    """Redacted before it is cut: half of a private key no longer looks like one."""
    text = redact(unicodedata.normalize("NFC", storable(text)).replace("\r\n", "\n").strip())
    if len(text) <= MOST_CHARACTERS:
        return text
    half = (MOST_CHARACTERS - 2 * len(_CUT)) // 2  # output often says what matters last
    return text[:half] + _CUT.format(len(text) - 2 * half) + text[-half:]


def _name(field: str, value: object) -> str:
    if value is None:
        return ""
    if type(value) not in (str, int):
        raise HousecallError(f"{field}: give it as text")
    if len(name := str(value).strip()) > LONGEST_NAME:
        raise HousecallError(f"{field}: it is longer than {LONGEST_NAME} characters")
    return cleaned(name)


def _turns(row: Mapping[str, Any]) -> list[tuple[str, str]]:
    field = "messages" if row.get("messages") and not row.get("steps") else "steps"
    given = row.get(field)
    if not isinstance(given, list | tuple) or not given:
        raise HousecallError("give steps or messages, as a list that is not empty")
    too_many = HousecallError(f"{field}: a run may have at most {MOST_STEPS:,} steps")
    if len(given) > MOST_STEPS * (1 if field == "steps" else 4):
        raise too_many
    turns = (
        read_messages(given)
        if field == "messages"
        else [_turn(f"steps.{place}", each) for place, each in enumerate(given)]
    )
    if len(turns) > MOST_STEPS:
        raise too_many
    if not any(action.strip() for _, action in turns):
        raise HousecallError(f"{field}: the agent does nothing in them")
    return turns


def _turn(where: str, step: object) -> tuple[str, str]:
    if isinstance(step, Turn):
        return step.observation, step.action
    if isinstance(step, HousecallError):  # its line could not be read
        raise HousecallError(f"{where}: {step}")
    if not isinstance(step, Mapping) or step.get("action") is None:
        raise HousecallError(f"{where}: give an object with an observation and an action")
    return as_text(step.get("observation")), as_text(step["action"])
