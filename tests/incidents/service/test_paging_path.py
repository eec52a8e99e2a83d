"""Real Prometheus and real Alertmanager stand in front of the service."""

from datetime import UTC, datetime, timedelta

from housecall.demo.layout import Fault
from housecall.incidents.polling import MISSING_FOR
from housecall.server.app import create_app
from housecall.store import open_store
from tests.servers.alertmanager import alertmanager
from tests.servers.process import HOST, free_ports, wait_until
from tests.servers.threaded import in_thread
from tests.serving import TOKEN, WEBHOOK, configure, served, service
from tests.watched_shop import watched_shop


def test_a_rule_fires_on_the_broken_shop_and_the_incident_names_the_slow_service(home, tmp_path):
    port, own = free_ports(2)
    with (
        alertmanager(tmp_path / "alertmanager", port, f"http://{HOST}:{own}{WEBHOOK}", TOKEN),
        watched_shop(tmp_path, home, Fault.SLOW_DEPENDENCY, "price", 1, 20, 10, f"{HOST}:{port}") as broken,
    ):
        logs = {"type": "log-files", "paths": [f"{broken.shop.folder}/*.logs.jsonl"]}
        configure(home, sources={"metrics": {"type": "prometheus", "url": broken.url}, "logs": logs})
        # Alertmanager has been trying for a while, as it would while Housecall restarts.
        with served(tmp_path / "housecall", own) as worker, open_store(home) as store:

            def about_web():
                """On a busy machine, the rule may also fire for a moment with no cause behind it."""
                firing = store.incidents.list(service="web", status="open").items
                return [each for each in firing if each.component or each.problem]

            incident = wait_until(about_web, "a diagnosed incident")[0]
            assert (incident.problem, incident.component) == ("", "price")
            assert "HighLatency" in {each["name"] for each in worker.listed("alerts")["items"]}


def test_an_alert_that_ends_while_silenced_is_resolved_by_polling(home, tmp_path):
    (port,), ahead = free_ports(), [timedelta(0)]
    settings = configure(home, incidents={"alertmanagers": [{"url": f"http://{HOST}:{port}"}]})
    labels, start = {"alertname": "DiskFull", "service": "db"}, datetime.now(UTC) - timedelta(minutes=1)
    with (
        service(settings, lambda: datetime.now(UTC) + ahead[0]) as running,
        in_thread(create_app(settings, running.store, service=running, token=TOKEN)) as url,
        alertmanager(tmp_path, port, url + WEBHOOK, TOKEN) as manager,
    ):
        incidents = running.store.incidents
        manager.post(labels, start, start + timedelta(hours=1))
        (incident,) = wait_until(lambda: incidents.list().items, "an incident")
        manager.silence(alertname="DiskFull")
        wait_until(lambda: incidents.episodes().items[0].silenced, "the silence to be seen")
        assert incidents.get(incident.id).status == "open"

        manager.post(labels, start, datetime.now(UTC))
        wait_until(lambda: not manager.alerts(), "the alert to end")

        def resolved():
            ahead[0] += MISSING_FOR
            return incidents.get(incident.id).status == "resolved"

        wait_until(resolved, "the incident to be resolved")
        assert incidents.episodes().items[0].ended_because == "Alertmanager no longer lists it."
