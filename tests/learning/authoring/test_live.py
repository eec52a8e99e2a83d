"""Drafting and mending on a real Prometheus, in which a release renamed a metric."""

from datetime import UTC, datetime, timedelta

from housecall import diagnose
from housecall.api.authoring import new_skill
from housecall.learning import edits
from tests.learning.shops import write_skill
from tests.servers.prometheus import prometheus
from tests.stacks import configure


def samples(now):
    """Two days apart, the pool of checkout fills for the last ten minutes."""
    lines = []
    for name, end in (("db_pool_waiting", now - timedelta(days=2)), ("db_pool_pending", now)):
        for metric, service in ((name, "checkout"), ("queue_depth", "checkout"), ("queue_depth", "web")):
            for ago in range(5400, -1, -30):
                value = 40 if ago < 600 and metric == name else 1 + ago % 90 / 300
                lines.append((metric, service, int(end.timestamp()) - ago, value))
    return "".join(f'{m}{{service="{s}"}} {value} {at}\n' for m, s, at, value in sorted(lines)) + "# EOF\n"


def test_a_draft_and_a_mend_from_live_metrics(home, tmp_path):
    now = datetime.now(UTC)
    write_skill(home)
    with prometheus(tmp_path, openmetrics=samples(now)) as url:
        configure(home, metrics={"type": "prometheus", "url": url})
        assert diagnose(at=now - timedelta(days=2, minutes=8), service="web").causes[0].check == "exhausted"
        assert diagnose(service="web").causes[0].check != "exhausted"
        (mend,) = edits.proposals(home)
        assert "seems to be db_pool_pending now" in mend.reason
        edits.accept(home, mend.id)
        mended = diagnose(service="web")
        assert (mended.causes[0].check, mended.warnings) == ("exhausted", ())
        assert all(source.outcome in ("data", "empty") for source in mended.sources)
        assert "metrics: db_pool_pending" in new_skill("watch the pool of checkout").after["skill.yaml"]
