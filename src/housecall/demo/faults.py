"""Break a running shop, and mend it again."""

from collections.abc import Callable

from housecall.demo.layout import SERVICES, SLOWED, WORKERS_A_REPLICA, Fault, usual_knobs
from housecall.demo.shop import Shop

SURGE = 1.4  # times one instance's capacity: its queue fills within a second, and a second instance would cope

# Where each fault strikes unless told otherwise, and what it does there.
USUAL_SERVICE = {
    Fault.SLOW_DEPENDENCY: "price",
    Fault.CPU_BURN: "catalog",
    Fault.MEMORY_LEAK: "cart",
    Fault.ERROR_BURST: "payments",
    Fault.BAD_RELEASE: "checkout",
    Fault.OVERLOAD: "catalog",
}
EFFECT = {
    Fault.SLOW_DEPENDENCY: "was made to answer slowly",
    Fault.CPU_BURN: "was made to burn CPU",
    Fault.MEMORY_LEAK: "was made to leak memory",
    Fault.ERROR_BURST: "was made to fail many of its requests",
    Fault.BAD_RELEASE: "was replaced by a version with a bug",
    Fault.OVERLOAD: "was sent more traffic than its workers can serve",
}


def inject(shop: Shop, fault: Fault, service: str) -> Callable[[], object]:
    """Start the fault, and return the function that lifts it."""
    match fault:
        case Fault.HEALTHY:
            return lambda: None
        case Fault.OVERLOAD:
            plan = SERVICES[service]
            capacity = plan.capacity
            if shop.scalable:
                workers = usual_knobs(service)["replicas"] * WORKERS_A_REPLICA
                capacity *= workers / plan.workers / (SLOWED * shop.slower)
            return shop.send(service, {plan.routes[0].operation: SURGE * capacity}).stop
        case Fault.BAD_RELEASE:
            good = shop.instances(service)[-1].version
            shop.release(service, defective=True)
            return lambda: shop.redeploy(service, good)
        case _:
            _tell(shop, service, {"start": fault})
            return lambda: _tell(shop, service, {"lift": fault})


def _tell(shop: Shop, service: str, order: dict[str, Fault]) -> None:
    for instance in shop.instances(service):
        shop.order(instance, order)
