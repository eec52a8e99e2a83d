"""Rows and searches, briefly."""

from housecall.core.trajectories import Situation, Turn

DISK = [("disk 98% full on /var", "du -sh /var/*"), ("41G /var/log", "logrotate --force"), ("disk 40% full", "done")]


def row(task="Free disk space on the database host", steps=DISK, **fields):
    turns = [{"observation": observation, "action": action} for observation, action in steps]
    return {"task": task, "producer": "ann", "success": True, "steps": turns} | fields


def at(task, steps=(), observation=""):
    recent = tuple(Turn(observation=seen, action=done) for seen, done in steps)
    return Situation(task=task, recent=recent, observation=observation)


def found(memory, task):
    return [each.trajectory_id for each in memory.search(at(task))]
