"""A real Alertmanager on loopback, with clustering off."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import yaml

from tests.servers.process import HOST, PLAIN, answers, program, running


class Alertmanager:
    def __init__(self, url):
        self.url = url

    def alerts(self):
        return httpx.get(f"{self.url}/api/v2/alerts", **PLAIN).raise_for_status().json()

    def post(self, labels, start, end):
        self._post("alerts", [{"labels": labels, "startsAt": start.isoformat(), "endsAt": end.isoformat()}])

    def silence(self, **labels):
        now = datetime.now(UTC)
        matchers = [{"name": name, "value": value, "isRegex": False} for name, value in labels.items()]
        span = {"startsAt": now.isoformat(), "endsAt": (now + timedelta(hours=1)).isoformat()}
        self._post("silences", {"matchers": matchers, "createdBy": "test", "comment": "maintenance", **span})

    def _post(self, what, body):
        httpx.post(f"{self.url}/api/v2/{what}", json=body, **PLAIN).raise_for_status()


@contextmanager
def alertmanager(folder, port, webhook, token):
    """It sends every alert to the webhook, at once."""
    folder.mkdir(parents=True, exist_ok=True)
    receiver = {"url": webhook, "send_resolved": True, "http_config": {"authorization": {"credentials": token}}}
    config = {
        "route": {"receiver": "housecall", "group_by": ["alertname"], "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "housecall", "webhook_configs": [receiver]}],
    }
    (folder / "alertmanager.yaml").write_text(yaml.safe_dump(config))
    url = f"http://{HOST}:{port}"
    command = [
        program("prometheus-alertmanager"),
        "--config.file=alertmanager.yaml",
        "--storage.path=data",
        "--cluster.listen-address=",
        f"--web.listen-address={HOST}:{port}",
        f"--web.external-url={url}",
    ]
    with running(command, folder, lambda: answers(f"{url}/-/ready")):
        yield Alertmanager(url)
