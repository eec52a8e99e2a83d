"""What a model is shown: numbered items, of which as many are sent as fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from housecall.core.facts import Evidence
from housecall.core.phrases import counted
from housecall.core.report import Passage
from housecall.llm.tokens import count_tokens

ITEM_LIMIT = 400  # characters; the rest of a longer line is a stack trace or a payload
NOTES_LIMIT = 800
MOST_PROMPT = 4000  # tokens, however large the context: more is dearer, and buries what matters

# The order in which items get their room.
ESSENTIAL, STRONG, USEFUL, SPARE = range(4)


@dataclass(frozen=True)
class Item:
    component: str
    text: str
    rank: int = USEFUL
    origin: Evidence | Passage | None = None  # what a citation stands for; None for what may not be cited

    @property
    def limit(self) -> int:
        return ITEM_LIMIT if isinstance(self.origin, Evidence) else NOTES_LIMIT

    @property
    def shown(self) -> str:
        """One line, so that no text in the data can pass for an item or for the task."""
        return one_line(f"{self.component}: {self.text}" if self.component else self.text, self.limit)


@dataclass(frozen=True)
class Dossier:
    setting: str
    task: str
    items: tuple[Item, ...]  # an item's number is its place, from 1
    suspects: tuple[str, ...] = ()
    components: tuple[str, ...] = ()  # every name in the system
    asserted: str | None = None  # the cause, if the computation is sure of one
    cut: tuple[str, ...] = ()  # what was left out before any prompt was written
    about: str = ""  # the run or finding whose confirmation or correction judges the model's answer


@dataclass(frozen=True)
class Page:
    text: str
    items: dict[int, Item]
    cut: tuple[str, ...]


def one_line(text: str, limit: int) -> str:
    line = re.sub(r"[\s\x00-\x1f]+", " ", text[: 4 * limit]).strip()
    return line if len(line) <= limit else f"{line[: limit - 3].rsplit(' ', 1)[0]}..."


def write_page(dossier: Dossier, closing: str, room: int) -> Page:
    head = f"{dossier.setting}\n\nEvidence:"
    tail = f"\n{dossier.task}\n{closing}"
    room = min(room, MOST_PROMPT) - count_tokens(head + tail)
    lines: dict[int, str] = {}
    for number, item in sorted(enumerate(dossier.items, 1), key=lambda pair: pair[1].rank):
        line = f"[{number}] {item.shown}" if item.origin else f"({item.shown})"
        if (size := count_tokens(f"{line}\n")) <= room:
            lines[number] = line
            room -= size
    kept = {number: dossier.items[number - 1] for number in sorted(lines)}
    text = "\n".join([head, *(lines[number] for number in kept), tail])
    return Page(text, kept, (*_losses(dossier.items, list(kept.values())), *dossier.cut))


def _losses(every: Sequence[Item], kept: Sequence[Item]) -> list[str]:
    losses = []
    if len(kept) < len(every):
        losses.append(f"{len(every) - len(kept)} of {counted(len(every), 'item')}, for want of room")
    if long := sum(len(item.text) > item.limit for item in kept):
        losses.append(f"the end of {counted(long, 'long item')}")
    return losses
