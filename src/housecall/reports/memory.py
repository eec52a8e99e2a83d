"""Shared runs in a terminal. Their text comes from other agents, so all of it is escaped."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from housecall.core.phrases import counted, first_few
from housecall.core.trajectories import Hit, Listed, MemoryStats, Source, Trajectory, Turn
from housecall.reports.screen import BLANK, COMMAND, Entry, Screen, compose
from housecall.reports.text import instant, plain_lines

STEP_MARGIN = 11
BRIEF_LINES = 2  # of a task or an observation, in a list of hits


def tally(added: int, merged: int, replaced: int, rejected: int) -> str:
    counts = ((merged, "already known"), (replaced, "in place of one with the same id"))
    among = ", ".join(f"{number:,} {what}" for number, what in counts if number)
    left_out = f" Left out {counted(rejected, 'row')}." if rejected else ""
    return f"Added {counted(added, 'run')}{f' ({among})' if among else ''}.{left_out}"


def render_hits(hits: Sequence[Hit], screen: Screen) -> Text:
    entries = []
    for hit in hits:
        about = f"{hit.trajectory_id}, by {hit.producer}; score {hit.score:.2f}"
        receipt = f"; receipt {hit.receipt}" if hit.receipt else ""
        heading = screen.wrap((hit.task, "bold"), margin=0, limit=BRIEF_LINES)
        entries += [BLANK, Entry("", heading + screen.wrap((about + receipt, "dim"), margin=0), margin=0)]
        entries += _steps(hit.steps, hit.position, screen, brief=True)
    return compose(entries[1:])


def render_run(run: Trajectory, sources: Sequence[Source], screen: Screen) -> Text:
    outcome = ("succeeded", "green") if run.success else ("failed, so searches leave it out", "red")
    entries = [
        Entry("Task", screen.wrap((run.task, "bold"))),
        Entry("Outcome", screen.wrap(outcome)),
        *(
            Entry("Added", screen.wrap(f"{instant(each.added_at)} by {each.producer}, as {each.id}"))
            for each in sources
        ),
    ]
    return compose([*entries, BLANK, *_steps(run.steps, 0, screen, brief=False)])


def render_list(runs: Sequence[Listed], screen: Screen) -> Text:
    widths = [max(len(screen.clean(getattr(each, name))) for each in runs) for name in ("id", "producer")]
    lines = []
    for each in runs:
        line = Text.assemble(
            (screen.clean(each.id).ljust(widths[0] + 2), "dim"),
            screen.clean(each.producer).ljust(widths[1] + 2),
            ("ok      ", "green") if each.success else ("failed  ", "red"),
            (counted(each.length, "step").rjust(9) + "  ", "dim"),
        )
        lines.append(line.append(screen.clip(each.task, max(screen.width - line.cell_len, 30))))
    return compose([Entry("", lines, margin=0)])


def render_stats(
    stats: MemoryStats, spaces: Sequence[str], ranker: str, standings: dict[str, float], screen: Screen
) -> Text:
    search = f"by words and by meaning ({stats.embedder})" if stats.embedder else "by words"
    if stats.unembedded:
        search += f"; `housecall memory rebuild` embeds the {counted(stats.unembedded, 'run')} that it has not read"
    elif not stats.embedder:
        search += "; `housecall models pull` adds meaning"
    others = [each for each in spaces if each != stats.space]
    rows = [
        ("Space", stats.space + (f" (others: {first_few(others, 10)})" if others else "")),
        ("Runs", f"{stats.runs:,}, of which {stats.successful:,} succeeded; {counted(stats.chunks, 'step')} indexed"),
        ("Search", search),
        ("Ranker", ranker),
    ]
    for each in stats.producers:
        standing = f"; standing {standings[each.name]:+.2f}" if each.name in standings else ""
        rows.append(
            ("Producers", f"{each.name}: {counted(each.runs, 'run')}, {each.successful:,} successful{standing}")
        )
    return compose([Entry(label, screen.wrap(text, margin=STEP_MARGIN), margin=STEP_MARGIN) for label, text in rows])


def _steps(steps: Sequence[Turn], first: int, screen: Screen, *, brief: bool) -> Iterator[Entry]:
    """An action is never shortened or folded: half a command is another command."""
    for number, step in enumerate(steps, first + 1):
        if brief:
            seen = screen.wrap((step.observation, "dim"), margin=STEP_MARGIN, limit=BRIEF_LINES)
        else:
            seen = [Text(screen.clean(line), "dim") for line in plain_lines(step.observation)]
        if seen:
            yield Entry(f"{number:>4} saw", seen, "dim", STEP_MARGIN)
        done = [Text(screen.clean(line), COMMAND) for line in plain_lines(step.action)]
        yield Entry(f"{'' if seen else number:>4} did", done or [Text()], "dim", STEP_MARGIN)
