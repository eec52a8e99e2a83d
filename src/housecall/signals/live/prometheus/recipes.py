"""How a metric is turned into the series that analysis reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from housecall.core.promql import quote
from housecall.signals.labels import POD_NAME
from housecall.signals.live.prometheus import arithmetic
from housecall.signals.live.prometheus.api import Series
from housecall.signals.live.prometheus.expressions import selector
from housecall.signals.live.prometheus.views import POD_TEMPLATE, POD_WORKLOAD, View

QUANTILES = {"p50": 0.5, "p95": 0.95}
USUAL_BUCKETS = 12


@dataclass(frozen=True)
class Scope:
    """The words in which a recipe is written. They carry what is selected, kept apart and looked back over."""

    matchers: tuple[str, ...]
    by: tuple[str, ...]
    seconds: int
    pod: str | None = None  # the label that POD_WORKLOAD and POD_TEMPLATE are cut from, if `by` has them
    bounds: tuple[str, ...] = ("le",)  # the labels that tell buckets apart

    def call(self, function: str, name: str, *matchers: str) -> str:
        return f"{function}({selector(name, *self.matchers, *matchers)}[{self.seconds}s])"

    def rate(self, name: str, *matchers: str) -> str:
        return self.call("rate", name, *matchers)

    def gauge(self, name: str, *matchers: str) -> str:
        """A bare selector would repeat a dead target's last value for five minutes."""
        return self.call("last_over_time", name, *matchers)

    def over(self, operator: str, inner: str, *also: str) -> str:
        for label, part in ((POD_WORKLOAD, "$1"), (POD_TEMPLATE, "$2")):
            if self.pod and label in self.by:
                inner = f'label_replace({inner}, "{label}", "{part}", "{self.pod}", {quote(POD_NAME)})'
        return f"{operator} by ({', '.join((*self.by, *also))}) ({inner})"

    def total(self, name: str, *matchers: str) -> str:
        return self.over("sum", self.rate(name, *matchers))


Writer = Callable[[Scope], str]


@dataclass(frozen=True)
class Parts:
    """Another way to a recipe's values, from expressions that other recipes need too."""

    writers: tuple[Writer, ...]
    combine: Callable[..., list[Series]]  # takes the series of each


@dataclass(frozen=True)
class Recipe:
    metric: str  # the name of its rows
    family: str  # the real metric whose labels and scrapes it follows
    view: View
    write: Writer
    only: tuple[tuple[str, str], ...] = ()  # labels, each with a pattern that it must match
    keep: tuple[str, ...] = ()  # labels without which its values mean nothing
    weight: int = 1  # about how many series it reads for each of the family's
    whole: bool = False  # every series is kept as it is, with all its labels
    optional: bool = False  # read only if there is room
    parts: Parts | None = None
    buckets: str = ""  # the metric, if its parts are a classic histogram's buckets


def rate_of(name: str) -> Writer:
    return lambda scope: scope.total(name)


def gauge_of(name: str, operator: str = "sum", *matchers: str) -> Writer:
    return lambda scope: scope.over(operator, scope.gauge(name, *matchers))


def quantile_of(name: str, quantile: float, native: bool) -> Writer:
    def write(scope: Scope) -> str:
        return f"histogram_quantile({quantile}, {scope.total(name) if native else _buckets(name, scope)})"

    return write


def quantile_parts(name: str, quantile: float) -> Parts:
    return Parts((partial(_buckets, name),), partial(arithmetic.quantile, quantile))


def _buckets(name: str, scope: Scope) -> str:
    return scope.over("sum", scope.rate(f"{name}_bucket"), *scope.bounds)
