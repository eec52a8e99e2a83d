"""The vocabulary of an inspection's facts."""

from housecall.core.facts import FactKind

_RUNNING_OUT = ("state", "when")  # the state is `filling` or `full`
_GROWING = ("growth", "period")
_BURNING = ("burn", "period", "lasts", "caveat")  # the caveat is a clause with its comma, or empty


def _kind(name: str, meaning: str, *details: str) -> FactKind:
    return FactKind(name=f"risk.{name}", meaning=meaning, details=("namespace", "subject", *details))


KINDS = (
    _kind("disk", "A disk is nearly `full`, is `filling`, or has no known size and is `growing`", *_RUNNING_OUT),
    _kind("memory", "Memory is nearly used up, or will reach its limit", *_RUNNING_OUT),
    _kind("quota", "A quota, pool or balance is nearly used up, or will be", *_RUNNING_OUT),
    _kind("leak", "Memory, descriptors, threads or connections grow steadily", "resource", *_GROWING),
    _kind("latency", "Latency has risen, in a `steady` drift or in a `step` that stayed", "shape", *_GROWING),
    _kind("errors", "The share or rate of errors has risen, in the same ways", "shape", *_GROWING),
    _kind("budget", "Errors use up the error budget faster than the objective allows", *_BURNING),
    _kind("certificate", "A certificate is `expiring` or has `expired`", "state", "when"),
    _kind("target", "Scrape targets are `down`, a probe is `failing`, or a service is `silent`", "state", "period"),
    _kind("restarts", "A workload restarts again and again", "period"),
    _kind("replicas", "A workload is `single` by design, or `degraded` to one replica or none", "state"),
    _kind("log", "An error template is `new`, or is `standing` and so only keeps a finding open", "state", "line"),
    _kind("anomaly", "The last hour lies outside a series' range or season", "direction", "against", "measure"),
)
