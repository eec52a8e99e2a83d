"""Slack messages. Every text is of the plain kind, so that nothing in an alert can mention, link or format."""

import json
from itertools import accumulate
from typing import Any

from housecall.core.notices import Bulletin
from housecall.core.phrases import clip
from housecall.core.times import minute_of
from housecall.incidents.notify.channel import Update

# Slack refuses a whole message that is over any of these.
HEADER_LIMIT, TEXT_LIMIT, MOST_BLOCKS = 150, 3000, 50
MOST_BYTES = 12_000  # of the blocks together. Slack gives no figure, and refuses from about 13,200
LINE_LIMIT = 400
MOST_LINES = 3  # of evidence, steps or leads: the rest is one click away
MOST_SERVICES = 8
NOTE_LIMIT = 500

CONFIRM, CORRECT, OPEN = "confirm", "correct", "open"
APPROVE, DENY = "approve", "deny"
TOO_LONG = "It is too long to show in full here. See it in the console."
Block = dict[str, Any]


def incident_message(update: Update, *, buttons: bool) -> dict[str, Any]:
    incident = update.incident
    if incident.merged_into:
        words = f"{incident.title}: merged into incident {update.survivor.id}, which is {update.survivor.status}."
        return _message(words, [_section(words), *_actions(_link(update.link))])
    title = f"{'Resolved: ' * (incident.status == 'resolved')}{incident.title}"
    services = ", ".join(incident.services[:MOST_SERVICES]) + " and more" * (len(incident.services) > MOST_SERVICES)
    facts = (
        incident.severity,
        f"{incident.firing_count:,} of {incident.alert_count:,} alerts firing",
        services,
        f"since {minute_of(incident.opened_at)}",
        incident.noise and f"noise: {incident.noise}",
        incident.feedback,
        f"incident {incident.id}",
    )
    value = f"{incident.id} {incident.run_id}"
    choices = []
    if buttons and incident.run_id:
        may_confirm = not incident.feedback and incident.component
        choices += [_button("That's right", CONFIRM, value=value, style="primary")] if may_confirm else []
        choices.append(_button("Correct it", CORRECT, value=value))
    blocks = [
        {"type": "header", "text": _plain(title, HEADER_LIMIT)},
        _section(update.answer),
        *_reasons(update),
        {"type": "context", "elements": [_plain(" · ".join(filter(None, facts)), TEXT_LIMIT)]},
        *_actions([*choices, *_link(update.link)]),
    ]
    return _message(f"{title}. {update.answer}", blocks)


def _reasons(update: Update) -> list[Block]:
    if not update.causes or update.incident.feedback == "corrected":
        return []
    if not update.incident.component:
        return _list("Leads", [f"{cause.component}: {cause.summary}" for cause in update.causes[:MOST_LINES]])
    first = update.causes[0]
    evidence = [f"{each.source}: {each.detail}" for each in first.evidence[:MOST_LINES]]
    return [*_list(f"Why ({first.confidence:.0%} confidence)", evidence), *_list("Next", first.next_steps[:MOST_LINES])]


def fix_message(title: str, changes: list[str], state: str, facts: str, value: str, link: str) -> dict[str, Any]:
    """`value` is what the buttons send back, if there are to be any. What is cut short cannot be approved here."""
    header = {"type": "header", "text": _plain(title, HEADER_LIMIT)}
    ending = [*([_section(state)] if state else []), {"type": "context", "elements": [_plain(facts, TEXT_LIMIT)]}]
    approve = [_button("Approve", APPROVE, value=value, style="primary")] if value else []
    others = [*([_button("Deny", DENY, value=value, style="danger")] if value else []), *_link(link)]
    shown = _fitting(list(map(_section, changes)), [header, *ending, *_actions([*approve, *others])])
    if len(shown) == len(changes) and all(len(each) <= TEXT_LIMIT for each in changes):
        return _message(title, [header, *shown, *ending, *_actions([*approve, *others])])
    return _message(title, [header, *shown, _section(TOO_LONG), *ending, *_actions(others)])


def text_message(text: str) -> dict[str, Any]:
    return _message(text, [_section(text)])


def bulletin_message(bulletin: Bulletin, link: str) -> dict[str, Any]:
    parts = [block for part in bulletin.parts for block in _list(part.heading, part.lines)]
    header, ending = {"type": "header", "text": _plain(bulletin.title, HEADER_LIMIT)}, _actions(_link(link))
    shown = _fitting(parts, [header, *ending])
    return _message(bulletin.title, [header, *shown, *([] if shown == parts else [_section(TOO_LONG)]), *ending])


def correction_form(metadata: str) -> Block:
    def field(name: str, label: str, limit: int) -> Block:
        element = {"type": "plain_text_input", "action_id": name, "max_length": limit}
        return {"type": "input", "block_id": name, "label": _plain(label), "element": element}

    return {
        "type": "modal",
        "callback_id": CORRECT,
        "private_metadata": metadata,
        "title": _plain("Correct the diagnosis"),
        "submit": _plain("Correct"),
        "blocks": [
            field("cause", "Which component was at fault?", HEADER_LIMIT),
            field("note", "What happened, in one sentence?", NOTE_LIMIT),
        ],
    }


def _message(text: str, blocks: list[Block]) -> dict[str, Any]:
    """`text` is what a phone's notification shows, and the one place where Slack would read `<!channel>`."""
    escaped = clip(text, LINE_LIMIT).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {"text": escaped, "blocks": blocks}


def _fitting(blocks: list[Block], others: list[Block]) -> list[Block]:
    """The first of the blocks, as many as leave room for the others and for saying that some are missing."""
    others = [*others, _section(TOO_LONG)]
    room, blocks = MOST_BYTES - _size(others), blocks[: MOST_BLOCKS - len(others)]
    return [block for block, size in zip(blocks, accumulate(map(_size, blocks)), strict=True) if size <= room]


def _size(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False).encode(errors="replace"))


def _plain(text: str, limit: int = HEADER_LIMIT) -> Block:
    return {"type": "plain_text", "text": clip(text.strip(), limit) or "-", "emoji": False}


def _section(text: str) -> Block:
    return {"type": "section", "text": _plain(text, TEXT_LIMIT)}


def _list(heading: str, lines: list[str] | tuple[str, ...]) -> list[Block]:
    return [_section("\n".join([heading, *(f"• {clip(line, LINE_LIMIT)}" for line in lines)]))] if lines else []


def _button(label: str, action: str, **more: str) -> Block:
    return {"type": "button", "text": _plain(label), "action_id": action, **more}


def _link(link: str) -> list[Block]:
    return [_button("Open in Housecall", OPEN, url=link)] if link else []


def _actions(buttons: list[Block]) -> list[Block]:
    return [{"type": "actions", "elements": buttons}] if buttons else []
