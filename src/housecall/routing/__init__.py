"""The one way to ask a model: choice, caps, failover and the log."""

from housecall.routing.question import Question, Reply
from housecall.routing.router import Router, open_router

__all__ = ["Question", "Reply", "Router", "open_router"]
