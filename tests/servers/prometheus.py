"""A real Prometheus or VictoriaMetrics on loopback, scraping targets or holding prepared samples."""

import json
import re
import struct
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import yaml

from housecall.demo.layout import SERVICES
from tests.servers.process import HOST, PLAIN, answers, free_ports, program, running, wait_until
from tests.servers.stand_in import Said, stand_in

SEATS = 3  # instances of one service that can be scraped at a time


@contextmanager
def prometheus(folder, *, targets_file=None, openmetrics=None, rules=None, scrape_interval="1s", flags=()):
    """Yield the URL of a Prometheus whose data is in the folder.

    `targets_file` is in file_sd's form, and is noticed within five seconds, as are changes to it.
    `openmetrics` is text or a Path, with a time in seconds on every sample and `# EOF` at its end.
    `rules` is a list of rules, or a whole rule file as text or a dict.
    """
    folder = Path(folder).absolute()
    (data := folder / "data").mkdir(parents=True, exist_ok=True)
    config = {"global": {"scrape_interval": scrape_interval, "evaluation_interval": scrape_interval}}
    if targets_file:
        job = {
            "job_name": "targets",
            "honor_labels": True,
            "file_sd_configs": [{"files": [str(Path(targets_file).absolute())], "refresh_interval": "1s"}],
        }
        config["scrape_configs"] = [job]
    if rules:
        groups = {"groups": [{"name": "tests", "rules": rules}]} if isinstance(rules, list) else rules
        (folder / "rules.yaml").write_text(groups if isinstance(groups, str) else yaml.safe_dump(groups))
        config["rule_files"] = ["rules.yaml"]
    if openmetrics:
        _backfill(openmetrics, folder, data)
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
    address = f"{HOST}:{free_ports()[0]}"
    own = {
        "--config.file": folder / "prometheus.yaml",
        "--storage.tsdb.path": data,
        "--storage.tsdb.retention.time": "100y",
        "--web.listen-address": address,
        "--scrape.discovery-reload-interval": "200ms",
    }
    given = dict(flag.partition("=")[::2] for flag in flags)
    command = [program("prometheus"), *(f"{name}={value}" for name, value in own.items() if name not in given), *flags]
    url = f"http://{address}{given.get('--web.route-prefix', '').rstrip('/')}"
    with running(command, folder, lambda: answers(f"{url}/-/ready")):
        yield url


def _backfill(openmetrics, folder, data):
    if isinstance(openmetrics, str):
        (folder / "samples.txt").write_text(openmetrics)
        openmetrics = folder / "samples.txt"
    # promtool reads the whole file once for each block, so long blocks are much quicker.
    command = ["tsdb", "create-blocks-from", "--max-block-duration=500h", "openmetrics", str(openmetrics), str(data)]
    done = subprocess.run([program("promtool"), *command], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"promtool refused the samples:\n{done.stderr[-2000:]}")


def ask(url, promql):
    """The series of an instant query."""
    return httpx.post(f"{url}/api/v1/query", data={"query": promql}, **PLAIN).json()["data"]["result"]


def remote_write(url, series):
    """Send (labels, encoded samples) pairs to a Prometheus that has `--web.enable-remote-write-receiver`.

    For millions of samples this is far quicker than promtool, and it can carry native histograms.
    """
    body = b"".join(
        field(
            1, b"".join(field(1, field(1, n.encode()) + field(2, v.encode())) for n, v in sorted(labels.items())) + own
        )
        for labels, own in series
    )
    uncompressed = varint(len(body)) + b"\xfc" + struct.pack("<I", len(body) - 1) + body  # Snappy: one long literal
    httpx.post(f"{url}/api/v1/write", content=uncompressed, timeout=120, **PLAIN).raise_for_status()


def float_samples(seconds, values):
    """As protocol buffers. A time of this century takes six bytes, so every sample is as long as any other."""
    rows = np.zeros((len(values), 18), np.uint8)
    rows[:, [0, 1, 2, 11]] = 0x12, 16, 0x09, 0x10
    rows[:, 3:11] = np.ascontiguousarray(values, "<f8").view(np.uint8).reshape(-1, 8)
    sevens = (np.asarray(seconds * 1000, np.int64)[:, None] >> 7 * np.arange(6)) & 0x7F
    rows[:, 12:] = sevens | [0x80, 0x80, 0x80, 0x80, 0x80, 0]
    return rows.tobytes()


def native_sample(seconds, count, power):
    """A native histogram whose observations all lie between two to the power, and half of that."""

    def zigzag(number):
        return varint(number << 1 ^ number >> 63)

    span = field(11, b"\x08" + zigzag(power) + b"\x10\x01")
    total = b"\x08" + varint(count) + b"\x19" + struct.pack("<d", count * 0.75 * 2**power)
    return field(4, total + b"\x30\x00" + span + field(12, zigzag(count)) + b"\x78" + varint(int(seconds * 1000)))


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


@contextmanager
def shop_prometheus(shop, folder, **options):
    """Yield the URL of a Prometheus that has scraped all of the running shop once, and follows its releases.

    Prometheus passes on discovered targets every five seconds, whatever its flags say, and would miss the start of a
    release. So its targets are fixed seats, each of which relays the page of the instance that sits in it, with that
    instance's name as `instance`. Only `up` keeps the seat's name there.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    seats, lock = {service: [None] * SEATS for service in SERVICES}, threading.Lock()

    def sitter(service, seat):
        with lock:
            serving = shop.instances(service)
            seated = seats[service] = [each if each in serving else None for each in seats[service]]
            for instance in serving:
                if instance not in seated and None in seated:
                    seated[seated.index(None)] = instance
            return seated[seat]

    def relay(asked):
        _, service, seat = asked.path.split("/")
        if not (instance := sitter(service, int(seat))):
            return Said("")
        try:
            page = client.get(f"http://{HOST}:{instance.port}/metrics").raise_for_status().text
        except httpx.HTTPError:
            return Said("", 502 if instance in shop.instances() else 200)
        return Said(re.sub(r"(?m)^(\w+)\{", rf'\1{{instance="{instance.name}",', page))

    with httpx.Client(**PLAIN) as client, stand_in(relay) as server:
        groups = [
            {
                "targets": [server.url.removeprefix("http://")],
                "labels": {"__metrics_path__": f"/{service}/{seat}", "service": service, "instance": f"seat-{seat}"},
            }
            for service in SERVICES
            for seat in range(SEATS)
        ]
        (targets := Path(folder) / "targets.json").write_text(json.dumps(groups))
        with prometheus(folder, targets_file=targets, **options) as url:
            scraped = "group by (service) (process_start_time_seconds)"
            wait_until(lambda: len(ask(url, scraped)) == len(SERVICES), "the shop to be scraped")
            yield url


@contextmanager
def victoria_metrics(folder, *, openmetrics, flags=()):
    """Yield the URL of a VictoriaMetrics that holds the samples, which are text as `prometheus` takes it."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    address = f"{HOST}:{free_ports()[0]}"
    url = f"http://{address}"
    own = [f"-httpListenAddr={address}", f"-storageDataPath={Path(folder).absolute() / 'data'}"]
    command = [program("victoria-metrics"), *own, "-retentionPeriod=100y", *flags]
    samples = [line.rpartition(" ") for line in openmetrics.splitlines() if not line.startswith("#")]
    body = "".join(f"{sample} {round(float(seconds) * 1000)}\n" for sample, _, seconds in samples)

    def holds_all():
        answers(f"{url}/internal/force_flush")
        page = httpx.get(f"{url}/metrics", **PLAIN).text
        return sum(map(float, re.findall(r'(?m)^vm_rows\{type="storage/\w+"\} (\S+)', page))) >= len(samples)

    with running(command, folder, lambda: answers(f"{url}/health")):
        httpx.post(f"{url}/api/v1/import/prometheus", content=body, timeout=60, **PLAIN).raise_for_status()
        wait_until(holds_all, "VictoriaMetrics to store the samples")
        yield url
