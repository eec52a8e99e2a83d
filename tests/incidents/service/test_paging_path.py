"""A real Alertmanager stands in front of the service. tests/test_week.py adds Prometheus and the shop."""

from datetime import UTC, datetime, timedelta

from housecall.incidents.polling import MISSING_FOR
from housecall.server.app import create_app
from tests.servers.alertmanager import alertmanager
from tests.servers.process import HOST, free_ports, wait_until
from tests.servers.threaded import in_thread
from tests.serving import TOKEN, WEBHOOK, configure, service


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
