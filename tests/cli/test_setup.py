"""`init`, `doctor` and `change`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from housecall.api.starter import starter
from housecall.cli import app
from housecall.core.config import load_config
from housecall.signals.live.stack import _member
from tests.servers.stand_in import Said, stand_in


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def sources(home):
    return load_config(home / "housecall.yaml").sources


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("localhost:9090", "http://localhost:9090"),
        (" https://prom.example/graph?g0.expr=up+@+1&g0.tab=1 ", "https://prom.example"),
        ("https://mimir.example/prometheus/api/v1/", "https://mimir.example/prometheus"),
        ("http://query", "http://query"),
    ],
)
def test_init_takes_an_address_as_people_paste_it(home, typed, url):
    assert run("init", "--prometheus", typed, "--tenant", "007").exit_code == 0
    assert sources(home) == {"metrics": {"type": "prometheus", "url": url, "headers": {"X-Scope-OrgID": "007"}}}


@pytest.mark.parametrize("login", ["ann:Zq81x@7", "Zq81x77"])
def test_init_saves_no_password(home, login):
    result = run("init", "--loki", f"https://{login}@loki.example")
    assert "Zq81x" not in (home / "housecall.yaml").read_text() + result.output
    assert (sources(home)["loki"]["basic_auth"]["password"], "LOKI_PASSWORD" in result.stderr) == (
        {"env": "LOKI_PASSWORD"},
        True,
    )


def test_every_setting_that_init_writes_or_hints_at_is_real(home):
    kinds = ("prometheus", "loki", "opensearch", "elasticsearch", "jaeger", "tempo")
    servers = [part for kind in kinds for part in (f"--{kind}", "https://server.example")]
    run("init", *servers, "--kubernetes", "--git", ".", "--log-files", "*.log", "--otlp-files", "*.json")
    path = home / "housecall.yaml"
    path.write_text(path.read_text().replace("    # basic_auth", "    #").replace("    # ", "    "))
    assert len(sources(home)) == 10
    assert [_member(name, entry, home).problem for name, entry in sources(home).items()] == [""] * 10


@given(st.text(min_size=1))
def test_any_tenant_is_written_as_itself(tmp_path, tenant):
    text, _ = starter({"loki": "loki.example"}, tenant=tenant, cluster=None, files={}, git=None)
    (tmp_path / "housecall.yaml").write_bytes(text.encode())
    assert sources(tmp_path)["loki"]["headers"] == {"X-Scope-OrgID": tenant}


def test_init_loses_no_file(home):
    (home / "housecall.yaml").write_text("# mine")
    assert run("init", "--kubernetes").exit_code == 2
    assert run("init", "--force").exit_code == 2
    assert (home / "housecall.yaml").read_text() == "# mine"
    assert run("init", "--kubernetes", "--force").exit_code == 0
    assert ((home / "housecall.yaml.1.bak").read_text(), list(sources(home))) == ("# mine", ["cluster"])


def test_doctor_in_an_empty_home_points_to_init():
    result = run("doctor", "--json")
    assert (result.exit_code, result.stdout, "housecall init" in result.stderr) == (0, "", True)


def test_doctor_explains_each_source_and_fails_if_one_does(scripts):
    scripts.add("fine", {})
    assert run("doctor").exit_code == 0
    with stand_in(lambda asked: Said("no org id", 401)) as server:
        scripts.configure("tenant", type="mimir", url=server.url)
        scripts.configure("misspelt", type="prometheus", url=server.url, bearer_tokn="Zq81x77")
        scripts.configure("login", type="prometheus", url=server.url.replace("//", "//ann:Zq81x77@"))
        result, screen = run("doctor", "--json"), run("doctor")
    assert (result.exit_code, [line["ok"] for line in lines(result)]) == (1, [True, False, False, False])
    for line, words in zip(lines(result)[1:], ["X-Scope-OrgID", "may be `bearer_token`", "basic_auth"], strict=True):
        assert words in line["detail"]
    assert (screen.stdout.count("FAILED"), "Zq81x" in result.output + screen.output) == (3, False)


def test_a_change_is_redacted_kept_once_listed_and_deleted():
    add = ("change", "add", "cart", "set DB_PASSWORD=hunter2secret", "--at", "2026-03-01T11:00+08:00", "--json")
    (added,) = lines(run(*add))
    assert (added["time"], added["description"]) == ("2026-03-01T03:00:00Z", "set DB_PASSWORD=[REDACTED]")
    assert lines(run(*add)) == lines(run("change", "list", "--json")) == [added]
    assert [run("change", "delete", added["id"]).exit_code for _ in range(2)] == [0, 2]
    assert lines(run("change", "list", "--json")) == []


def test_a_change_in_the_future_may_be_in_local_time():
    assert "in the future" in run("change", "add", "cart", "2.0", "--at", "2099-01-01 03:12").stderr
    assert run("change", "add", "cart", "2.0").stderr == ""


def test_a_change_with_an_unset_variable_for_its_service_is_refused():
    result = run("change", "add", "", "2.0")
    assert (result.exit_code, "service is empty" in result.stderr) == (2, True)
