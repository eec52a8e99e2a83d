"""What a server has freed goes back to the system."""

import os
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")

FREES = """
import time, psutil
from housecall.server import heap
heap.TRIM_SECONDS = 0.01
size = lambda: psutil.Process().memory_info().rss
with heap.kept_trim():
    blocks = [b"x" * 50_000 for _ in range(1000)]
    most = size()
    del blocks[:-1]  # the last keeps the heap from shrinking by itself
    while size() > most - 25_000_000:
        time.sleep(0.01)
"""
LITTERS = """
import gc, time, weakref
from housecall.server import heap
heap.TRIM_SECONDS = 0.01
gc.freeze()
def page(): ...
page.itself, held = page, weakref.ref(page)
gc.collect()  # which makes it old
del page
with heap.kept_trim():
    while held():
        time.sleep(0.01)
"""
THREADS = """
import ctypes, threading
from housecall.server import heap
together = threading.Barrier(5)
with heap.kept_trim():
    for _ in range(4):
        threading.Thread(target=lambda: (b"x" * together.parties * 1000, together.wait())).start()
    together.wait()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.parametrize("program", [FREES, LITTERS], ids=["freed below what is in use", "an old cycle"])
def test_memory_that_is_no_longer_used_is_given_back(program):
    assert subprocess.run([sys.executable, "-c", program], timeout=120, check=False).returncode == 0


@pytest.mark.parametrize(("told", "arenas"), [({}, 1), ({"MALLOC_ARENA_MAX": "3"}, 3)])
def test_threads_share_one_arena_unless_the_operator_says_otherwise(told, arenas):
    environment = {name: value for name, value in os.environ.items() if name != "MALLOC_ARENA_MAX"} | told
    said = subprocess.run([sys.executable, "-c", THREADS], env=environment, capture_output=True, check=True).stderr
    assert said.count(b"Arena ") == arenas
