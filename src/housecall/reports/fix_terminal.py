"""A dry run, a fix and a list of fixes in a terminal: how things stand, then why, then what to type."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from housecall.core.approvals import Decision
from housecall.core.fixes import Change, Fix, Status
from housecall.core.previews import Foreseen, Preview
from housecall.core.undoing import changes_made, unsure_changes
from housecall.reports.fixes import STATUS_WORDS, can_undo, story, way
from housecall.reports.screen import BLANK, COMMAND, Entry, Screen, compose
from housecall.reports.text import clock, instant

_STYLES: dict[Status, str] = {"succeeded": "bold green", "unverified": "bold yellow", "stopped": "bold red"}
_PERMISSIONS = {
    "allowed": ("Allowed. ", "green"),
    "needs_approval": ("Needs approval. ", "yellow"),
    "forbidden": ("Forbidden. ", "bold red"),
}
CALLS_SHOWN = 3  # of one strategy; --json has them all


def render_preview(preview: Preview, screen: Screen, command: str = "") -> Text:
    """`command` would carry it out. Without one, that is about to happen."""
    fix = preview.fix
    title = ("DRY RUN", "bold") if command else ("FIX", "bold")
    entries = [
        Entry(
            "",
            screen.wrap(title if preview.possible else ("CANNOT RUN", "bold red"), "  ", fix.task, margin=0),
            margin=0,
        )
    ]
    if command or not preview.possible:
        entries.append(
            Entry(
                "",
                screen.wrap(preview.obstacle, " " * bool(preview.obstacle), "Nothing has been changed.", margin=0),
                margin=0,
            )
        )
    for number, step in enumerate(preview.steps, 1):
        entries += [BLANK, *_step(step, f"Step {number}" if len(preview.steps) > 1 else "Change", screen)]
    entries.append(BLANK)
    if not fix.undoes:
        watched = f"Afterwards, watches until {fix.watch.description}." if fix.watch else ""
        entries.append(Entry("Verify", screen.wrap(watched or "By the device's state alone: no signal to watch.")))
    entries += [Entry("Learned", screen.wrap(note)) for note in fix.foreseen]
    entries += [Entry("Warning", screen.wrap(warning), "bold yellow") for warning in preview.warnings]
    if command and preview.possible:
        entries.append(Entry("Next", screen.step("", f"To carry it out: `{command}`")))
    return compose(entries[:-1] if entries[-1] is BLANK else entries)


def _step(step: Foreseen, label: str, screen: Screen) -> Iterator[Entry]:
    if step.change:
        yield from _change(step.change, label, screen)
    else:
        given = " ".join(f"{name}={value}" for name, value in step.step.arguments.items())
        yield Entry(label, screen.wrap((f"{step.step.action} {given}".strip(), "bold"), f", on {step.step.device}"))
    for place, (strategy, calls) in enumerate(step.calls.items()):
        shown = "; ".join([*calls[:CALLS_SHOWN], *["..."] * (len(calls) > CALLS_SHOWN)])
        yield Entry(
            "By", screen.wrap(f"{'else ' * bool(place)}{strategy.upper()}: ", (shown, "dim"), limit=3, indent=2)
        )
    if step.trouble:
        yield Entry("Trouble", screen.wrap(step.trouble), "bold yellow")
    yield Entry(
        "Policy" if step.permission in _PERMISSIONS else "Note",
        screen.wrap(_PERMISSIONS.get(step.permission, ""), step.reason),
    )
    if step.lines:
        yield Entry("Policy", screen.wrap("To allow it, add this to the configuration:"))
        yield Entry("Policy", [Text(screen.clean(line), COMMAND) for line in step.lines.splitlines()])


def _change(change: Change, label: str, screen: Screen) -> Iterator[Entry]:
    yield Entry(label, screen.wrap((change.summary, "bold")))
    yield Entry("Target", screen.wrap(f"{change.target}, on {change.device}"))
    if change.strategies:
        yield Entry(
            "Undo", screen.wrap(change.undo_summary if change.undo else ("None: it cannot be undone.", "yellow"))
        )


def render_awaiting(changes: Sequence[Change], screen: Screen) -> Text:
    entries: list[Entry] = []
    for change in changes:
        ways = ", else ".join(map(way, change.strategies))
        entries += [*_change(change, "Change", screen), Entry("By", screen.wrap(ways)), BLANK]
    return compose(entries[:-1])


def render_fix(
    fix: Fix, screen: Screen, decisions: Sequence[Decision] | None = None, *, orphaned: bool = False, suffix: str = ""
) -> Text:
    """With `decisions`, its whole history. `orphaned` is whether nothing runs it. `suffix` ends each command."""
    whole = decisions is not None
    status = _unattended(fix) if orphaned else STATUS_WORDS[fix.status]
    title = (status.upper(), _STYLES.get(fix.status, "bold yellow"))
    entries = [Entry("", screen.wrap(title, "  ", fix.task, margin=0), margin=0)]
    if orphaned and fix.status == "running":
        sent = f" This may have been sent: {fix.current.summary}" if fix.current and fix.strategy else ""
        entries.append(Entry("", screen.wrap(f"No process is running it.{sent}", margin=0), margin=0))
    reason = "It has its answer, and no process has taken it up yet." if status == "answered" else fix.reason
    entries += [Entry("", screen.wrap(reason, margin=0), margin=0), BLANK]
    unsure = unsure_changes(fix)
    for change in changes_made(fix):
        label = "Unsure" if change in unsure else "Changed"
        entries.append(Entry(label, screen.wrap(f"{change.summary} ({change.device})", indent=2)))
    for done in fix.done:
        if not done.changed and done.outputs:
            read = ", ".join(f"{name}={value}" for name, value in done.outputs.items())
            entries.append(Entry("Read", screen.wrap(f"{done.change.target}: {read}", indent=2)))
    for change in fix.awaiting:
        entries += _change(change, "Awaits", screen)
    if whole:
        entries += _history(fix, decisions or (), screen)
    entries += [Entry("Warning", screen.wrap(warning), "bold yellow") for warning in fix.warnings]
    entries += [Entry("Next", screen.step("", step)) for step in _next(fix, orphaned, suffix)]
    if can_undo(fix):
        undo = f"To see what taking it back would do: `housecall fixes undo {fix.id}{suffix}`"
        entries.append(Entry("Undo" if fix.status == "succeeded" else "Next", screen.step("", undo)))
    details = "" if whole else f"; `housecall fixes show {fix.id}` has each attempt"
    return compose([*entries, Entry("Fix", screen.wrap((fix.id + details, "dim")), "dim")])


def _unattended(fix: Fix) -> str:
    return "answered" if fix.status == "waiting" else "interrupted"


def _history(fix: Fix, decisions: Sequence[Decision], screen: Screen) -> Iterator[Entry]:
    origins = {"by": fix.asked_by, "for the diagnosis": fix.run_id, "of the incident": fix.incident_id}
    told = [f"{words} {value}" for words, value in (origins | {"to undo the fix": fix.undoes}).items() if value]
    yield Entry("Asked", screen.wrap(" ".join([instant(fix.created_at), *told])))
    answers = [(each.at, f"{each.verdict.capitalize()} by {each.by}. {each.reason}".strip()) for each in decisions]
    for time, text in sorted([*answers, *story(fix)], key=lambda told: told[0]):
        yield Entry("History", screen.wrap((clock(time), "dim"), f" {text}", indent=2))
    for step in fix.remaining if fix.status != "waiting" else ():
        yield Entry("Not done", screen.wrap(f"{step.action} on {step.device}"))
    yield from (Entry("Learned", screen.wrap(note)) for note in fix.foreseen)


def _next(fix: Fix, orphaned: bool, suffix: str) -> Iterator[str]:
    if orphaned:
        yield f"To check how things stand and go on: `housecall fixes resume {fix.id}{suffix}`"
    elif fix.status == "waiting":
        yield f"To let it go on: `housecall approve {fix.id}{suffix}`"
    if fix.status == "waiting" or orphaned:
        yield f"To call it off: `housecall fixes cancel {fix.id}{suffix}`"


def render_fixes(fixes: Sequence[tuple[Fix, bool]], screen: Screen) -> Text:
    """Each with whether nothing is running it."""
    lines = []
    for fix, orphaned in fixes:
        status = _unattended(fix) if orphaned else fix.status
        start = f"{fix.id}  {instant(fix.created_at)}  "
        task = screen.clip(fix.task, max(screen.width - len(start) - 13, 20))
        lines.append(Text.assemble((start, "dim"), (f"{status:11}", _STYLES.get(fix.status, "bold")), "  ", task))
    return Text("\n").join(lines)
