"""A diagnosis, an inspection or a training, as the service runs it in a process of its own."""

from datetime import datetime
from pathlib import Path
from typing import Any

from housecall.core import garbage
from housecall.core.config import Settings
from housecall.store import follow, open_store
from housecall.store.origin import as_the_service
from housecall.workflows.isolation import serve_order


def carry_out(order: dict[str, Any]) -> None:
    home, config = Path(order["home"]), Path(order["config"])
    follow(config, home)
    settings = Settings.load(config, home)
    with open_store(home) as store, as_the_service():
        if order["job"] == "diagnosis":
            from housecall.incidents.investigating import investigate

            now = datetime.fromisoformat(order["now"])
            incident = investigate(store, settings, order["incident_id"], order["revision"], now)
            if settings.config.recovery:
                from housecall.incidents.service.offering import ask_for_fix

                ask_for_fix(store, settings, incident, incident.diagnosed_at or now)
        elif order["job"] == "training":
            from housecall.incidents.service.training import train_all

            train_all(store, settings, datetime.fromisoformat(order["now"]))
        else:
            from housecall.api.inspecting import inspect
            from housecall.incidents.notify.delivery import post_findings

            found = inspect(service=order["service"], namespace=order["namespace"], config=config, home=home)
            post_findings(store, settings, found)


if __name__ == "__main__":
    garbage.postpone()
    serve_order(carry_out)
