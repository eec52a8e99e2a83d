"""A row of the simulator's settings, as the record that a controller is given."""

import math
from collections.abc import Sequence

from housecall.control.fleet.records import Settings


def as_settings(row: Sequence[float]) -> Settings:
    replicas, shed, retries, concurrency = (None if math.isnan(value) else float(value) for value in row)
    return Settings(_whole(replicas), shed, _whole(retries), _whole(concurrency))


def _whole(value: float | None) -> int | None:
    return None if value is None else round(value)
