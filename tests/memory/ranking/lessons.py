"""A small made-up world. Each service has a run that mends it and one that only looks alike, as their tasks do."""

from housecall.core.trajectories import Situation, Trajectory, Turn

SERVICES = [first + second for first in "bdfgklmp" for second in ("arko", "enta", "ilmu", "ovar", "undo", "aspi")]


def run(task, producer, *actions, id=""):
    steps = [Turn(observation="the queue is stuck", action=action) for action in actions]
    return Trajectory(id=id, task=task, producer=producer, success=True, steps=steps)


def task_of(service):
    return f"drain the stuck queue of {service}"


def rivals(service):
    """The untrained ranking prefers the shorter one, which does not help."""
    task = task_of(service)
    return [
        run(task, "ops", "flush", "verify", "close", id=f"good-{service}"),
        run(task, "ops", "wait", id=f"idle-{service}"),
    ]


def at(service, consumer=""):
    return Situation(task=task_of(service), observation="the queue is stuck", consumer=consumer)


class Episode:
    def __init__(self, service, judge=None):
        self.service, self.judge = service, judge

    def situations(self):
        return [at(self.service)]

    def score(self, point, advice):
        if advice is None:
            return 0.5
        return self.judge(advice) if self.judge else float(advice.steps[0].action == "flush")
