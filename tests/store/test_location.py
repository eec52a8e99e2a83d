import asyncio
import inspect
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import housecall
from housecall.api.running import on_configured_database, start
from housecall.cli import app
from housecall.core.errors import StoreError
from housecall.store import has_store, open_store
from housecall.store.location import VARIABLE, describe, locate
from tests.reports.samples import slow_price
from tests.servers import postgres
from tests.servers.process import HOST, free_ports
from tests.worlds import World


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def url(home, monkeypatch):
    """Of a PostgreSQL database with one run."""
    with postgres.shared().database() as url:
        with monkeypatch.context() as patch:
            patch.setenv(VARIABLE, url)
            with open_store(home) as store:
                store.runs.add(slow_price(id="abc123"))
        yield url


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_homes_file_names_the_database_for_every_command(home, url, encoding):
    assert not has_store(home)
    (home / "password").write_text(postgres.PASSWORD + "\n")
    bare = url.replace(f":{postgres.PASSWORD}", "")
    (home / "housecall.yaml").write_text(f"database:\n  url: {bare}\n  password: {{file: password}}\n", encoding)
    assert has_store(home)
    assert "abc123" in run("runs").stdout
    assert not (home / "housecall.db").exists()


def test_a_chosen_file_names_it_too(home, url, tmp_path):
    (tmp_path / "other.yaml").write_text(json.dumps({"database": {"url": url}}))
    result = run("backup", tmp_path / "saved.zip", "--config", tmp_path / "other.yaml", "--json")
    assert json.loads(result.stdout)["rows"]["runs"] == 1


def test_a_calls_config_names_it_for_that_call_and_its_threads_alone(home, url, tmp_path):
    (config := tmp_path / "other.yaml").write_text(json.dumps({"database": {"url": url}}))

    @on_configured_database
    def found(*, config=None):
        return start(asyncio.to_thread(has_store, home)).result()

    assert [found(config=config), found(config=str(config)), found()] == [True, True, False]


def test_the_python_api_stores_its_run_in_the_database_of_its_config(home, url, tmp_path, monkeypatch):
    (config := tmp_path / "other.yaml").write_text(json.dumps({"database": {"url": url}}))
    world = World(tmp_path / "bundle")
    world.series("web", "latency_p95_ms", 20, 800)
    report = housecall.diagnose(world.write(), config=config)
    assert not has_store(home)
    monkeypatch.setenv(VARIABLE, url)
    assert report.id in run("runs", "--json").stdout


def test_every_public_function_that_takes_a_home_takes_a_config():
    functions = [each for name in housecall.__all__ if inspect.isfunction(each := getattr(housecall, name))]
    with_home = [each for each in functions if "home" in inspect.signature(each).parameters]
    assert housecall.correct in with_home
    assert [each.__name__ for each in with_home if "config" not in inspect.signature(each).parameters] == []


def test_a_run_in_the_database_of_a_config_can_be_asked_about_and_judged(home, url, tmp_path):
    (config := tmp_path / "other.yaml").write_text(json.dumps({"database": {"url": url}}))
    world = World(tmp_path / "bundle")
    world.series("web", "latency_p95_ms", 20, 800)
    report = housecall.diagnose(world.write(), config=config)
    assert housecall.ask("What changed?", run=report.id, config=config).run_id == report.id
    assert housecall.confirm(report.id, config=config).id == report.id
    assert housecall.correct(report.id, cause="none", config=config).id == report.id
    assert [each.run for each in housecall.replay(config=config)] == [report.id]
    assert housecall.undo(report.id, config=config).correction.status == "undone"
    assert not has_store(home)


def test_the_variable_wins(home, url, monkeypatch):
    (home / "housecall.yaml").write_text("database: {url: {env: NOT_SET_ANYWHERE}}")
    assert "NOT_SET_ANYWHERE is not set" in run("runs").stderr
    monkeypatch.setenv(VARIABLE, url)
    assert "abc123" in run("runs").stdout


@pytest.mark.parametrize(("text", "status"), [("sources: [\n# database: x", 0), ("database: {url: [", 2)])
def test_a_broken_file_matters_only_if_it_may_name_a_database(home, text, status):
    (home / "housecall.yaml").write_text(text)
    assert run("runs").exit_code == status


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("postgres://housecall:hunter2@@{live}/postgres", "password authentication failed"),
        ("postgresql://housecall:hunter2@{dead}/postgres", "Check that it is running"),
        ("postgresql://housecall@{dead}/postgres?password=hunter2", "Check that it is running"),
        ("postgresql://housecall:hunter2/postgres", "not a PostgreSQL address"),
        ("mysql://housecall:hunter2@{dead}/postgres", "not a PostgreSQL address"),
        ("host=db password=hunter2", "not a PostgreSQL address"),
    ],
)
def test_a_database_that_cannot_be_reached_is_explained_without_its_password(home, monkeypatch, written, message):
    places = {"live": f"{HOST}:{postgres.shared().port}", "dead": f"{HOST}:{free_ports()[0]}"}
    monkeypatch.setenv(VARIABLE, written.format(**places))
    with pytest.raises(StoreError, match=message) as caught, open_store(home):
        pass
    assert "hunter2" not in str(caught.value)


@given(password=st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_password_is_read_escaped_or_not_and_never_described(home, monkeypatch, password):
    for written in {quote(password, safe=""), password.replace("%", "%25")}:
        monkeypatch.setenv(VARIABLE, f"postgresql://team:{written}@db:5432/housecall?sslmode=require")
        url = locate(home)
        assert (url.password, url.query) == (password, {"sslmode": "require"})
        assert describe(url) == "postgresql://team@db:5432/housecall"
