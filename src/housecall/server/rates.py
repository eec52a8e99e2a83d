"""How often each caller may do something."""

from collections import OrderedDict
from datetime import datetime

MOST_CALLERS = 10_000  # beyond this the longest silent is forgotten, so that many addresses cannot fill memory


class Allowances:
    """A token bucket for each caller. Use it from the event loop alone."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second, self._burst = per_second, max(burst, 1)
        self._buckets: OrderedDict[str, tuple[float, datetime]] = OrderedDict()

    def take(self, caller: str, now: datetime) -> bool:
        """Use up one, if there is one."""
        left = self.left(caller, now)
        self._buckets[caller] = (left - 1 if left >= 1 else left, now)
        self._buckets.move_to_end(caller)
        if len(self._buckets) > MOST_CALLERS:
            self._buckets.popitem(last=False)
        return left >= 1

    def left(self, caller: str, now: datetime) -> float:
        left, then = self._buckets.get(caller, (self._burst, now))
        return min(self._burst, left + max((now - then).total_seconds(), 0) * self._per_second)
