"""A week on call, in a few minutes. `housecall demo --serve` plays it, and the acceptance test watches that.

A chapter does things to the shop, and to Housecall only what an engineer or a pipeline could. It tells what Housecall
answered, whatever that was.
"""

from collections.abc import Callable
from dataclasses import dataclass

from housecall.core.errors import HousecallError
from housecall.core.phrases import first_few
from housecall.demo.week import fixes, overload, rounds
from housecall.demo.week.shift import Shift


@dataclass(frozen=True)
class Chapter:
    title: str
    play: Callable[[Shift], None]  # raises HousecallError if it does not go as its title says


CHAPTERS = (
    Chapter("A bad release is stopped", rounds.stop_a_release),
    Chapter("An overload gives one incident", overload.raise_alerts),
    Chapter("The stabiliser holds the shop up", overload.hold_it_up),
    Chapter("A fix falls back from the API to the command line", fixes.roll_back),
    Chapter("A wrong diagnosis is corrected, and right the next time", fixes.correct),
    Chapter("The second fix learns from the first", fixes.roll_back_again),
    Chapter("Model calls are routed, and their cost shown", rounds.count_the_cost),
    Chapter("An inspection warns of a filling disk", rounds.inspect_the_shop),
    Chapter("The handover sums it up", rounds.hand_over),
)


def play(shift: Shift) -> None:
    with shift.broken:
        for number, chapter in enumerate(CHAPTERS, 1):
            shift.open_chapter(f"{number}. {chapter.title}")
            try:
                chapter.play(shift)
            except HousecallError as error:
                shift.stage.tell(f"This did not go as it should. {error}")
                shift.close_chapter("missed")
            except BaseException:
                shift.close_chapter("called off")
                raise
            else:
                shift.close_chapter("done")
    missed = [str(number) for number, act in enumerate(shift.acts, 1) if act.outcome == "missed"]
    ending = f"These chapters went wrong: {first_few(missed, len(missed))}" if missed else "Every chapter went as told"
    shift.stage.tell(f"The week is over. {ending}. The shop is yours to break.")
