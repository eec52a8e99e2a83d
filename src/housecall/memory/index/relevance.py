"""Whether a run bears on a situation at all. A rank cannot say: something always comes first."""

import numpy as np

from housecall.memory.index.probes import Overlap
from housecall.memory.index.vectors import Numbers

# Shares of the query's weight in words.
NEARLY_ALL = 0.8
LONE_COVERED = 0.3  # when they share one telling word
PAIR_COVERED = 0.25  # two or more
QUOTED = 0.6  # of a short task's words in a long query
SEVERAL = 3  # telling words: "ok" and "done" are seen in every kind of run

# Cosines.
CLOSE = 0.5  # enough alone,
NEAR = 0.35  # enough with a telling word,
FAR = 0.2  # and so low that shared words are chance


def task_fits(words: Overlap | None, lengths: Numbers, cosines: Numbers | None, embedded: Numbers) -> Numbers:
    """For each distinct task."""
    if words is None:
        return np.zeros(len(lengths), bool) if cosines is None else cosines >= CLOSE
    by_words = (
        (words.covered >= NEARLY_ALL)
        | ((words.shared >= 1) & (words.covered >= LONE_COVERED))
        | ((words.shared >= 2) & ((words.covered >= PAIR_COVERED) | (words.shared >= QUOTED * lengths)))
    )
    if cosines is None:
        return by_words
    by_both = cosines >= np.where(by_words, FAR, np.where(words.shared >= 1, NEAR, CLOSE))
    return np.where(embedded, by_both | (words.covered >= NEARLY_ALL), by_words)


def gist_fits(words: Overlap) -> Numbers:
    """A gist has many words, so it must hold more of the query than a task need."""
    return np.asarray(
        words.covered >= np.where(words.shared >= 2, 2 * PAIR_COVERED, np.where(words.shared, NEARLY_ALL, np.inf))
    )


def observation_fits(words: Overlap) -> Numbers:
    """The same error, met on the way to something else."""
    return np.asarray((words.covered >= NEARLY_ALL) & (words.shared >= SEVERAL))
