"""A session of `housecall stabilize` in words. Each function gives plain lines, for a terminal or a page."""

from collections.abc import Sequence
from itertools import groupby

from housecall.core.phrases import first_few
from housecall.core.stabilizing import Account, Holding, Moment, Session
from housecall.core.times import exact_duration
from housecall.reports.screen import columns

MOST_NAMED = 4
STATUS_WORDS = {
    "watching": "Watching",
    "waiting": "Waiting for an approval",
    "acting": "Acting",
    "owing": "Not handed back",
    "ended": "Ended",
}
TONES = {"watching": "calm", "waiting": "warn", "acting": "note", "owing": "bad", "ended": "good"}
_SKILL_WIDTH = len("wind down")


def skill_name(skill: str) -> str:
    return skill.replace("_", " ")


def terms(session: Session) -> list[str]:
    """All that an approval covers."""
    rows = [("SERVICE", "KNOB", "FOUND", "RANGE", "BY")] + [
        (
            knob.service,
            knob.name,
            knob.said(knob.original),
            f"{knob.said(knob.minimum)} to {knob.said(knob.maximum)}",
            knob.means,
        )
        for knob in session.knobs
    ]
    return columns(rows) if session.knobs else []


def promise(session: Session) -> str:
    return (
        f"For {exact_duration(session.lasts)}, Housecall may turn these knobs within these ranges "
        "without asking again. Then it puts each back as it was found, unless somebody else has changed it."
        + " A model picks the skills." * (session.commander == "model")
        + f" The skills are those of {session.weights}." * bool(session.weights)
    )


def headline(account: Account) -> str:
    session = account.session
    if account.status == "watching":
        return "It only watches, and changes nothing."
    if account.status == "waiting":
        return "It waits for an approval. Nothing has been changed."
    if account.status == "acting" and session.grant:
        return f"It acts until {session.grant.until:%H:%M:%S} UTC, approved by {session.grant.by}."
    if account.status == "owing":
        return f"NOT handed back: {first_few((_in_force(each) for each in account.owed), MOST_NAMED)}."
    if left := [each.knob.label for each in account.holdings if each.state in ("yielded", "kept")]:
        return f"Every setting is as it was found, except {first_few(left, MOST_NAMED)}."
    if any(each.turned_at for each in account.holdings):
        return "Every setting is back as it was found."
    return "Nothing was changed."


def outcome(account: Account) -> list[str]:
    """The answer, then why, then what to do."""
    lines = [headline(account)] + [f"Why it ended: {account.reason}"] * bool(account.reason)
    noted = [each for each in account.holdings if each.note and (each.owed or each.state != "held")]
    for note, alike in groupby(noted, key=lambda each: each.note):
        if note != account.reason:
            lines.append(f"{first_few((each.knob.label for each in alike), MOST_NAMED)}: {note}")
    if account.status == "owing":
        name = account.session.id
        lines += [
            f"To hand back: `housecall stabilize end {name}`",
            f"To leave it so: `housecall stabilize end {name} --keep`",
        ]
    return lines


def debt(account: Account) -> str:
    """One line, for commands that are about something else."""
    name = account.session.id
    return f"Session {name} is over. {headline(account)} Run `housecall stabilize end {name}`."


def summary(account: Account) -> str:
    """One line, for the next person on call."""
    if account.status == "owing":
        return debt(account)
    session, services = account.session, first_few(account.session.services, MOST_NAMED)
    acted = ""
    if account.status == "ended" and (grant := session.grant):
        acted = f" Approved by {grant.by}, and ended at {session.ended_at or account.seen_at:%m-%d %H:%M} UTC."
    return f"Session {session.id}, of {services}.{acted} {headline(account)} {in_force(account)}".strip()


def in_force(account: Account) -> str:
    """What follows the headline of one that acts. That of one which owes has said it."""
    changed = account.owed if account.status == "acting" else ()
    return f"Until then {first_few(map(_in_force, changed), MOST_NAMED)}." if changed else ""


def holding_state(holding: Holding) -> str:
    return {"held": "changed" if holding.owed else "as found", "returned": "as found", "kept": "kept"}.get(
        holding.state, "changed by somebody else"
    )


def knobs(account: Account) -> list[str]:
    if not account.holdings:
        return terms(account.session)
    rows = [("SERVICE", "KNOB", "FOUND", "LAST SEEN", "RANGE", "STATE")]
    for each in account.holdings:
        knob, said = each.knob, each.knob.said
        bounds = f"{said(knob.minimum)} to {said(knob.maximum)}"
        rows.append((knob.service, knob.name, said(knob.original), said(each.value), bounds, holding_state(each)))
    return columns(rows)


def line(moment: Moment, session: Session) -> str:
    label = "WARNING" if moment.kind == "warning" else skill_name(moment.skill)
    widest = max(map(len, session.services))
    about = f"{moment.service:<{widest}}  {label:<{_SKILL_WIDTH}}  " if moment.service or label else ""
    return f"{moment.at:%H:%M:%S}  {about}{moment.words}"


class Sieve:
    """Keeps what is worth a line. A change gives its own skill and reason, so a skill that changes nothing has none."""

    def __init__(self) -> None:
        self._last: dict[str, object] = {}

    def is_news(self, moment: Moment) -> bool:
        if not moment.is_a_tick:
            return True
        gist = {"hold": moment.words, "proposal": moment.proposed}.get(moment.kind)
        known = moment.service in self._last and self._last[moment.service] == gist
        self._last[moment.service] = gist
        return not known


def news(timeline: Sequence[Moment]) -> list[Moment]:
    return list(filter(Sieve().is_news, timeline))


def listing(accounts: Sequence[Account]) -> list[str]:
    rows = [("ID", "BEGAN (UTC)", "STATUS", "SERVICES", "RESULT")]
    for each in accounts:
        session = each.session
        began, services = f"{session.created_at:%Y-%m-%d %H:%M}", first_few(session.services, 2)
        rows.append((session.id, began, each.status, services, headline(each)))
    return columns(rows)


def _in_force(holding: Holding) -> str:
    knob = holding.knob
    or_else = "" if holding.sending is None else f" or {knob.said(holding.sending)}"
    return f"{knob.label} is {knob.said(holding.value)}{or_else} (was {knob.said(knob.original)})"
