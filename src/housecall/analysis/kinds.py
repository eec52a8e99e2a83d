"""Every kind of fact that analysis emits: the vocabulary of checks."""

from housecall.analysis.inspection.kinds import KINDS as INSPECTION_KINDS
from housecall.analysis.kubernetes.kinds import KINDS as KUBERNETES_KINDS
from housecall.core.facts import FactKind

_SHIFTS = {
    "latency": "Requests take longer",
    "call_latency": "The service's own outgoing calls take longer",
    "errors": "More requests fail, or fewer succeed",
    "down": "Fewer instances are up or ready",
    "restarts": "Restarts, crashes or kills began",
    "cpu": "CPU use rose",
    "throttling": "The CPU limit holds it back more often",
    "memory": "Memory use rose, or free memory fell",
    "disk": "Disk use rose, or free space fell",
    "disk_io": "Disk reads, writes or waits rose",
    "packet_loss": "Retransmissions or dropped packets rose",
    "saturation": "A queue, pool or count of open things rose",
    "traffic": "The request rate rose or fell",
    "volume": "Bytes, packets or system calls rose or fell",
    "setting": "A limit, quota or desired count changed",
    "other": "A metric whose name tells nothing of its kind rose or fell",
}
_LINE = ("line", "severity")

_TELEMETRY_KINDS = (
    *(
        FactKind(name=f"metric.{name}", meaning=meaning, details=("direction", "shape", "cpu", "instance"))
        for name, meaning in _SHIFTS.items()
    ),
    FactKind(name="metric.vanished", meaning="All of a service's series stopped, while others went on"),
    FactKind(name="metric.standing", meaning="A target was down, a disk full, or most requests failing, all along"),
    FactKind(name="metric.node_latency", meaning="Unrelated workloads on one node slowed", details=("workloads",)),
    FactKind(name="metric.link_latency", meaning="A service slowed, and its own calls too", details=("callees",)),
    FactKind(name="log.new", meaning="A template that the baseline lacks", details=_LINE),
    FactKind(name="log.surge", meaning="A template that comes far more often", details=_LINE),
    FactKind(name="log.gone", meaning="A frequent template that stopped", details=_LINE),
    FactKind(
        name="log.named", meaning="Another service's new errors name this one", details=(*_LINE, "caller", "state")
    ),
    FactKind(name="log.relayed", meaning="A new or surging error or warning about a call that failed", details=_LINE),
    FactKind(name="log.standing", meaning="An error with no baseline to judge it by", details=_LINE),
    FactKind(
        name="log.sequence",
        meaning="Within a span, a line has a new sequel; the outcome is fails, stops, silent or branch",
        details=("outcome", "share", "line"),
    ),
    FactKind(name="trace.self_time", meaning="Time outside any child span rose", details=("share", "spent", "callee")),
    FactKind(name="trace.gap", meaning="Time between a caller's span and its callee's rose", details=("edges",)),
    FactKind(name="trace.errors", meaning="More spans fail with no failed child"),
    FactKind(name="trace.unanswered", meaning="Calls fail, and the callee has no span for them"),
    FactKind(name="trace.standing", meaning="Most spans failed all along"),
    FactKind(name="trace.calls", meaning="Calls per request to one callee changed", details=("direction",)),
    FactKind(
        name="change.recent",
        meaning="A release or other change came near the onset",
        details=("when", "version", "previous"),
    ),
)

KINDS = {kind.name: kind for kind in (*_TELEMETRY_KINDS, *KUBERNETES_KINDS, *INSPECTION_KINDS)}
