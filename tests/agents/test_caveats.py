"""Warnings that the data is not what its user takes it for."""

from housecall.agents.caveats import unread
from housecall.core.report import SourceStatus
from housecall.signals.live.prometheus.wording import not_read


def test_a_misspelt_service_is_given_its_nearest_name(world):
    world.calm("api", "cart", "mail", "payments")
    assert world.diagnose(service="payment").warnings[0] == "The data has no service payment. Did you mean payments?"
    assert "it has api, cart, mail and 1 more" in world.diagnose(service="zzz").warnings[0]


def test_unread_metrics_are_told_once_and_by_the_applications_own_names():
    stock = [f"go_{number}" for number in range(9)]
    answers = [
        SourceStatus(name="metrics", capability="metrics.series", outcome="data", detail=not_read([*some, "jobs"]))
        for some in (stock, stock[:7])
    ]
    [warning] = unread(answers)
    assert "not read (jobs, go_0, go_1 and" in warning
