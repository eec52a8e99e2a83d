"""One scrape target for each service, with the pages of its instances of the moment.

Prometheus takes up a new target within five seconds. That is nothing where a release takes minutes, but here it would
miss the start of each one, and see the old instance as down. It is a process of its own, so that no work of the
service makes a scrape late, and it imports nothing heavy.
"""

import json
import re
import sys
import time
from http import HTTPStatus
from pathlib import Path
from typing import Any

from housecall.demo import volume
from housecall.demo.layout import ROSTER, SERVICES
from housecall.demo.loopback import Asked, Listener, Said
from housecall.demo.service.journal import rotate_journals
from housecall.demo.wire import Connections

TIMEOUT = 2.0  # seconds
TEXT = "text/plain; version=0.0.4; charset=utf-8"
VOLUME = "volume"  # the target that stands for the exporter of a disk

_SAMPLE = re.compile(r"^(\w+)\{(.*)$", re.MULTILINE)


class Relay:
    def __init__(self, shop: Path, disk: volume.Volume) -> None:
        self._shop, self._disk, self._connections = shop, disk, Connections(TIMEOUT)

    def answer(self, asked: Asked) -> Said:
        target = asked.path.removeprefix("/")
        if target == VOLUME:
            rotate_journals(self._shop)  # nothing else comes round regularly
            self._connections.close(keep=[each["port"] for each in self._roster()])
            lines = [volume_line(name, value) for name, value in self._disk.at(time.time()).items()]
        elif target in SERVICES:
            try:
                lines = [line for each in self._roster() if each["service"] == target for line in self._samples(each)]
            except OSError:
                return Said(HTTPStatus.BAD_GATEWAY, "An instance did not answer.\n", TEXT)
        else:
            return Said(HTTPStatus.NOT_FOUND, "The shop has no such service.\n", TEXT)
        return Said(HTTPStatus.OK, "".join(f"{line}\n" for line in lines), TEXT)

    def _roster(self) -> list[dict[str, Any]]:
        return list(json.loads((self._shop / ROSTER).read_text()))

    def _samples(self, instance: dict[str, Any]) -> list[str]:
        try:
            page = self._connections.request(instance["port"], "GET /metrics")[1].decode()
        except OSError:
            if instance in self._roster():
                raise
            return []
        labels = f'instance="{instance["name"]}",track="{"canary" if instance["canary"] else "stable"}"'
        return [f"{name}{{{labels},{rest}" for name, rest in _SAMPLE.findall(page)]


def volume_line(name: str, value: int) -> str:
    """With every label of a scraped sample, so that the disk's past and its present are one series."""
    return f'{name}{{job="shop",instance="{volume.HOST}",service="{volume.SERVICE}",path="{volume.PATH}"}} {value}'


def main(shop: str, start: str) -> None:
    """Print the port, and serve until standard input closes."""
    print(Listener(Relay(Path(shop), volume.Volume(float(start))).answer).port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
