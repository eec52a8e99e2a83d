"""Proposed edits and a Skill's history, for a terminal and as JSON."""

from collections.abc import Sequence

from rich.text import Text

from housecall.core.proposals import Proposal, SkillVersion
from housecall.core.redaction import redact
from housecall.reports.screen import BLANK, Entry, Screen, compose
from housecall.reports.text import instant
from housecall.skills.merging import diff

_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "dim"}
_ID_MARGIN = 10


def proposal_row(proposal: Proposal) -> dict[str, object]:
    row = proposal.model_dump(mode="json", exclude={"before", "after", "topic"})
    return row | {"diff": diff(proposal.before, proposal.after)}


def version_row(version: SkillVersion) -> dict[str, object]:
    return version.model_dump(mode="json", exclude={"files", "folder"})


def render_diff(text: str, screen: Screen) -> Text:
    def style(line: str) -> str:
        return next((style for start, style in _STYLES.items() if line.startswith(start)), "")

    return Text("\n").join(Text(screen.clean(line), style(line)) for line in redact(text).splitlines())


def render_proposal(proposal: Proposal, screen: Screen) -> Text:
    title = screen.wrap((proposal.id, "bold"), f" {proposal.skill} ", (f"({_about(proposal)})", "dim"), margin=0)
    lines = [*title, *screen.wrap(proposal.reason, margin=0), *screen.wrap(proposal.note, margin=0), Text()]
    return Text("\n").join([*lines, render_diff(diff(proposal.before, proposal.after), screen)])


def render_proposals(proposals: Sequence[Proposal], screen: Screen) -> Text:
    entries = []
    for each in proposals:
        title = screen.wrap((each.skill, "bold"), (f" ({_about(each)})", "dim"), margin=_ID_MARGIN)
        entries.append(Entry(each.id, title + screen.wrap(each.reason, margin=_ID_MARGIN, limit=2), margin=_ID_MARGIN))
    hint = screen.wrap(("`housecall skills proposals ID` shows one's diff.", "dim"), margin=0)
    return compose([*entries, BLANK, Entry("", hint, margin=0)])


def render_history(versions: Sequence[SkillVersion], screen: Screen) -> Text:
    entries = []
    for each in reversed(versions):
        about = [
            instant(each.created_at),
            each.origin,
            each.author and f"by {each.author}",
            each.run and f"run {each.run}",
        ]
        lines = screen.wrap((", ".join(filter(None, about)), "dim"), margin=5) + screen.wrap(
            each.reason, margin=5, limit=3
        )
        entries.append(Entry(str(each.number), lines, margin=5))
    return compose(entries)


def _about(proposal: Proposal) -> str:
    by, run = proposal.author and f"by {proposal.author}", proposal.run and f"run {proposal.run}"
    return ", ".join(filter(None, [proposal.origin, proposal.status, by, run]))
