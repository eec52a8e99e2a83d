"""Find the programs, write their configuration, and run them on loopback."""

import json
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path
from typing import Self

from housecall.demo import volume
from housecall.demo.errors import DemoError
from housecall.demo.layout import HOST, SERVICES
from housecall.demo.monitoring import relay, tether
from housecall.demo.monitoring.relay import VOLUME, volume_line
from housecall.demo.shop import Shop
from housecall.demo.wire import Connections

NAMES = {
    "prometheus": ("prometheus",),
    "promtool": ("promtool",),
    "alertmanager": ("alertmanager", "prometheus-alertmanager"),  # the second is Debian's
}
HOW_TO_GET = (
    "On Debian or Ubuntu, `apt install prometheus prometheus-alertmanager`; or see https://prometheus.io/download."
)
START_LIMIT = 120.0  # seconds; it takes one or two unless the machine is swamped
LOOK_SECONDS = 0.1


def find_programs() -> dict[str, str | None]:
    """On PATH alone. Nothing is ever downloaded."""
    return {program: next(filter(None, map(shutil.which, names)), None) for program, names in NAMES.items()}


@dataclass(frozen=True)
class _Port:
    """Ours until its server starts, since each server must know the other's beforehand."""

    holder: socket.socket
    number: int

    @classmethod
    def reserve(cls) -> Self:
        holder = socket.socket()
        holder.bind((HOST, 0))
        return cls(holder, holder.getsockname()[1])

    @property
    def address(self) -> str:
        return f"{HOST}:{self.number}"


class Servers:
    """Prometheus runs inside a `with` block, and Alertmanager from `deliver_to` on."""

    def __init__(self, programs: dict[str, str], folder: Path, shop: Shop, disk: volume.Volume) -> None:
        self._programs, self._folder, self._shop, self._disk = programs, folder, shop, disk
        self._prometheus, self._alertmanager = _Port.reserve(), _Port.reserve()
        self.prometheus_url, self.alertmanager_url = (
            f"http://{port.address}" for port in (self._prometheus, self._alertmanager)
        )

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for port in (self._prometheus, self._alertmanager):
                stack.enter_context(port.holder)
            self._folder.mkdir(mode=0o700)
            self._configure(stack.enter_context(self._relay()))
            self._backfill()
            stack.enter_context(self._running("prometheus", self._prometheus, "--storage.tsdb.path=series"))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def deliver_to(self, webhook: str, token: str) -> None:
        hook = {"url": webhook, "send_resolved": True, "http_config": {"authorization": {"credentials": token}}}
        route = {"receiver": "housecall", "group_by": ["alertname"], "group_wait": "0s", "group_interval": "1s"}
        self._write("alertmanager", route=route, receivers=[{"name": "housecall", "webhook_configs": [hook]}])
        flags = ("--storage.path=alerts", "--cluster.listen-address=")
        self._stack.enter_context(self._running("alertmanager", self._alertmanager, *flags))

    def _configure(self, port: int) -> None:
        (self._folder / "rules.yaml").write_text((files("housecall.demo") / "home/monitoring/rules.yaml").read_text())
        targets = [
            {
                "targets": [f"{HOST}:{port}"],
                "labels": {"__metrics_path__": f"/{path}", "service": name, "instance": path},
            }
            for path, name in [*((name, name) for name in SERVICES), (VOLUME, volume.SERVICE)]
        ]
        self._write(
            "prometheus",
            scrape_configs=[{"job_name": "shop", "honor_labels": True, "static_configs": targets}],
            rule_files=["rules.yaml"],
            alerting={"alertmanagers": [{"static_configs": [{"targets": [self._alertmanager.address]}]}]},
            **{"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}},
        )

    def _backfill(self) -> None:
        past = list(self._disk.past(self._disk.start - volume.STEP))
        lines = [f"{volume_line(name, values[name])} {moment}" for name in past[0][1] for moment, values in past]
        (self._folder / "past.txt").write_text("\n".join([*lines, "# EOF\n"]))
        words = ["tsdb", "create-blocks-from", "--max-block-duration=500h", "openmetrics", "past.txt", "series"]
        done = subprocess.run([self._programs["promtool"], *words], cwd=self._folder, capture_output=True, check=False)
        if done.returncode:
            raise DemoError(f"promtool did not store the past of the shop's disk: {_last_line(done.stderr)}")

    def _write(self, program: str, **config: object) -> None:
        (self._folder / f"{program}.yaml").write_text(json.dumps(config, indent=2))

    @contextmanager
    def _relay(self) -> Iterator[int]:
        command = [sys.executable, "-Pm", relay.__name__, str(self._shop.folder), str(self._disk.start)]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        ) as process:
            assert process.stdout
            if not (port := process.stdout.readline().strip()).isdigit():
                raise DemoError("The relay of the shop's metrics did not start.")
            yield int(port)

    @contextmanager
    def _running(self, program: str, port: _Port, *flags: str) -> Iterator[None]:
        log = self._folder / f"{program}.log"
        web = [f"--web.listen-address={port.address}", f"--web.external-url=http://{port.address}"]
        command = [sys.executable, "-I", tether.__file__, self._programs[program], f"--config.file={program}.yaml"]
        port.holder.close()
        with (
            log.open("wb") as output,
            subprocess.Popen(  # in a session of its own, since Ctrl-C is for the demo, which ends things in order
                [*command, *web, *flags],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=self._folder,
                start_new_session=True,
            ) as process,
        ):
            deadline = time.monotonic() + START_LIMIT
            while not _is_ready(port.number):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise DemoError(f"{self._programs[program]} did not start: {_last_line(log.read_bytes())}")
                time.sleep(LOOK_SECONDS)
            yield


def _is_ready(port: int) -> bool:
    with suppress(OSError), closing(Connections(START_LIMIT)) as connections:
        return connections.request(port, "GET /-/ready")[0] == HTTPStatus.OK
    return False


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2][:300] or "it said nothing"
