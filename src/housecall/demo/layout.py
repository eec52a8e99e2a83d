"""The shop on paper: its services, who calls whom, and the ways in which it can break."""

from dataclasses import dataclass
from enum import StrEnum

HOST = "127.0.0.1"
FRONT_DOOR = "web"
CERTIFICATE = "tls_certificate_expiry_timestamp_seconds"
INDEXER = "catalog"  # it keeps the search index, in the database
ROSTER = "instances.json"  # in the shop's folder: those that take traffic
ITEMS = 300  # products on sale, numbered from 0


class Fault(StrEnum):
    SLOW_DEPENDENCY = "slow-dependency"
    CPU_BURN = "cpu-burn"
    MEMORY_LEAK = "memory-leak"
    ERROR_BURST = "error-burst"
    BAD_RELEASE = "bad-release"
    OVERLOAD = "overload"
    HEALTHY = "healthy"


@dataclass(frozen=True)
class Refusal:
    """A routine client error, so that a healthy shop's logs are not spotless."""

    share: float
    status: int
    message: str


@dataclass(frozen=True)
class Route:
    operation: str  # method and path
    wait: float  # mean seconds of its own work: a timed wait that stands in for a database
    done: str  # what it logs on success
    calls: tuple[tuple[str, str], ...] = ()  # (service, operation), made in turn
    refusal: Refusal | None = None
    locks: bool = False  # whether it needs the lock of the database, which the services share


@dataclass(frozen=True)
class Service:
    name: str
    version: str
    routes: tuple[Route, ...]  # the first calls nobody, so that traffic to it loads this service alone
    workers: int = 10
    queue: int = 48  # requests that may wait for a worker; any more get a 503
    timeout: float = 1.5  # seconds that it waits for another service
    certificate_days: float | None = None  # left on its certificate when it starts

    @property
    def capacity(self) -> float:
        """The requests a second that one instance can serve on its first route."""
        return self.workers / self.routes[0].wait

    @property
    def callees(self) -> tuple[str, ...]:
        return tuple(sorted({callee for route in self.routes for callee, _ in route.calls}))


_QUOTE = ("price", "GET /quote")

SERVICES = {
    service.name: service
    for service in (
        Service(
            FRONT_DOOR,
            "3.12.0",
            (
                Route("GET /", 0.08, "rendered home page"),
                Route("GET /search", 0.005, "rendered search page", (("catalog", "GET /search"),)),
                Route("GET /product", 0.005, "rendered product page", (("catalog", "GET /product"),)),
                Route("POST /cart", 0.005, "rendered cart badge", (("cart", "POST /items"),)),
                Route("GET /cart", 0.005, "rendered cart page", (("cart", "GET /total"),)),
                Route("GET /shipping", 0.005, "rendered shipping page", (("checkout", "GET /shipping"),)),
                Route("POST /checkout", 0.005, "rendered receipt", (("checkout", "POST /orders"),)),
            ),
            workers=16,
            timeout=0.4,  # a page gives up before the services behind it do, which makes it the loudest victim
        ),
        Service(
            "checkout",
            "2.7.0",
            (
                Route("GET /shipping", 0.05, "listed shipping options"),
                Route("POST /orders", 0.01, "placed order", (("cart", "GET /total"), ("payments", "POST /charges"))),
            ),
        ),
        Service(
            "cart",
            "1.9.0",
            (Route("POST /items", 0.05, "added to cart"), Route("GET /total", 0.01, "totalled cart", (_QUOTE,))),
        ),
        Service(
            "catalog",
            "4.2.0",
            (
                Route("GET /search", 0.05, "searched index"),
                Route("GET /product", 0.01, "loaded product", (_QUOTE,), Refusal(0.03, 404, "product not found")),
            ),
        ),
        Service("price", "1.4.0", (Route("GET /quote", 0.05, "quoted price"),)),
        Service(
            "payments",
            "5.1.0",
            (Route("POST /charges", 0.05, "charged card", refusal=Refusal(0.05, 402, "card declined"), locks=True),),
            certificate_days=6,  # nobody renews it, so an inspection has something to find
        ),
    )
}

# Requests a second that shoppers make at the front door: enough for every service to be busy in every scrape.
SHOPPING = {
    "GET /": 3.0,
    "GET /search": 2.0,
    "GET /product": 6.0,
    "POST /cart": 2.0,
    "GET /cart": 3.0,
    "GET /shipping": 2.0,
    "POST /checkout": 6.0,
}

# The shop that `--stabilize` overloads. Its work takes longer, so that few requests, and little CPU, overload it.
SLOWED = 5.0
QUIETER = 0.5  # times the shoppers above
WORKERS_A_REPLICA = 4
QUEUE_A_REPLICA = 12
STARTUP = 6.0  # seconds until a new replica takes requests
CALL_TIMEOUT = 1.5
LATE = 1.5  # seconds after which a page is late; the slowest takes 0.65 when all is well
KNOB_RANGES = {"replicas": (1, 10), "shed": (0, 0.9), "retries": (0, 3), "concurrency": (1, 64)}


def usual_knobs(service: str) -> dict[str, float]:
    """With these, the quieter shoppers keep no service more than 60% busy."""
    return {"replicas": 2 if service == FRONT_DOOR else 1, "shed": 0, "retries": 2, "concurrency": WORKERS_A_REPLICA}
