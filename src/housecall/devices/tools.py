"""Run a device's own command-line tool, such as kubectl or adb, in the time that its action has left."""

from collections.abc import Sequence

from housecall.core.deadline import seconds_left
from housecall.devices.local import Ran, run_program
from housecall.devices.stopping import StopError


async def run_tool(name: str, words: Sequence[str], *, most: int) -> Ran:
    """Raises StopError if it could not be started, so that nothing was sent. `most` bounds its output."""
    if (seconds := seconds_left()) <= 0:
        raise StopError("unreachable", f"The time was up before {name} could be run.")
    try:
        return await run_program(words, seconds, most=most)
    except OSError as error:
        lacking = f"Cannot run {words[0]}: {error.strerror}. Install it, or give its path as `program`."
        raise StopError("unreachable", lacking) from None
