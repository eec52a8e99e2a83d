import threading

from housecall.core.errors import StoreError
from housecall.workflows.loops import Loop
from tests.servers.process import wait_until


def test_a_loop_outlives_its_failures_and_logs_each_kind_once(caplog):
    troubles, well = [StoreError("It is down.")] * 3 + [SystemExit()], threading.Event()

    def work():
        if troubles:
            raise troubles.pop(0)
        well.set()

    loop = Loop("test", work, 0.001)
    loop.start()
    assert well.wait(60)
    loop.stop(60)
    assert (loop.failures, loop.problem, caplog.text.count("It is down.")) == (4, "", 1)


def test_a_loop_goes_on_while_there_is_more_and_then_waits_to_be_woken():
    passes = []
    loop = Loop("test", lambda: passes.append(1) or len(passes) < 3, 3600)
    loop.start()
    wait_until(lambda: len(passes) == 3, "three passes")
    loop.wake()
    wait_until(lambda: len(passes) == 4, "the woken pass")
    loop.stop(60)
    assert len(passes) == 4
