"""Corrections, lessons and replays as plain text."""

import textwrap
from collections.abc import Iterable, Sequence

from housecall.core.corrections import Correction, Learned, Replayed
from housecall.core.lessons import Lesson
from housecall.core.phrases import counted, first_few
from housecall.reports.screen import columns
from housecall.reports.text import clock, day, plain, plain_lines

WIDTH = 100
_BLAME = {
    "data": "Missing data: the run held it, but no Skill read it.",
    "reasoning": "Wrong reasoning: the data was read, and misjudged.",
    "unseen": "Missing data.",
}


def learned_text(learned: Learned) -> str:
    said = learned.correction
    verb = "Undone" if said.status == "undone" else "Confirmed" if said.kind == "confirmation" else "Corrected"
    rows = [(verb, f"{learned.id}: {what_changed(said)}"), ("Memory", learned.remembered)]
    rows += [("Retired", f"Lesson {each.id}: {each.title}") for each in learned.retired]
    rows += [("Blame", _BLAME.get(learned.blame, "")), ("Skills", learned.edit)]
    rows += [("Refused", f"The edit breaks {case}.") for case in learned.breaks]
    outcome = {
        "proposed": f"It breaks no settled case. To apply it: housecall skills accept {learned.proposal}",
        "accepted": "It broke no settled case, and is in force.",
    }
    rows += [("Edit", outcome.get(learned.status, ""))]
    rows += [("To undo", f"housecall corrections undo {said.id}")] if said.status == "active" else []
    diff = ["", *plain_lines(learned.diff)] if learned.diff and learned.status != "refused" else []
    return _joined([*_labelled(rows), *diff])


def corrections_text(found: Sequence[Correction]) -> str:
    rows = [
        (
            each.id,
            f"{day(each.created_at)} {clock(each.created_at)[:5]}",
            each.finding or each.run,
            each.author,
            ("" if each.status == "active" else f"({each.status}) ")
            + ("confirmed " if each.kind == "confirmation" else "")
            + what_changed(each)
            + (f": {textwrap.shorten(each.note[:200], 60, placeholder='…')}" if each.note else ""),
        )
        for each in found
    ]
    return _table(("ID", "WHEN (UTC)", "OF", "BY", "SAID"), rows)


def lessons_text(found: Sequence[Lesson]) -> str:
    lines: list[str] = []
    for each in found:
        by = f", from {first_few(each.authors, 3)}" if each.authors else ""
        rows = [
            (each.id, each.title + (" (retired)" if each.status == "retired" else "")),
            ("Known by", each.sign),
            ("Support", f"{counted(each.support, 'case')}{by}: {first_few(each.runs, 4)}"),
            (
                "Against",
                f"{counted(each.against, 'case')}: {first_few(each.contradicted_by, 4)}" if each.against else "",
            ),
        ]
        lines += [*_labelled(rows), ""]
    return _joined(lines[:-1])


def replay_text(found: Sequence[Replayed]) -> str:
    if not found:
        return ""
    right, then, unaided = (
        sum(getattr(each, name) for each in found) for name in ("right", "right_then", "right_unaided")
    )
    head = f"{right} of {counted(len(found), 'case')} right now; {unaided} by the Skills alone; {then} at the time.\n"
    rows = [
        (
            each.finding or each.run,
            each.scene,
            each.expected,
            each.now + " (less sure, or for another reason)" * (each.now == each.expected),
        )
        for each in found
        if not each.right
    ]
    return head + ("\n" + _table(("WRONG", "SCENE", "SHOULD BE", "IS"), rows) if rows else "")


def what_changed(said: Correction) -> str:
    if said.no_action:
        return "needed no action"
    return said.answer if said.answer == said.was else f"{said.answer}, not {said.was}"


def _labelled(rows: Iterable[tuple[str, str]]) -> list[str]:
    return [
        textwrap.fill(
            plain(text), WIDTH, initial_indent=f"{label:<11}", subsequent_indent=" " * 11, break_on_hyphens=False
        )
        for label, text in rows
        if text
    ]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    table = [headings, *([plain(cell) for cell in row] for row in rows)] if rows else []
    return _joined(columns(table))


def _joined(lines: Iterable[str]) -> str:
    return "".join(line + "\n" for line in lines)
