"""What a model adds to a run, and what it may cost."""

import subprocess
import sys

import polars as pl
import pytest

from housecall import Answer, diagnose
from housecall.reports.json_line import render_json
from housecall.reports.views import views_of
from housecall.signals.bundle import read_bundle
from housecall.store import open_store
from tests.explained import TRUE, busy, item, order, says
from tests.rollouts import Rollout
from tests.servers.models import configure, scripted_model
from tests.servers.stand_in import Said
from tests.worlds import ONSET, World, at


def test_every_view_marks_the_models_words(world, home):
    with scripted_model(says(f"{TRUE} It has 400 replicas.")) as model:
        configure(home, small=model.settings(price={"input": 1, "output": 5}))
        report = busy(world).diagnose()
    said, views = report.explanation, views_of(report)
    assert (said.text, said.dropped, said.evidence) == (TRUE, 1, report.causes[0].evidence[:1])
    assert said.spend.dollars > 0
    terminals = [views.terminal(report, width=110, verbose=verbose).plain for verbose in (False, True)]
    for shown in (*terminals, views.markdown(report), views.html(report)):
        assert TRUE in shown
        assert f"Written by the model small (1 call, {said.spend.tokens:,} tokens, " in shown
    assert '"explanation": {"model": "small"' in render_json(report)


def test_only_what_the_skills_chose_is_sent(world, home):
    busy(world).series("billing", "invoices_open", 77)
    world.line("billing", ONSET, "customer list exported")
    with scripted_model(says()) as model:
        configure(home, small=model.settings())
        report = world.diagnose()
    sent = model.prompts[0].text
    assert report.causes[0].knowledge[0].title in sent
    assert "Guidance:" in sent
    assert "invoices_open" not in sent
    assert "customer list" not in sent


@pytest.mark.parametrize(
    ("call", "service", "name", "told"),
    [
        ("metrics.series", "cart", "request_rate", "request_rate averaged"),
        ("metrics.series", "price", "CPU", "cpu_usage_percent averaged"),
        ("metrics.series", "price", "traffic", "request_rate averaged"),
        ("Topology.edges", "Cart", "", "calls price"),
        ("changes.recent", "none", "", "v1 to v2"),
        ("topology.edges", "cart", "", "calls price"),
        ("changes.recent", "price", "", "v1 to v2"),
        ("traces.spans", "cart", "", "GET / took"),
        ("kubernetes.state", "cart", "", "No data"),
        ("metrics.query", "cart", "up", "No such call"),
        ("metrics.series", "cart", '{__name__=~".+"}', "No such metric"),
        ("logs.lines", "carts", "", "No such component. Nearest: cart"),
    ],
)
def test_further_calls(world, home, call, service, name, told):
    busy(world).change("price", 5)
    world.request(ONSET)
    with scripted_model(says(call=call, service=service, name=name)) as model:
        configure(home, small=model.settings())
        report = world.diagnose()
    assert (len(model.prompts), len(report.explanation.lookups)) == (2, 1)  # the same call is not made twice
    assert told in model.prompts[1].text.partition("You asked for")[2]


def test_a_model_is_offered_only_calls_that_could_find_something_and_the_nearest_components(world, home):
    busy(world).calls("price", "tariffs")
    for n in range(70):
        world.series(f"batch{n}", "request_rate", 5)
    with scripted_model(says()) as model:
        configure(home, small=model.settings())
        world.diagnose()
    fields = model.prompts[0].schema["properties"]
    assert fields["call"]["enum"] == ["none", "metrics.series", "topology.edges"]
    assert "one of metrics.series, topology.edges" in model.prompts[0].text
    assert "tariffs" in fields["service"]["enum"]


def test_what_a_call_reads_from_a_live_source_is_stored(world, home, scripts, tmp_path):
    hidden = World(tmp_path / "hidden")
    hidden.series("price", "pool_waiters", 2, 60)
    busy(world)

    async def series(query):
        return Answer("data", pl.DataFrame((hidden if query.metrics == ("pool_waiters",) else world).tables["metrics"]))

    scripts.add("metrics", {"metrics.series": series})
    look = says(call="metrics.series", service="price", name="pool_waiters")
    with scripted_model(look, says("The pool_waiters of price rose.", citing=["pool_waiters averaged"])) as model:
        configure(home, small=model.settings())
        report = diagnose(at=at(ONSET))
    assert "pool_waiters" in report.explanation.text
    asked = scripts.asked["metrics"][-1]
    assert (asked.services, asked.promql) == (("price",), "")
    assert (asked.window.end - asked.window.start).total_seconds() <= 2 * 3600
    with open_store(home) as store:
        (tmp_path / "run.zip").write_bytes(store.runs.bundle(report.id))
    assert "pool_waiters" in read_bundle(tmp_path / "run.zip").signals.metrics["metric"]
    assert order(diagnose(tmp_path / "run.zip", use_model=False))[0] == "price"


@pytest.mark.parametrize("trouble", ["refuses", "babbles", "hangs", "is misconfigured", "has no budget", "bad yaml"])
def test_a_model_in_trouble_costs_only_a_warning(world, home, trouble):
    computed = busy(world).diagnose()
    steps = {"refuses": Said(status=401), "hangs": lambda prompt: model.ended.wait() and "late"}
    with scripted_model(steps.get(trouble, "hello")) as model:
        more = {"hangs": {"timeout": "0.2", "retries": 0}, "is misconfigured": {"contxt": 1}}.get(trouble, {})
        configure(home, {"per_run": {"calls": 0}} if trouble == "has no budget" else {}, small=model.settings(**more))
        if trouble == "bad yaml":
            (home / "housecall.yaml").write_text("models: [")
        report = world.diagnose()
    assert (report.causes, report.explanation) == (computed.causes, None)
    assert report.warnings[-1].startswith("No model")


def test_with_no_model_the_loop_is_not_even_imported(world):
    code = (
        "import sys, housecall; housecall.diagnose(sys.argv[1], save=False);"
        "print([name for name in sys.modules if name.startswith(('housecall.routing', 'housecall.agents.reasoning'))])"
    )
    done = subprocess.run([sys.executable, "-c", code, busy(world).write()], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"


def test_a_model_explains_a_failed_gate_and_decides_none(tmp_path, home):
    def answer(prompt):
        return {"evidence": [item(prompt, "cart")], "suspect": "cart", "explanation": "The release of cart is fine."}

    with scripted_model(answer) as model:
        configure(home, small=model.settings())
        assert Rollout(tmp_path / "good").healthy().gate().verdict == "pass"
        assert not model.prompts
        report = Rollout(tmp_path / "bad").requests(new=0.3).gauge("latency_p95_seconds", 0.1, 2.0).gate()
    assert report.verdict == "fail"
    assert (report.diagnosis.explanation.model, report.diagnosis.explanation.text) == ("small", "")
