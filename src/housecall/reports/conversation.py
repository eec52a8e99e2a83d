"""A question's answer in a terminal."""

from collections.abc import Iterator

from rich.text import Text

from housecall.core.conversation import Exchange
from housecall.reports import entries, explanation
from housecall.reports.screen import BLANK, COMMAND, Entry, Screen, compose


def render_exchange(exchange: Exchange, *, width: int = 80, encoding: str = "utf-8", quoting: bool = False) -> Text:
    """`quoting` puts the question first, for one of several."""
    return compose(_entries(exchange, entries.screen_of(width, encoding), quoting))


def _entries(exchange: Exchange, screen: Screen, quoting: bool) -> Iterator[Entry]:
    if quoting:
        yield Entry("Asked", screen.wrap((exchange.question, "bold")))
    yield Entry("Answer", screen.wrap(exchange.answer))
    yield from (entries.cited(each, screen, 3) for each in exchange.evidence)
    yield from (Entry("Next", screen.step("- ", step)) for step in exchange.next_steps)
    yield from (Entry("Notes", screen.wrap(each.title, (f" ({each.source})", "dim"))) for each in exchange.knowledge)
    yield BLANK
    yield Entry("About", screen.wrap(exchange.service or "the whole system: no service that the data holds was named"))
    yield from explanation.in_full(exchange.explanation, screen)
    if exchange.explanation is None:
        yield Entry("Model", screen.wrap(("No model answered, so this is the computed result alone.", "dim")))
    yield from (Entry("Warning", screen.wrap(warning), "bold yellow") for warning in exchange.warnings)
    if not quoting:
        yield Entry("More", screen.wrap((f"housecall show {exchange.run_id}", COMMAND)))
        yield Entry("More", screen.wrap((f'housecall ask --run {exchange.run_id} "..."', COMMAND)))
