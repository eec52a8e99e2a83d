"""The demo's errors."""

from housecall.core.errors import HousecallError


class DemoError(HousecallError):
    """The shop cannot be run, broken or recorded as asked."""


class CalledOffError(Exception):
    """The shop is to be mended, or the demo is over."""
