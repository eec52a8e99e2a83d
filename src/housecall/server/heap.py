"""Keeps a server from holding on to memory that it no longer uses.

glibc gives each thread an arena, up to eight a core. Each stays at the most that it ever held, and a request may come
on any thread. And Python seldom searches its oldest objects, among which drawn pages leave their cycles.
"""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from housecall.workflows.loops import Loop

ARENAS = 1  # Python runs one thread at a time, so they seldom wait for it
TRIM_SECONDS = 30.0

_M_ARENA_MAX = -8  # of malloc.h


@contextmanager
def kept_trim() -> Iterator[None]:
    """Enter it before the threads start. An operator's own MALLOC_ARENA_MAX stands."""
    glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
    if glibc and "MALLOC_ARENA_MAX" not in os.environ:
        glibc.mallopt(_M_ARENA_MAX, ARENAS)

    def trim() -> None:
        if gc.get_freeze_count():  # the server has started, and what it imported is left out of the search
            gc.collect()
        if glibc:
            glibc.malloc_trim(ctypes.c_size_t(0))

    trimming = Loop("trimming", trim, TRIM_SECONDS)
    trimming.start()
    try:
        yield
    finally:
        trimming.stop()
