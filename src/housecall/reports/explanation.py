"""A model's explanation in a terminal and in Markdown, always marked as the model's."""

from collections.abc import Iterator

from housecall.core.report import Explanation
from housecall.reports import entries
from housecall.reports import markup as md
from housecall.reports import story as says
from housecall.reports.entries import FIRST, MUST, SECOND, Ranked
from housecall.reports.screen import Entry, Screen


def in_brief(said: Explanation | None, screen: Screen) -> Ranked:
    if said is None:
        return
    if said.promoted:
        yield MUST, Entry("Model", screen.wrap(says.promotion(said), limit=2))
    # One entry, so that the words are never shown without their author.
    words = screen.wrap((said.text, "italic"), limit=4)
    yield FIRST, Entry("Model", [*words, *screen.wrap((says.byline(said), "dim"), limit=2)])
    if said.cut:
        yield SECOND, Entry("Model", screen.wrap((says.remarks(said)[-1], "dim"), limit=1))


def in_full(said: Explanation | None, screen: Screen) -> Iterator[Entry]:
    if said is None:
        return
    yield Entry("Model", screen.wrap((said.text, "italic")))
    yield from (Entry("Model", screen.wrap((line, "dim"))) for line in (says.byline(said), *says.remarks(said)))
    yield from (Entry("It cites", entries.cited(each, screen, None).lines) for each in said.evidence)
    yield from (Entry("It cites", screen.wrap(each.title, (f" ({each.source})", "dim"))) for each in said.knowledge)


def markdown(said: Explanation | None, level: int = 2) -> Iterator[str]:
    if said is None:
        return
    yield f"{'#' * level} The model's explanation"
    yield said.text and f"> {md.text(said.text)}"
    yield " ".join(map(md.text, [says.byline(said), *says.remarks(said)]))
    passages = (f"{md.text(each.title)}, from {md.code(each.source)}" for each in said.knowledge)
    yield md.bullets([*map(md.cited, said.evidence), *passages])
