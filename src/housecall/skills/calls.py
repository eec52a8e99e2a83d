"""Turn a Skill's call into a request, with values from the event."""

import re
from datetime import timedelta

from housecall.core import globs
from housecall.core.catalogue import AFTER, CATALOGUE, TAIL_LINES, Request, window_around
from housecall.core.errors import SkillError
from housecall.core.events import Event
from housecall.core.times import parse_duration
from housecall.skills.promql import fill_promql
from housecall.skills.spec import Call
from housecall.skills.templates import fill, placeholders

EVENT_VALUES = ("service", "namespace", "alert")
LONGEST_REACH = timedelta(days=366)  # past any monitoring system's usual retention


def request_for(call: Call, event: Event) -> Request:
    """Raises SkillError if the call needs a value that the event lacks."""
    values = _event_values(event)
    given = call.parameters
    if missing := placeholders(" ".join(text for texts in given.values() for text in texts)) - values.keys():
        raise SkillError(f"the event has no {', '.join(sorted(missing))}")
    capability = CATALOGUE[call.capability]
    before, after = (_duration(given[name]) if name in given else None for name in ("before", "after"))
    reach = (capability.before if before is None else before, AFTER if after is None else after)
    return Request(
        capability=call.capability,
        services=tuple(fill(pattern, values, globs.escape) for pattern in given.get("services", ())),
        metrics=tuple(fill(pattern, values, globs.escape) for pattern in given.get("metrics", ())),
        window=window_around(event.at, *reach) if event.at and "before" in capability.parameters else None,
        lines=_count(given["lines"]) if "lines" in given else TAIL_LINES,
        before=before,
        after=after,
        by=tuple(sorted(given.get("by", ()))),
        promql=fill_promql(_one(given["promql"]), values) if "promql" in given else "",
        name=_name(given["name"]) if "name" in given else "",
        owner=fill(_one(given["service"]), values) if "service" in given else "",
    )


def check_value(name: str, texts: tuple[str, ...]) -> None:
    """Raise now what `request_for` would raise during an incident."""
    if name in ("before", "after"):
        _duration(texts)
    elif name == "lines":
        _count(texts)
    elif name == "promql":
        fill_promql(_one(texts), {})
    elif name in ("name", "by"):
        for text in texts if name == "by" else [_one(texts)]:
            _name((text,))
    elif name == "service":
        _one(texts)


def _event_values(event: Event) -> dict[str, str]:
    alert = event.alert
    values = dict(zip(EVENT_VALUES, (event.service, event.namespace, alert.name if alert else None), strict=True))
    values |= {f"labels.{name}": value for name, value in (alert.labels if alert else {}).items()}
    return {name: value for name, value in values.items() if value}


def _one(texts: tuple[str, ...]) -> str:
    if len(texts) != 1 or not texts[0].strip():
        raise SkillError("give one text")
    return texts[0].strip()


def _name(texts: tuple[str, ...]) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", name := _one(texts)):
        raise SkillError("give a name of letters, digits and underscores")
    return name


def _duration(texts: tuple[str, ...]) -> timedelta:
    if len(texts) != 1 or (duration := parse_duration(texts[0])) > LONGEST_REACH:
        raise SkillError(f"give one duration, such as 30m, of at most {LONGEST_REACH.days} days")
    return duration


def _count(texts: tuple[str, ...]) -> int:
    if len(texts) != 1 or not texts[0].isdecimal() or len(texts[0]) > 9 or int(texts[0]) < 1:
        raise SkillError("give one whole number above 0")
    return int(texts[0])
