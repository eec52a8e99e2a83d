"""Fixes: the dry run, and asking for one or calling it off. `attending` and `flows` carry them out, on DBOS."""

from housecall.api.fixing.orders import cancel, find, submit
from housecall.api.fixing.previewing import preview_offer, preview_task, preview_undo

__all__ = ["cancel", "find", "preview_offer", "preview_task", "preview_undo", "submit"]
