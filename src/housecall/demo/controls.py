"""The page with the buttons that break the shop, and the link that signs in. Only the demo adds them."""

import hmac
from dataclasses import dataclass
from datetime import timedelta

import polars as pl
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from housecall.core.report import Chart
from housecall.demo.faults import USUAL_SERVICE
from housecall.demo.layout import FRONT_DOOR, SERVICES, Fault
from housecall.demo.monitor import Monitor
from housecall.demo.stage import CANARY, Stage
from housecall.reports.page.chart import Plot, plot
from housecall.server.access import sign_in
from housecall.server.console.drawing import View
from housecall.server.console.routes import Done, Pages, Visit

DRAWN = timedelta(seconds=90)
LISTED = 8
_CHARTS = {"latency_p95_seconds": "p95 latency, in seconds", "error_ratio": "Share of requests that fail"}


@dataclass(frozen=True)
class Offer:
    title: str
    words: str


OFFERS = {
    Fault.SLOW_DEPENDENCY: Offer("Slow it down", "Each request takes half a second longer. It logs nothing."),
    Fault.ERROR_BURST: Offer("Drop its connections", "Four requests in ten fail, and its callers pass that on."),
    Fault.BAD_RELEASE: Offer(
        "Release a bug", "A new version fails on a third of the products. Its incident offers a fix."
    ),
    Fault.MEMORY_LEAK: Offer("Leak memory", "It grows by 10 MiB a second, up to 160 MiB."),
    Fault.CPU_BURN: Offer("Burn CPU", "A thread spins, and requests compete with it."),
    Fault.OVERLOAD: Offer("Overload it", "More clients arrive than its workers can serve."),
}


def add_controls(app: FastAPI, stage: Stage, monitor: Monitor, token: str, key: str) -> None:
    """`key` stands in the link that signs a browser in with `token`."""
    router = Pages("housecall.demo")

    @router.get("/enter/{given}")
    async def enter(request: Request, given: str) -> Response:
        if not hmac.compare_digest(given.encode(errors="replace"), key.encode()):
            raise HTTPException(403, "This link is from another run of the demo. Use the one in your terminal.")
        response = RedirectResponse("/shop", 303)
        await sign_in(request, response, token)
        return response

    @router.page("/shop")
    def shop(visit: Visit) -> View:
        return View(
            "shop.html",
            "shop",
            live=True,
            scene=stage.scene,
            history=stage.history[: -LISTED - 1 : -1],
            firing=[each.summary for each in monitor.firing.values()],
            plots=_plots(monitor.metrics),
            incidents=visit.store.incidents.list(limit=2).items,
            offers=[(fault.value, offer, USUAL_SERVICE[fault]) for fault, offer in OFFERS.items()],
            services=list(SERVICES),
            canary=CANARY,
        )

    @router.change("/shop/break", "demo.break", on=shop)
    def break_(visit: Visit) -> Done:
        stage.break_(visit.typed("fault"), visit.typed("service"))
        return Done(visit.typed("service"), detail=visit.typed("fault"))

    @router.change("/shop/release", "demo.release", on=shop)
    def release(visit: Visit) -> Done:
        stage.release(defective=bool(visit.typed("defective")))
        return Done(CANARY)

    @router.change("/shop/mend", "demo.mend", on=shop)
    def mend(visit: Visit) -> Done:
        stage.mend()
        return Done("shop")

    app.state.added_tabs = ("shop",)
    app.include_router(router, include_in_schema=False)


def _plots(metrics: pl.DataFrame) -> list[Plot]:
    if metrics.is_empty():
        return []
    lately = metrics.filter(pl.col("time") > pl.col("time").max() - DRAWN, service=FRONT_DOOR)
    series = {title: lately.filter(metric=name).select("time", "value").rows() for name, title in _CHARTS.items()}
    charts = [Chart(component=FRONT_DOOR, title=title, points=points) for title, points in series.items() if points]
    return [plot(chart, onset=None, alert=None) for chart in charts]
