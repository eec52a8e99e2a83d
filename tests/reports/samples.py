"""Made-up reports for the tests of the views, the store and the command line."""

import math
from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

from housecall.core.events import Alert, Event
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window
from housecall.core.report import CallStatus, Cause, Chart, Edge, Moment, Passage, Report, SkillRun, SourceStatus

ONSET = datetime(2025, 3, 4, 3, 12, tzinfo=UTC)
COMMAND = "kubectl -n shop rollout history deployment/price"


def minute(offset):
    return ONSET + timedelta(minutes=offset)


def chart(title="latency_p95_ms", usual=12.0, raised=810.0, missing=(), component="price"):
    points = [
        (minute(step / 2), (raised if step >= 0 else usual) * (1 + 0.05 * math.sin(step * 1.7)))
        for step in range(-40, 17)
        if step not in missing
    ]
    return Chart(component=component, title=title, points=points, usual=usual)


def edges(*pairs):
    return tuple(Edge(caller=caller, callee=callee) for caller, callee in (pair.split(">") for pair in pairs))


def slow_price(**changes):
    """`web` calls `cart` calls `price`, and `price` has been slow since a release."""
    window = Window(start=ONSET, end=minute(8))
    self_time = Evidence(
        source="spans",
        query='spans{service="price", operation="GET /quote"}',
        detail="median self time 812 ms over 1,204 spans, against 11 ms before",
        window=window,
    )
    release = Evidence(source="changes", query="changes.csv", detail="price 2.4.1 was released 40 s before the onset")
    timeouts = Evidence(source="logs", query='{service="web"}', detail="5,000 lines of 'timed out'", window=window)
    report = Report(
        id="7f3a9c21d0b4",
        created_at=minute(9),
        bundle="checkout-slow",
        verdict="cause_found",
        reason="One suspect stands well clear of the rest, and it explains both of its callers.",
        causes=(
            Cause(
                component="price",
                summary="price spends 812 ms of its own time in GET /quote, up from 11 ms, and its callers wait.",
                confidence=0.92,
                evidence=(self_time, release),
                since=ONSET,
                next_steps=(f"See what the release changed: `{COMMAND}`.", "Profile `GET /quote` on one instance."),
                also=("Its CPU rose from 0.2 to 0.9 cores.",),
                affected=("cart", "web"),
                skill="slow-service",
                check="self-time",
                knowledge=(
                    Passage(
                        source="slow-service/SKILL.md",
                        title="When self time rises",
                        text="The time goes **inside** the service.\n\n- Look for a new lock.\n- Compare `GC` pauses.",
                    ),
                ),
            ),
            Cause(component="web", summary="web logs 5,000 new timeouts.", confidence=0.06, evidence=(timeouts,)),
        ),
        event=Event(alert=Alert(name="CheckoutSlow", service="web", started_at=minute(2))),
        onset=ONSET,
        baseline=Window(start=minute(-20), end=minute(-1)),
        window=window,
        skills=(
            SkillRun(
                name="slow-service",
                version="1",
                origin="built-in",
                ran=True,
                why="it matches every alert",
                calls=(CallStatus(capability="spans", required=True, outcome="data", rows=48_210),),
                findings=2,
            ),
            SkillRun(name="probes", version="1", origin="built-in", ran=False, why="there is no cluster state"),
        ),
        sources=(
            SourceStatus(name="metrics.csv", outcome="data", rows=12_400),
            SourceStatus(name="spans.parquet", outcome="data", rows=48_210),
            SourceStatus(name="topology.csv", outcome="empty"),
            SourceStatus(name="logs.jsonl", outcome="partial", rows=9_100, detail="14 lines are not JSON"),
            SourceStatus(name="commands.json", outcome="failed", detail="the file ends in the middle of a string"),
        ),
        timeline=(
            Moment(time=minute(-2 / 3), kind="change", component="price", text="released 2.4.1"),
            Moment(time=ONSET, kind="onset", component="price", text="self time leaves its usual level"),
            Moment(time=minute(2), kind="alert", component="web", text="CheckoutSlow fires"),
        ),
        charts=(chart(), chart("cpu_cores", 0.2, 0.9, missing=range(-22, -14))),
        graph=edges("web>cart", "web>search", "cart>price", "cart>stock", "search>stock", "price>db", "stock>db"),
        facts=(
            Fact(
                component="price",
                role="origin",
                kind="span.self_time",
                field="GET /quote",
                observed="812 ms",
                expected="11 ms",
                evidence=(self_time,),
            ),
        ),
    )
    return report.model_copy(update=changes)


_SYNTAX = [
    *"\x1b\x07\x00\r\n\t\x9b\u202e\u2028\udcff\u0301`*_#<>&|\\\"' -+=.1界😀",
    *["\x1b[2J", "\x1b]8;;http://a.test\x07", "[bold red]", "[/]", ":smile:", "{{ 7 * 7 }}", "```", "~~a~~", "1. "],
    *["<script>alert(1)</script>", "</style>", "</title>", '"><img src=x onerror=a>', "&lt;", "<!--", "---", "  - "],
    *["[a](http://a.test)", "![a](http://a.test/a.png)", "<http://a.test>", "**a**", "\n# a", "\n\n    a", "[a]: b"],
    "` ` - a",
]
awkward_text = st.lists(st.sampled_from(_SYNTAX) | st.text(max_size=6), max_size=6).map("".join)


def saying(words, verdict="cause_found", copies=1):
    """A report with the same words in every field that can hold a user's text."""
    # pydantic refuses half a surrogate pair in a field of limited length.
    summary = words.encode(errors="replace").decode()[:300]
    evidence = Evidence(source=words, query=words, detail=words, window=Window(start=minute(-2000), end=ONSET))
    cause = Cause(
        component=words,
        summary=summary,
        confidence=0.5,
        evidence=[evidence] * copies,
        since=ONSET,
        next_steps=[words, f"Run `{words}`"] * copies,
        also=[words] * copies,
        affected=[words] * copies,
        skill=words,
        check=words,
        knowledge=[Passage(source=words, title=words, text=words)],
    )
    call = CallStatus(capability=words, parameters={"a": words}, required=True, outcome="failed", detail=words)
    outcomes = ("data", "empty", "partial", "failed")
    fact = Fact(
        component=words, role="origin", kind=words, field=words, observed=words, expected=words, evidence=[evidence]
    )
    return slow_price(
        bundle=words,
        verdict=verdict,
        reason=words,
        causes=(cause,) * (copies + 1),
        event=Event(alert=Alert(name=words, service=words, summary=words), service=words, namespace=words),
        skills=(SkillRun(name=words, version=words, origin="user", ran=True, why=words, calls=[call], findings=1),),
        sources=tuple(SourceStatus(name=words, outcome=each, query=words, detail=words) for each in outcomes) * copies,
        warnings=(words,) * copies,
        timeline=(Moment(time=ONSET, kind="change", component=words, text=words),),
        charts=(chart(words, component=words),),
        graph=(Edge(caller="entry point", callee=words),),
        facts=(fact,),
    )
