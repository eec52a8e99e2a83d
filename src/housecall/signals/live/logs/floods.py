"""When a flood of errors began. An alert fires minutes later, and reading back from there would never get that far."""

from collections.abc import Iterable, Mapping

import numpy as np

from housecall.signals.live.logs.store import Span

STEPS = 120
RISE = 2.0  # times the earlier rate; less is the ebb and flow of traffic
CLEAR = 12.0  # log-likelihood gained by a rise; about five standard errors, since many places are tried
_SECOND = 10**9


def step_for(span: Span) -> int:
    """Whole seconds, in nanoseconds."""
    return max((span.end - span.start) // STEPS // _SECOND, 1) * _SECOND


def flood_start(histograms: Iterable[Mapping[int, int]], span: Span, step: int) -> int | None:
    """A time just before the clearest rise in any of them. In their sum, a steady flood would hide a new one."""
    gain, first_loud = max((_clearest_rise(each, span, step) for each in histograms), default=(0, 0))
    return span.start + (first_loud - 1) * step if gain >= CLEAR else None


def _clearest_rise(counts: Mapping[int, int], span: Span, step: int) -> tuple[float, int]:
    """How much better two Poisson rates fit than one, and the first step of the higher."""
    lines = np.zeros(max(-(-(span.end - span.start) // step), 1))
    for start, count in counts.items():
        lines[min(max((start - span.start) // step, 0), len(lines) - 1)] += count
    steps_before = np.arange(1, len(lines))
    before = np.cumsum(lines)[:-1]
    after = lines.sum() - before
    # Half a line keeps the logarithm of a silent stretch finite.
    rate, rate_before = (lines.sum() + 0.5) / len(lines), (before + 0.5) / steps_before
    rate_after = (after + 0.5) / (len(lines) - steps_before)
    gains = before * np.log(rate_before / rate) + after * np.log(rate_after / rate)
    # The first step is left out: it may be only partly inside the span.
    gains = np.where((rate_after >= RISE * rate_before) & (steps_before > 1), gains, 0)
    return (float(gains.max()), int(steps_before[gains.argmax()])) if len(gains) else (0, 0)
