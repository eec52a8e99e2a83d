"""The disk that holds the ledger of `payments`. It is simulated, with its past: a forecast needs days of history."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

SERVICE, HOST, PATH = "payments", "db-1", "/var/lib/ledger"
DAY = 86_400
SIZE = 200 * 2**30  # bytes
USED_AT_START, GROWTH_A_DAY = 0.78, 0.06  # shares of its size
DAILY_SWING = 0.004  # it fills faster by day
PAST, STEP = 7 * DAY, 600  # seconds


@dataclass(frozen=True)
class Volume:
    start: float  # Unix time

    def at(self, moment: float) -> dict[str, int]:
        """By metric."""
        days = (moment - self.start) / DAY
        share = USED_AT_START + GROWTH_A_DAY * days + DAILY_SWING * math.sin(math.tau * days)
        return {"ledger_disk_used_bytes": round(SIZE * min(share, 1)), "ledger_disk_size_bytes": SIZE}

    def past(self, now: float) -> Iterator[tuple[int, dict[str, int]]]:
        """Oldest first."""
        return ((moment, self.at(moment)) for moment in range(int(now) - PAST, int(now) + 1, STEP))
