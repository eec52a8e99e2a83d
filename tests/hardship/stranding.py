"""Run as a program: the disk fills while a job runs, and has room again once the engine has complained of it."""

import logging
import resource
import threading

from dbos import DBOS

from housecall.core.home import home
from housecall.store import open_store
from housecall.workflows.worker import Worker
from tests.servers.process import wait_until

_, MOST = resource.getrlimit(resource.RLIMIT_FSIZE)
complained, ran = threading.Event(), []


class Listener(logging.Handler):
    def emit(self, record):
        complained.set()


@DBOS.workflow(name="filling")
def job(name):
    ran.append(name)
    if name == "first":
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, MOST))


if __name__ == "__main__":
    logging.getLogger("dbos").addHandler(Listener())
    with open_store(home()) as store:
        (worker := Worker(store, {"jobs": 1})).start(0.05)
        DBOS.enqueue_workflow("jobs", job, "first")
        complained.wait()
        resource.setrlimit(resource.RLIMIT_FSIZE, (MOST, MOST))
        DBOS.enqueue_workflow("jobs", job, "second")
        try:
            wait_until(lambda: len(ran) == 2, "the second job")
        finally:
            worker.stop(0)
    print(*ran)
