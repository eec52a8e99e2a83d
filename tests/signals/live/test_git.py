import os
import shlex
import subprocess
from datetime import timedelta

import polars as pl
import pytest

from housecall import diagnose
from housecall.analysis.changes import change_facts
from housecall.core.errors import SourceError
from housecall.core.tables import CHANGES
from housecall.signals.live.git_layout import Layout
from tests.servers.jaeger import jaeger_v3
from tests.stacks import check, configure, fetch
from tests.worlds import END, ONSET, World, at

LONG_AGO = -30 * 86_400
PERSON = {"NAME": "A Developer", "EMAIL": "developer@example.com"}


class Clone:
    def __init__(self, path, *how):
        self.path = path
        path.mkdir()
        self.git(*(how or ("init", "-b", "main")), ".")

    def git(self, *arguments, second=0):
        who = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in PERSON.items()}
        when = {"GIT_AUTHOR_DATE": at(LONG_AGO).isoformat(), "GIT_COMMITTER_DATE": at(second).isoformat()}
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | who | when
        done = subprocess.run(["git", *arguments], cwd=self.path, env=environment, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, second, message, *files):
        for name in files:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(message)
        self.git("add", "--all")
        self.git("commit", "-m", message, second=second)
        return self.git("rev-parse", "HEAD")

    def entry(self, **settings):
        return {"type": "git", "path": str(self.path), **settings}

    def changes(self, **settings):
        return fetch(self.entry(**settings), "changes.recent", at(0), at(END), onset=at(ONSET))


@pytest.fixture
def repository(tmp_path):
    clone = Clone(tmp_path / "shop")
    clone.commit(LONG_AGO, "Begin", "services/cart/app.py", "services/price/app.py", "README.md")
    return clone


def when_and_whose(answer):
    return answer.table.select("time", "service").rows()


def test_a_commit_is_a_change_to_the_services_it_touched(repository):
    both = repository.commit(100, "Raise the pool size", "services/cart/app.py", "services/price/pool.py")
    repository.commit(200, "Mend a typo", "README.md", "services/cart/README.md")
    repository.commit(END + 100, "Too late", "services/cart/app.py")
    answer = repository.changes(ui_url="https://forge.example/shop/")
    assert (answer.outcome, when_and_whose(answer)) == ("data", [(at(100), "cart"), (at(100), "price")])
    assert answer.table.row(0, named=True)["description"] == f"{both[:8]} Raise the pool size; not known to be deployed"
    assert answer.table["link"][0] == f"https://forge.example/shop/commit/{both}"
    assert answer.detail == "1 of 2 commits touched no service's files"
    for command in (answer.query, answer.table["query"][0]):
        assert "Raise the pool size" in repository.git(*shlex.split(command)[1:])


def test_a_merge_counts_when_it_landed(repository):
    repository.git("switch", "-c", "work")
    repository.commit(50, "Try something", "services/price/app.py")
    repository.git("switch", "main")
    repository.commit(100, "Meanwhile", "services/cart/app.py")
    repository.git("merge", "work", "-m", "Merge pull request #7 from someone/work\n\nCache prices", second=900)
    answer = repository.changes(kind="release")
    assert when_and_whose(answer) == [(at(100), "cart"), (at(900), "price")]
    assert (answer.table["kind"][1], answer.table["description"][1][9:]) == ("release", "Cache prices")


def test_a_commit_with_a_wrong_clock_hides_none_behind_it(repository):
    repository.commit(100, "In time", "services/cart/app.py")
    repository.commit(LONG_AGO, "Out of order", "services/price/app.py")
    assert when_and_whose(repository.changes()) == [(at(100), "cart")]


def test_no_address_is_kept(repository):
    repository.commit(
        100, "Ask <other@example.org> about cart@1.2.3\n\nSigned-off-by: x@example.org", "services/cart/a"
    )
    written = repository.changes().table.write_csv()
    assert "example" not in written
    assert "cart@1.2.3" in written


def test_paths_can_be_mapped_and_odd_names_are_read(repository):
    repository.commit(100, "Odd", 'lib/a b\n"é".py', ":colon", os.fsdecode(b"web/\xff"))
    services = {"cart": ["services/cart", "lib/"], "price": "lib/*.py", "colon": ":colon", "web": "./web", "no": "li"}
    assert repository.changes(services=services).table["service"].to_list() == ["cart", "colon", "price", "web"]
    assert repository.changes(service="all").table["service"].to_list() == ["all"]
    assert "no file matches the paths of no" in check(repository.entry(services=services))


def test_a_folder_of_a_repository_sees_only_its_own_commits(repository):
    repository.commit(100, "Cart", "services/cart/Dockerfile")
    repository.commit(200, "Price", "services/price/app.py")
    assert when_and_whose(repository.changes(path=str(repository.path / "services/cart"))) == [(at(100), "cart")]


@pytest.mark.parametrize(
    ("others", "path", "service"),
    [
        ("", "apps/base/cart/deployment.yaml", "cart"),
        ("", "apps/cart/overlays/production/patch.yaml", "cart"),
        ("", "apps/cart/overlays/staging/patch.yaml", None),
        ("", "clusters/eu-1/apps/cart/release.yaml", "cart"),
        ("", "charts/cart/values.yaml", "cart"),
        ("", "k8s/cart-deployment.yaml", "cart"),
        ("", "k8s/kustomization.yaml", None),
        ("", "deploy/rbac.yaml", None),
        ("", "services/common/money.py", None),
        ("", "services/cart/tests/test_it.py", None),
        ("", "scripts/release.sh", None),
        ("src/cart/Dockerfile src/web/Dockerfile", "src/cart/main/services/user/X.java", "cart"),
        ("cart/src/Dockerfile", "cart/src/main.go", "cart"),
        ("Dockerfile", "apps/users/models.py", "shop"),
        ("Dockerfile", ".github/workflows/ci.yml", None),
    ],
)
def test_the_usual_layouts(others, path, service):
    assert Layout([*others.split(), path], "shop").service(path) == service


def test_a_clone_is_read_at_the_remote_branch_and_says_when_it_is_stale(repository, tmp_path):
    repository.commit(10, "Pushed", "services/cart/app.py")
    clone = Clone(tmp_path / "clone", "clone", str(repository.path))
    clone.commit(200, "Never pushed", "services/price/app.py")
    for settings in ({}, {"branch": "main"}):
        assert when_and_whose(clone.changes(**settings)) == [(at(10), "cart")]
    assert clone.changes(branch="HEAD").table.height == 2
    os.utime(clone.path / ".git/packed-refs", (0, at(20).timestamp()))
    stale = clone.changes()
    assert (stale.outcome, "run `git fetch`" in stale.detail) == ("partial", True)
    assert "days old; last fetched" in check(clone.entry())
    clone.git("fetch")
    assert clone.changes().outcome == "data"


def test_the_edge_of_a_shallow_clone_did_not_change_everything(repository, tmp_path):
    repository.commit(100, "First", "services/cart/app.py")
    repository.commit(200, "Second", "services/cart/app.py")
    answer = Clone(tmp_path / "two", "clone", "--depth=2", repository.path.as_uri()).changes()
    assert (answer.outcome, when_and_whose(answer)) == ("partial", [(at(200), "cart")])
    assert "too shallow" in answer.detail
    assert Clone(tmp_path / "all", "clone", "--bare", "--depth=3", repository.path.as_uri()).changes().outcome == "data"


def test_nothing_that_the_repository_configures_is_run(repository, tmp_path):
    repository.commit(100, "Change", "services/cart/app.py")
    repository.git("config", "uploadpack.allowFilter", "true")
    partial = Clone(tmp_path / "partial", "clone", "--bare", "--filter=tree:0", repository.path.as_uri())
    blobless = Clone(tmp_path / "blobless", "clone", "--bare", "--filter=blob:none", repository.path.as_uri())
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path / 'ran'}\n")
    program.chmod(0o755)
    (repository.path / ".git/info/attributes").write_text("* diff=own\n")
    for key in ("core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "gpg.program"):
        repository.git("config", key, str(program))
    partial.git("config", "remote.origin.uploadpack", str(program))
    assert repository.changes().outcome == blobless.changes().outcome == "data"
    with pytest.raises(SourceError, match="partial clone"):
        partial.changes()
    assert not (tmp_path / "ran").exists()


def test_the_environment_cannot_point_at_another_repository(repository, tmp_path, monkeypatch):
    repository.commit(100, "Change", "services/cart/app.py")
    monkeypatch.setenv("GIT_DIR", str(Clone(tmp_path / "other").path / ".git"))
    assert repository.changes().outcome == "data"


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"branch": "--all"}, "cannot start with -"),
        ({"branch": "mian"}, "has no branch or tag mian"),
        ({"path": "no-such-folder"}, "not a git repository"),
        ({"service": "a", "services": {"b": "b"}}, "not both"),
        ({"deadline": "0.000001"}, "took too long"),
    ],
)
def test_mistakes_are_named(repository, settings, why):
    with pytest.raises(SourceError, match=why):
        repository.changes(**settings)


def test_having_nothing_is_explained(repository, tmp_path):
    assert repository.changes().detail.startswith(
        "HEAD has no commit in this window; the last before it is from 2026-01"
    )
    new = Clone(tmp_path / "new")
    assert new.changes().outcome == "empty"
    with pytest.raises(SourceError, match="no commits yet"):
        check(new.entry())
    new.commit(0, "Begin", "main.py")
    with pytest.raises(SourceError, match="`service: NAME`"):
        check(new.entry())


def test_max_rows_keeps_what_is_nearest_the_onset(repository):
    for second in (10, ONSET - 60, END - 10):
        repository.commit(second, f"At {second}", "services/cart/app.py")
    answer = repository.changes(max_rows=1)
    assert (answer.outcome, when_and_whose(answer)) == ("partial", [(at(ONSET) - timedelta(minutes=1), "cart")])


def test_a_commit_joins_the_diagnosis_of_its_own_service_only(repository, home):
    commit = repository.commit(ONSET - 180, "Query once per item", "services/price/app.py")
    repository.commit(ONSET - 60, "Rename a variable", "services/cart/app.py")
    world = World(None)
    world.traffic(own={"price": 300})
    with jaeger_v3(world.tables["spans"]) as server:
        code = repository.entry(ui_url="https://forge.example/shop")
        configure(home, traces={"type": "jaeger", "url": server.url}, code=code)
        report = diagnose(at=at(ONSET + 120), service="web", save=False)
    assert (report.verdict, report.causes[0].component) == ("cause_found", "price")
    (evidence,) = [each for each in report.causes[0].evidence if each.source == "changes"]
    assert "Query once per item; not known to be deployed" in evidence.detail
    assert (evidence.query[-12:], evidence.link) == (commit[:12], f"https://forge.example/shop/commit/{commit}")


def test_a_commit_counts_for_less_than_a_release_at_the_same_time():
    rows = [(at(0), "cart", "release", ""), (at(0), "price", "commit", "")]
    release, commit = change_facts(pl.DataFrame(rows, CHANGES, orient="row"), [], at(60), None)
    assert (release.component, commit.component) == ("cart", "price")
    assert 0.3 < commit.strength < 0.7 * release.strength


def test_a_bare_clone_whose_fetch_moves_no_branch_is_not_taken_for_current(repository, tmp_path):
    bare, mirror = (Clone(tmp_path / how, "clone", f"--{how}", repository.path.as_uri()) for how in ("bare", "mirror"))
    repository.commit(100, "Change", "services/cart/app.py")
    for clone in (bare, mirror):
        clone.git("fetch")
    assert when_and_whose(mirror.changes()) == [(at(100), "cart")]
    assert (bare.changes().outcome, "--mirror" in bare.changes().detail) == ("partial", True)
    with pytest.raises(SourceError, match="clone with --mirror"):
        check(bare.entry())
    bare.git("fetch", "origin", "main:main")
    assert bare.changes().outcome == "data"


def test_what_was_fetched_counts_where_the_remotes_default_branch_is_unknown(repository, tmp_path):
    clone = Clone(tmp_path / "clone", "clone", repository.path.as_uri())
    repository.commit(100, "Change", "services/cart/app.py")
    clone.git("fetch")
    clone.git("remote", "set-head", "origin", "--delete")
    assert when_and_whose(clone.changes()) == [(at(100), "cart")]
