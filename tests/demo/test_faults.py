"""Each fault is put into one running shop, seen in its telemetry, lifted, and seen to go."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime

import polars as pl
import pytest

from housecall.core.records import Window
from housecall.demo.faults import inject
from housecall.demo.layout import SERVICES, Fault
from housecall.demo.recorder import read_journals
from housecall.demo.scraper import Scraper
from housecall.demo.series import derive
from housecall.demo.wire import Connections

MIB = 2**20
GIVEAWAY = re.compile(r"fault|inject|ailment|afflict|defect|burn|leak|burst|overload|slow|bad\b|decoy|control", re.I)


class Watch:
    """The shop's telemetry since the last change to it."""

    def __init__(self, shop, scraper, eventually):
        self.shop, self.scraper, self.eventually = shop, scraper, eventually
        self.since = datetime.now(UTC)

    @contextmanager
    def broken(self, fault, service):
        self.since = datetime.now(UTC)
        lift = inject(self.shop, fault, service)
        try:
            yield
            self.gives_nothing_away()
        finally:
            lift()
            self.since = datetime.now(UTC)

    def sees(self, service, metric, above=-1, below=float("inf"), scrapes=1, **labels):
        def points():
            recent = derive(self.scraper.samples(), scrapes).filter(pl.col("time") > self.since)
            series = recent.filter(service=service, metric=metric, **labels)
            return series.filter(pl.col("value").is_between(above, below, "none"))["value"].to_list()

        return self.eventually(points, f"{metric} of {service} between {above} and {below}")[-1]

    def journals(self):
        return read_journals(self.shop.folder, Window(start=self.since, end=datetime.now(UTC)))

    def complaints(self, service):
        return self.journals()[0].filter(pl.col("level") != "info", service=service)["message"].to_list()

    def reads(self, service, text):
        self.eventually(lambda: any(text in line for line in self.complaints(service)), f"{service} log {text!r}")

    def gives_nothing_away(self):
        connections = Connections(30)
        pages = [connections.request(each.port, "GET /metrics")[1].decode() for each in self.shop.instances()]
        connections.close()
        journals = [table.drop("trace_id", "span_id", "parent_id", strict=False) for table in self.journals()]
        texts = [*pages, *(table.drop("instance").write_csv() for table in journals), repr(self.shop.changes)]
        assert not GIVEAWAY.findall("\n".join(texts))


@pytest.fixture
def watch(shop, eventually):
    with Scraper(shop) as scraper:
        yield Watch(shop, scraper, eventually)


def test_a_slow_dependency_says_nothing_while_the_front_door_logs_timeouts(watch):
    with watch.broken(Fault.SLOW_DEPENDENCY, "price"):
        watch.sees("price", "latency_p50_seconds", above=0.35)
        watch.sees("cart", "client_latency_p95_seconds", above=0.35, callee="price")
        watch.sees("web", "error_ratio", above=0.2)
        watch.reads("web", "timed out after 400ms")
        assert watch.complaints("price") == []
    watch.sees("price", "latency_p50_seconds", below=0.2)


def test_a_cpu_burn_shows_in_that_process_alone(watch):
    with watch.broken(Fault.CPU_BURN, "payments"):
        burning = watch.sees("payments", "cpu_cores", above=0.1)  # it idles at about 0.01, and may have to share a core
        watch.sees("price", "cpu_cores", below=burning / 2)
    watch.sees("payments", "cpu_cores", below=0.05)


def test_a_leak_grows_resident_memory_and_lifting_it_gives_the_memory_back(watch):
    usual = watch.sees("cart", "memory_bytes")
    with watch.broken(Fault.MEMORY_LEAK, "cart"):
        watch.sees("cart", "memory_bytes", above=usual + 15 * MIB)
    watch.sees("cart", "memory_bytes", below=usual + 8 * MIB)


def test_an_error_burst_climbs_the_call_graph(watch):
    with watch.broken(Fault.ERROR_BURST, "payments"):
        watch.sees("payments", "error_ratio", above=0.1)
        watch.reads("payments", "ConnectionResetError")
        watch.reads("checkout", "call to payments POST /charges answered 500")
        watch.reads("web", "call to checkout POST /orders answered 502")
        failed = watch.journals()[1].filter(status="error", kind="server")
        assert {"payments", "checkout", "web"} <= set(failed["service"])
    watch.sees("payments", "error_ratio", below=0.01, scrapes=3)


def test_a_bad_release_is_a_new_process_and_a_rollback_mends_it(watch, shop):
    (old,) = shop.instances("price")
    with watch.broken(Fault.BAD_RELEASE, "price"):
        (new,) = shop.instances("price")
        assert new.pid != old.pid
        assert shop.changes[-1].description == "Deployed price 1.5.0 in place of 1.4.0"
        watch.sees("price", "error_ratio", above=0.1, version="1.5.0")
        watch.reads("price", "KeyError: 'region'")
    watch.sees("price", "error_ratio", below=0.01, version="1.4.0")


def test_an_overload_fills_the_pool_and_its_queue(watch):
    plan = SERVICES["catalog"]
    with watch.broken(Fault.OVERLOAD, "catalog"):
        watch.sees("catalog", "request_rate", above=60)
        assert watch.sees("catalog", "queue_depth", above=plan.queue / 2) <= plan.queue + plan.workers
        assert watch.sees("catalog", "requests_in_flight", above=plan.workers - 1) == plan.workers
        watch.reads("catalog", "queue full")
    watch.sees("catalog", "queue_depth", below=3)
