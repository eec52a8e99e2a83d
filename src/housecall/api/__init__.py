"""The public functions. `housecall` exports them."""

from housecall.api.diagnosis import diagnose

__all__ = ["diagnose"]
