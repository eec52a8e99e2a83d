"""What a question is about, and the answer that needs no model."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches

from housecall.core.conversation import Exchange
from housecall.core.corrections import Correction
from housecall.core.errors import HousecallError
from housecall.core.facts import Evidence, Fact
from housecall.core.gate import GateReport
from housecall.core.inspection import Inspection
from housecall.core.report import Cause, Report, Run
from housecall.core.times import parse_time
from housecall.reports.story import observation

MOST_SHOWN = 3
TYPO = 0.9  # likeness: one letter missing from six
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_AMOUNTS = {None: 1, "a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "five": 5, "ten": 10, "half an": 0.5}
_LENGTH = (
    r"\b(?:(\d{1,4}(?:\.\d+)?) ?|(half an|an?|one|two|three|five|ten) )?"
    r"((?<![a-z])(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?))\b"
)
_DATED = re.compile(r"\d{4}-\d\d-\d\d[T ](?:at )?\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:?\d\d)?", re.I)
_CLOCK = re.compile(
    r"\b(?:at|since|around|about|from|after|yesterday|today) (\d{1,2})(?=:\d\d| ?[ap]\.?m\b)(?::(\d\d))?(?::\d\d)?"
    r" ?(?:([ap])\.?m\b)?([+-]\d\d:\d\d)?"
)
# Parts of a name that people leave out when they say it.
_GENERIC = re.compile(r"service$|^(?:svc|api|app|server|deployment|node|namespace)$")


@dataclass(frozen=True)
class When:
    at: datetime | None = None
    since: timedelta | None = None


def when_in(question: str, now: datetime) -> When:
    """A time with no date is the latest such time up to `now`, and one with no offset is UTC."""
    text = question.lower()
    if dated := _DATED.search(question):
        return When(at=parse_time(dated.group().upper().replace("AT ", "")))
    if clock := _CLOCK.search(text):
        hour, minute, half, offset = clock.groups()
        hour = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        if hour > 23 or int(minute or 0) > 59:
            raise HousecallError(f"The question says {clock.group().strip()!r}, which is no time of day.")
        try:
            told = datetime.fromisoformat(f"2000-01-01T{hour:02}:{minute or '00'}{offset or 'Z'}")
        except ValueError:
            raise HousecallError(f"The question says {offset}, which is no offset from UTC.") from None
        local = now.astimezone(told.tzinfo)
        moment = datetime.combine(local.date(), told.timetz())
        return When(at=(moment - timedelta(days="yesterday" in text or moment > local)).astimezone(UTC))
    if ago := re.search(f"{_LENGTH} ago", text):
        return When(at=now - _length(ago))
    if last := re.search(f"(?:last|past) {_LENGTH}", text):
        return When(since=_length(last))
    return When(since=timedelta(days=2)) if "yesterday" in text else When()


def service_in(question: str, components: Collection[str]) -> str | None:
    """The first that it names: in full, or else by what sets one name apart, as `checkout` does `checkoutservice`."""
    words = re.findall(r"[^\W_]+", question.lower())
    parts = {name: re.findall(r"[^\W_]+", name.lower()) for name in components}
    firsts = [each[0] for each in parts.values() if len(each) > 1]
    spellings: dict[str, set[tuple[bool, str]]] = {}
    for name, own in parts.items():
        prefixed = len(own) > 1 and firsts.count(own[0]) > max(len(parts) / 2, 2)
        short = "".join(_GENERIC.sub("", part) for part in own[prefixed:])
        spellings.setdefault("".join(own), set()).add((False, name))
        spellings.setdefault(short, set()).add((True, name))
    longest = max(map(len, parts.values()), default=0) + 1
    for start in range(len(words)):
        for end in range(min(start + longest, len(words)), start, -1):
            found = sorted(spellings.get("".join(words[start:end]), ()))
            if found and (len(found) == 1 or not found[0][0]):
                return found[0][1]
    slips = (near for word in words for near in get_close_matches(word, spellings, n=1, cutoff=TYPO))
    return next((min(spellings[near])[1] for near in slips if len({name for _, name in spellings[near]}) == 1), None)


def computed_answer(run: Run, question: str, service: str | None, now: datetime) -> Exchange:
    """What the run found, and what it holds on the service that was asked about."""
    blank = Exchange(
        run_id=run.id, asked_at=now, question=question, verdict=run.headline.verdict, service=service, answer=""
    )
    if isinstance(run, Inspection):
        own = [each for each in run.findings if service in (None, each.component)][:MOST_SHOWN]
        said = [each.summary for each in own] or [f"No finding on {service} is open."] * bool(service)
        update = {"evidence": own[0].evidence[:MOST_SHOWN], "next_steps": own[0].next_steps} if own else {}
        return blank.model_copy(update={"answer": joined(run.reason, *said), **update})
    if isinstance(run, GateReport):
        evidence = tuple(each for comparison in run.comparisons for each in comparison.evidence)[:MOST_SHOWN]
        answer = joined(f"The verdict is {run.verdict}.", *run.reasons[:MOST_SHOWN])
        return blank.model_copy(update={"answer": answer, "evidence": evidence, "next_steps": run.next_steps})
    assert isinstance(run, Report)
    return blank.model_copy(update=_diagnosed(run, service))


def as_corrected(exchange: Exchange, correction: Correction) -> Exchange:
    """What an engineer has refuted must not be told again."""
    cause = "nothing was at fault" if correction.answer == "none" else f"the cause is {correction.answer}"
    answer = joined(f"An engineer corrected this diagnosis: {cause}", correction.note)
    word = Evidence(source="correction", query=correction.id, detail=answer)
    return exchange.model_copy(update={"answer": answer, "evidence": (word,), "next_steps": ()})


def _diagnosed(report: Report, service: str | None) -> dict[str, object]:
    first = report.causes[0] if report.causes else None
    facts = [fact for fact in report.facts if fact.component == service][:2]
    said, evidence = [report.reason], list(first.evidence[:MOST_SHOWN] if first else ())
    if first and report.verdict == "cause_found":
        said = [f"The cause is {first.component}.", first.summary]
    elif first:
        said += [f"The best lead, unconfirmed, is {first.component}.", first.summary]
    if service and not (first and first.component == service):
        said.append(_standing(report, service, first, facts))
        evidence = [*evidence[:2], *(fact.evidence[0] for fact in facts)]
    return {
        "answer": joined(*said),
        "evidence": tuple(dict.fromkeys(evidence)),
        "next_steps": first.next_steps[:MOST_SHOWN] if first else (),
    }


def _standing(report: Report, service: str, first: Cause | None, facts: list[Fact]) -> str:
    if first and service in first.affected:
        return f"That {'explains' if report.verdict == 'cause_found' else 'would explain'} the trouble of {service}."
    if own := next((each for each in report.causes if each.component == service), None):
        return f"{service} is a lesser suspect: {own.summary}"
    if facts:
        return f"No check blames {service}. Seen on it: {observation(facts[0])}"
    return f"Nothing unusual was seen on {service} in what was read."


def joined(*sentences: str) -> str:
    return " ".join(each if each.endswith(".") else f"{each}." for each in sentences if each)


def _length(found: re.Match[str]) -> timedelta:
    figure, word, unit = found.groups()
    return timedelta(**{_UNITS[unit[0]]: float(figure) if figure else _AMOUNTS[word]})
