import json
import subprocess
import sys

import pytest

from housecall.store import open_store


def housecall(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "housecall", *arguments], capture_output=True, text=True, cwd=cwd)


def test_the_demo_names_the_quiet_service_behind_the_loud_one(tmp_path, home):
    done = housecall("demo", "--json", "--out", "bundle", "--html", "report.html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (report,) = map(json.loads, done.stdout.splitlines())
    assert (report["verdict"], report["causes"][0]["component"]) == ("cause_found", "price")
    assert "price was made to answer slowly" in done.stderr
    assert "The diagnosis matches" in done.stderr
    assert "price" in (tmp_path / "report.html").read_text()
    alerts = json.loads((tmp_path / "bundle" / "alert.json").read_text())["alerts"]
    assert {alert["labels"]["service"] for alert in alerts} == {"web"}

    with open_store(home) as store:
        assert store.runs.get(report["id"]).causes[0].component == "price"
    assert report["proposed"] == []

    again = housecall("diagnose", "bundle", cwd=tmp_path)
    assert "A Skill was drafted" in again.stdout  # a bundle of the user's own does get a draft
    assert (again.returncode, "price" in again.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--fault", "flood"], "slow-dependency"),
        (["--service", "bakery"], "no service 'bakery'"),
        (["--html", "nowhere/report.html"], "no folder nowhere"),
    ],
)
def test_a_mistake_is_refused_before_the_shop_starts(tmp_path, arguments, words):
    done = housecall("demo", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Starting the shop" not in done.stderr
