"""The demo's error."""

from housecall.core.errors import HousecallError


class DemoError(HousecallError):
    """The shop cannot be run, broken or recorded as asked."""
