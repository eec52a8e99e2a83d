"""When Python looks for garbage, in a process that is Housecall's own.

The imports make over 200,000 objects and next to no garbage. Left alone, Python would search them hundreds of times
and again at exit, which is a quarter of a short command's time.
"""

import atexit
import gc

FIRST_AFTER = 300_000  # objects: more than a short command ever holds
THEN_EVERY = 10_000  # more than a batch of alerts holds, so that most of it is gone before any search


def postpone() -> None:
    """Call it before the heavy imports. The first collection ends it, so a long command's memory stays flat."""
    gc.set_threshold(FIRST_AFTER)
    gc.callbacks.append(_resume)
    atexit.register(gc.freeze)


def settle() -> None:
    """For a server that has started: a full collection holds all its threads, so leave out what exists by now."""
    gc.freeze()
    _resume()


def _resume(*_: object) -> None:
    gc.set_threshold(THEN_EVERY)
    if _resume in gc.callbacks:
        gc.callbacks.remove(_resume)
