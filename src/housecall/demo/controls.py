"""The page with the story and the buttons that break the shop, and the link that signs in. Only the demo adds them."""

import hmac
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from statistics import fmean

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from housecall.core.report import Chart
from housecall.demo.crowd import Crowd
from housecall.demo.faults import USUAL_SERVICE
from housecall.demo.layout import FRONT_DOOR, LATE, SERVICES, Fault
from housecall.demo.mischief import CANARY
from housecall.demo.week import CHAPTERS
from housecall.demo.week.shift import Shift
from housecall.reports.page.chart import Plot, plot
from housecall.server.access import sign_in
from housecall.server.console.drawing import View
from housecall.server.console.routes import Done, Pages, Visit

DRAWN, STEP = 120, 2  # seconds
LISTED = 8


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


@dataclass
class Controls:
    token: str
    key: str  # stands in the link that signs a browser in with the token
    notes: list[str]  # on what is real, and what stands in
    shift: Shift = field(init=False)  # there is one by the time that requests are answered

    def add_to(self, app: FastAPI) -> None:
        router = Pages("housecall.demo")

        @router.get("/enter/{given}")
        async def enter(request: Request, given: str) -> Response:
            if not hmac.compare_digest(given.encode(errors="replace"), self.key.encode()):
                raise HTTPException(403, "This link is from another run of the demo. Use the one in your terminal.")
            response = RedirectResponse("/shop", 303)
            await sign_in(request, response, self.token)
            self.shift.watched.set()
            return response

        @router.page("/shop")
        def shop(visit: Visit) -> View:
            return self._view(visit)

        @router.change("/shop/break", "demo.break", on=shop)
        def break_(visit: Visit) -> Done:
            self.shift.mischief.break_(visit.typed("fault"), visit.typed("service"))
            return Done(visit.typed("service"), detail=visit.typed("fault"))

        @router.change("/shop/release", "demo.release", on=shop)
        def release(visit: Visit) -> Done:
            self.shift.mischief.release(defective=bool(visit.typed("defective")))
            return Done(CANARY)

        @router.change("/shop/mend", "demo.mend", on=shop)
        def mend(visit: Visit) -> Done:
            self.shift.stage.mend()
            return Done("shop")

        app.state.added_tabs = ("shop",)
        app.include_router(router, include_in_schema=False)

    def _view(self, visit: Visit) -> View:
        stage, acts = self.shift.stage, list(self.shift.acts)
        playing = not acts or acts[-1].last is None
        return View(
            "shop.html",
            "shop",
            live=True,
            scene=stage.scene,
            notes=self.notes,
            playing=playing,
            latest=stage.history[-1] if stage.history else None,
            chapters=[
                (chapter.title, act.outcome if act else "", stage.history[act.first : act.last] if act else [])
                for chapter, act in zip_longest(CHAPTERS, acts)
            ],
            history=[] if playing else stage.history[acts[-1].last :][: -LISTED - 1 : -1],
            firing=visit.store.incidents.episodes(status="open", limit=2),
            plots=_plots(self.shift.crowd),
            incidents=visit.store.incidents.list(limit=2).items,
            offers=[(fault.value, offer, USUAL_SERVICE[fault]) for fault, offer in OFFERS.items()],
            services=list(SERVICES),
            canary=CANARY,
        )


def _plots(crowd: Crowd) -> list[Plot]:
    """From the shoppers' own count, which Housecall never sees."""
    end, start = crowd.now - LATE - STEP, datetime.now(UTC) - timedelta(seconds=crowd.now)
    steps = defaultdict(list)
    for visit in sorted((each for each in crowd.visits if each.at > end - DRAWN), key=lambda each: each.at):
        if (step := visit.at // STEP * STEP) <= end:  # a later one still has shoppers waiting
            steps[start + timedelta(seconds=step)].append(visit)
    series = {
        "Seconds that a shopper waits": [(at, fmean(each.waited for each in came)) for at, came in steps.items()],
        "Share of pages that fail or are late": [
            (at, fmean(not each.served for each in came)) for at, came in steps.items()
        ],
    }
    charts = [Chart(component=FRONT_DOOR, title=title, points=points) for title, points in series.items() if points]
    return [plot(chart, onset=None, alert=None) for chart in charts]
