"""The second stage of a search: which of the steps that look alike would help, learned from how runs ended."""

from housecall.memory.ranking.branching import Replayable, label_by_branching
from housecall.memory.ranking.reranker import Learned, Reranker
from housecall.memory.ranking.standing import Standing
from housecall.memory.ranking.training import KINDS, Training, Trial, reset, train

__all__ = [
    "KINDS",
    "Learned",
    "Replayable",
    "Reranker",
    "Standing",
    "Training",
    "Trial",
    "label_by_branching",
    "reset",
    "train",
]
