"""One second of the load: new alerts fire, older ones resolve, and people and programs read."""

from collections import Counter, deque
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import cycle

import httpx

from benchmarks.storm.serving import WEBHOOK, alert, body

ALERTS_A_SECOND = 10
INCIDENT_SECONDS = 30  # each has a rule of its own, and is diagnosed
FIRING_SECONDS = 45

# The newest incident and run take the place of their names, so that no cache can answer for long.
PAGES = (
    "/incidents",
    "/incidents/{incident}",
    "/runs/{run}",
    "/incidents/{incident}/alerts",
    "/findings",
    "/scorecard",
    "/handover",
    "/fixes",
    "/skills",
)
READS = (
    "/api/v1/alerts",
    "/api/v1/incidents/{incident}",
    "/api/v1/runs/{run}",
    "/api/v1/incidents/{incident}/journal",
    "/api/v1/alerts?incident={incident}",
    "/api/v1/handover",
    "/metrics",
)


class Load:
    def __init__(self, client: httpx.Client, services: Sequence[str]) -> None:
        self.requests = 0
        self.errors: Counter[str] = Counter()
        self.fired: set[str] = set()  # the pods of the alerts that were acknowledged
        self.resolved: set[str] = set()
        self._client, self._services = client, services
        self._firing: deque[list[dict]] = deque()
        self._pages, self._reads = cycle(PAGES), cycle(READS)
        self._newest: dict[str, str] = {}
        self._start = datetime.now(UTC)

    def second(self, number: int) -> None:
        self._fire(number)
        if len(self._firing) > FIRING_SECONDS:
            self._resolve()
        if listing := self._ask("GET", "/api/v1/incidents"):
            for incident in reversed(listing.json()["items"]):
                self._newest["incident"] = incident["id"]
                if incident["run_id"]:
                    self._newest["run"] = incident["run_id"]
        if "run" in self._newest:
            for path in (next(self._pages), next(self._reads)):
                self._ask("GET", path.format(**self._newest), name=path)

    def finish(self) -> None:
        while self._firing:
            self._resolve()

    def _fire(self, second: int) -> None:
        incident, age = divmod(second, INCIDENT_SECONDS)
        if not age:
            self._start = datetime.now(UTC)
        about = {"service": self._services[incident % len(self._services)], "rule": f"HighLatency{incident}"}
        alerts = [alert(second * ALERTS_A_SECOND + n, self._start, **about) for n in range(ALERTS_A_SECOND)]
        self._firing.append(alerts)
        self._post(alerts, self.fired)

    def _resolve(self) -> None:
        ended = {"status": "resolved", "endsAt": datetime.now(UTC).isoformat()}
        self._post([each | ended for each in self._firing.popleft()], self.resolved)

    def _post(self, alerts: list[dict], acknowledged: set[str]) -> None:
        if self._ask("POST", WEBHOOK, json=body(alerts)):
            acknowledged.update(each["labels"]["pod"] for each in alerts)

    def _ask(self, method: str, path: str, name: str = "", **options: object) -> httpx.Response | None:
        self.requests += 1
        try:
            answer = self._client.request(method, path, follow_redirects=True, **options)
        except httpx.TransportError as error:
            self.errors[f"{name or path}: {type(error).__name__}"] += 1
            return None
        if not answer.is_success:
            self.errors[f"{name or path}: {answer.status_code}"] += 1
            return None
        return answer
