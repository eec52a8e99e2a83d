"""Documents and their passages, in a terminal and in Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from housecall.core.documents import Added, Document
from housecall.core.phrases import counted
from housecall.core.report import Passage
from housecall.reports import entries
from housecall.reports import markup as md
from housecall.reports.screen import BLANK, MARGIN, Entry, Screen, compose
from housecall.reports.text import plain_lines

_REMEMBERED = ("run ", "lesson ")  # how the source of an engineer's note starts


def tally(results: Sequence[Added]) -> str:
    outcomes = Counter(each.outcome for each in results)
    kept = [each.document for each in results if each.document and each.outcome != "missing"]
    passages = counted(sum(each.passages for each in kept), "passage")
    how = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.items())
    return f"{counted(len(kept), 'document')} with {passages}: {how}."


def render_list(documents: Sequence[Document], *, width: int = 80, encoding: str = "utf-8") -> Text:
    screen = entries.screen_of(width, encoding)
    lines = []
    for each in documents:
        scope = [
            f"{what} {', '.join(names)}" for what, names in (("for", each.services), ("Skill", each.skills)) if names
        ]
        about = "; ".join([counted(each.passages, "passage"), *scope])
        pieces = [(f"{each.id}  ", "dim"), (each.name, "bold"), (f"  {about}", "dim")]
        lines += screen.wrap(*pieces, margin=0, indent=len(each.id) + 2)
    return compose([Entry("", lines, margin=0)])


def render_passages(passages: Sequence[Passage], *, width: int = 80, encoding: str = "utf-8") -> Text:
    screen = entries.screen_of(width, encoding)
    shown = [entry for each in passages for entry in (BLANK, Entry("", _whole(each, screen, 0), margin=0))]
    return compose(shown[1:])


def _whole(passage: Passage, screen: Screen, margin: int) -> list[Text]:
    """A passage keeps its own lines, since some of them are commands."""
    title = screen.wrap((passage.title, "bold"), (f" ({passage.source})", "dim"), margin=margin)
    return [*title, *(Text(screen.clean(line)) for line in plain_lines(passage.text))]


def in_full(passage: Passage, screen: Screen) -> Entry:
    return Entry("Notes", _whole(passage, screen, MARGIN))


def in_brief(passage: Passage) -> str:
    """A document's passage by where to find it; an engineer's note by its words."""
    if passage.source.startswith(_REMEMBERED):
        return f"{passage.title}: {passage.text}" if passage.text else f"{passage.title}."
    return f"{passage.source}: {passage.title}"


def from_the_team(passages: Sequence[Passage]) -> list[Passage]:
    """Without a Skill's general advice, which is no news on a crowded screen."""
    return [
        each for each in passages if each.source.startswith(_REMEMBERED) or each.source.rpartition(":")[2].isdigit()
    ]


def quoted(passages: Sequence[Passage], level: int = 2) -> Iterator[str]:
    for passage in passages:
        yield f"{'#' * level} Notes: {md.text(passage.title)}"
        yield f"From {md.code(passage.source)}{':' if passage.text else '.'}"
        yield md.quoted(passage.text)
