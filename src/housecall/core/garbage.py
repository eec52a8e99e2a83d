"""When Python looks for garbage, in a process that is Housecall's own.

The imports make over 200,000 objects and next to no garbage. Left alone, Python would search them hundreds of times
and again at exit, which is a quarter of a short command's time.
"""

import atexit
import gc
import threading
from contextlib import suppress

FIRST_AFTER = 300_000  # objects: more than a short command ever holds
FIRST_WITHIN = 5.0  # seconds: a long command may never make that many, and a few can hold whole tables
THEN_EVERY = 10_000  # more than a batch of alerts holds, so that most of it is gone before any search


def postpone() -> None:
    """Call it before the heavy imports. It ends with the first collection, or after some seconds."""
    gc.set_threshold(FIRST_AFTER)
    gc.callbacks.append(_resume)
    atexit.register(gc.freeze)
    timer = threading.Timer(FIRST_WITHIN, _resume)
    timer.daemon = True
    timer.start()


def settle() -> None:
    """For a server that has started: a full collection holds all its threads, so leave out what exists by now."""
    gc.freeze()
    _resume()


def _resume(*_: object) -> None:
    gc.set_threshold(THEN_EVERY)
    with suppress(ValueError):  # it has been called before
        gc.callbacks.remove(_resume)
