import subprocess
import sys

import pytest

from housecall.core.garbage import FIRST_AFTER, THEN_EVERY

MAKES_GARBAGE = """
import gc, sys
from housecall.core import garbage
garbage.FIRST_WITHIN = 3600
garbage.postpone()
{started}
waiting = []
for _ in range(2 * garbage.FIRST_AFTER):
    loop = []
    loop.append(loop)
    waiting.append(gc.get_count()[0])
print(max(waiting), max(waiting[garbage.FIRST_AFTER :]))
"""


@pytest.mark.parametrize(("started", "first"), [("", FIRST_AFTER), ("garbage.settle()", THEN_EVERY)])
def test_collecting_is_put_off_only_once_and_not_for_a_server_that_has_started(started, first):
    printed = subprocess.check_output([sys.executable, "-c", MAKES_GARBAGE.format(started=started)])
    assert [int(each) for each in printed.split()] == pytest.approx([first, THEN_EVERY], rel=0.1)


RUNS_LONG = """
import threading, weakref
from housecall.core import garbage
garbage.FIRST_WITHIN = 0
garbage.postpone()
for thread in threading.enumerate()[1:]:
    thread.join()
def table(): ...
table.itself, held = table, weakref.ref(table)
del table
kept = [[] for _ in range(2 * garbage.THEN_EVERY)]
print(held() is None)
"""


def test_a_long_command_that_makes_few_objects_collects_its_garbage_too():
    assert subprocess.check_output([sys.executable, "-c", RUNS_LONG], text=True) == "True\n"
