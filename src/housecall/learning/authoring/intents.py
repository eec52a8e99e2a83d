"""What a sentence asks to have done to a Skill, going by its verbs."""

import re
from typing import Literal

from housecall.learning.authoring.wishes import unquoted

Action = Literal["watch", "ignore", "weigh_less", "weigh_more", "note"]

VERB_WORDS = frozenset("mute disregard drop remove skip blame blaming important lower raise track".split())  # noqa: SIM905
_NEGATION = r"(do not|don.t|never|stop|no longer)"
_VERBS: tuple[tuple[Action, str], ...] = (
    ("watch", rf"{_NEGATION} (ignor|forget|skip|mut)\w*"),
    ("ignore", rf"ignore|mute|disregard|^(please )?(drop|remove|skip)|{_NEGATION} (look|check|watch|read|blam|us)\w*"),
    ("weigh_less", r"less (weight|important)|(matters?|counts?) less|lower the weight|too much weight|weigh .* less"),
    ("weigh_more", r"more (weight|important)|(matters?|counts?) more|raise the weight|prioriti[sz]e|weigh .* more"),
    ("watch", r"look (at|for|into)|watch|check|read|monitor|include|consider|add|track"),
)
_REACH = re.compile(
    r"\b(?:back|last|past|previous)\b\D{0,12}(\d{1,4}) ?(m|h|d)(?:in(?:ute)?s?|(?:ou)?rs?|ays?)?\b", re.I
)
# A request begins with its verb. "Ignore the read latency and health check errors" is only one.
_NEXT_REQUEST = re.compile(
    r"(?:[,;.]|\b(?:and|but|then)\b) (?:(?:and|but|then) )*"
    rf"(?=(?:also |instead |please )*(?:{_NEGATION}|ignore|mute|disregard|give|look|watch|monitor|include|consider"
    r"|(?<=also )(?:read|check|add|track)|(?:read|check|add|track) (?:the|for))\b)",
    re.I,
)


def requests(wish: str) -> list[str]:
    """One for each verb. Words with none, such as a reason, stay with the request that follows them."""
    found, start = [], 0
    for gap in _NEXT_REQUEST.finditer(unquoted(wish)):
        before = wish[start : gap.start()].strip()
        if action_of(before) != "note" or reach_of(before):
            found.append(before)
            start = gap.end()
    return [*found, wish[start:]]


def action_of(wish: str) -> Action:
    return next((action for action, verbs in _VERBS if re.search(rf"\b({verbs})\b", unquoted(wish), re.I)), "note")


def reach_of(wish: str) -> str | None:
    """How far back it asks to look."""
    found = _REACH.search(unquoted(wish))
    return found[1] + found[2].lower() if found else None
