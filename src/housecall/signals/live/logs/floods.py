"""When a flood of errors began. An alert fires minutes later, and reading back from there would never get that far."""

from collections.abc import Mapping

import numpy as np

from housecall.signals.live.logs.store import Span

STEPS = 120
RISE = 2.0  # times the earlier rate; less is the ebb and flow of traffic
_SECOND = 10**9


def step_for(span: Span) -> int:
    """Whole seconds, in nanoseconds."""
    return max((span.end - span.start) // STEPS // _SECOND, 1) * _SECOND


def flood_start(counts: Mapping[int, int], span: Span, step: int) -> int | None:
    """A time just before the likeliest rise in rate, if there is one. `counts` is by the start of each step."""
    lines = np.zeros(max(-(-(span.end - span.start) // step), 1))
    for start, count in counts.items():
        lines[min(max((start - span.start) // step, 0), len(lines) - 1)] += count
    steps_before = np.arange(1, len(lines))
    before = np.cumsum(lines)[:-1]
    after = lines.sum() - before
    # Half a line keeps the logarithm of a silent stretch finite.
    rate_before, rate_after = (before + 0.5) / steps_before, (after + 0.5) / (len(lines) - steps_before)
    likelihood = before * np.log(rate_before) + after * np.log(rate_after)
    # The first step is left out: it may be only partly inside the span.
    rises = (rate_after >= RISE * rate_before) & (steps_before > 1)
    if not rises.any():
        return None
    first_loud = int(steps_before[np.argmax(np.where(rises, likelihood, -np.inf))])
    return span.start + (first_loud - 1) * step
