"""Adding, searching and removing documents, and their place in reports."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from housecall.api import knowledge
from housecall.api.consulting import with_knowledge
from housecall.cli import app
from housecall.core.errors import HousecallError
from housecall.core.events import Alert, Event
from housecall.core.report import Cause, Report, SkillRun
from housecall.knowledge.library import CACHE
from housecall.reports.gate import markdown as gate_markdown
from housecall.reports.gate import terminal as gate_terminal
from housecall.reports.inspection import markdown, terminal
from tests.estates import Estate
from tests.rollouts import Rollout

HANDBOOK = Path(__file__).parents[2] / "benchmarks/knowledge/handbook"


@pytest.fixture
def books(tmp_path):
    return Path(shutil.copytree(HANDBOOK, tmp_path / "books"))


def headings(question, **scope):
    return [each.heading.rpartition(" > ")[2] for each in knowledge.search(question, **scope)]


def outcomes(results):
    return {each.name: each.outcome for each in results if each.outcome != "unchanged"}


def diagnosis(summary, component="cart", **fields):
    cause = Cause(component=component, summary=summary, confidence=1, evidence=())
    return Report(
        id="r", created_at="2024-01-01T00:00Z", bundle="", verdict="cause_found", reason="", causes=(cause,), **fields
    )


def sources(report, home):
    return [each.source for each in with_knowledge(report, home).causes[0].knowledge]


def test_identifiers_and_word_forms_match_and_an_unanswered_question_gets_nothing(books):
    knowledge.add(books)

    assert headings("OOMKilled")[0] == headings("oomkilled")[0] == headings("oom killed")[0] == "OOMKilled"
    assert headings("max_connections")[0] == headings("MAX_CONNECTIONS")[0] == "Too many connections"
    assert headings("promoting replicas")[0] == "Failover"
    assert headings("how do I restore a MongoDB backup") == headings("what is the") == []


def test_a_script_without_spaces_is_searched():
    knowledge.add_content(
        "a.md", "# 障害\n## ディスク\nディスクがいっぱいなら古いログを削除する\n## 証明書\n証明書を更新する"
    )

    assert headings("ログを削除") == ["ディスク"]


def test_adding_again_updates_in_place_and_names_what_has_gone(books):
    ids = {each.name: each.document.id for each in knowledge.add(books)}
    (books / "redis.md").write_text("# Redis\n## Sentinel\nQuorum is two.")
    (books / "kafka.md").unlink()

    assert outcomes(knowledge.add(books)) == {"books/redis.md": "updated", "books/kafka.md": "missing"}
    assert outcomes(knowledge.add(books / "redis.md")) == {}
    assert {each.name: each.id for each in knowledge.documents()} == ids
    assert (headings("maxmemory"), headings("quorum"), headings("OOMKilled")) == ([], ["Sentinel"], ["OOMKilled"])


def test_another_checkout_is_the_same_documents_but_a_namesake_is_not(books, tmp_path):
    count = len(knowledge.add(books))
    knowledge.add(shutil.copytree(books, tmp_path / "again/books"))
    for team in ("a", "b"):
        (tmp_path / team).mkdir()
        (tmp_path / team / "README.md").write_text(f"Team {team}")

    assert [each.name for each in knowledge.add(tmp_path / "a/README.md", tmp_path / "b/README.md")] == [
        "README.md",
        "b/README.md",
    ]
    assert len(knowledge.documents()) == count + 2


def test_one_repositorys_runbook_never_takes_the_place_of_anothers(tmp_path):
    def add(repository, text, **scope):
        (docs := tmp_path / repository / "docs").mkdir(parents=True)
        (docs / "runbook.md").write_text(f"# Runbook\n{text}")
        return outcomes(knowledge.add(docs, **scope))

    assert add("cart", "Flush the cache.", services=["cart"]) == {"docs/runbook.md": "added"}
    assert add("mail", "Drain the queue.") == {"mail/docs/runbook.md": "added"}
    shutil.rmtree(tmp_path / "cart")  # as in a pipeline
    assert add("pay", "Call the bank.", services=["pay"]) == {"pay/docs/runbook.md": "added"}
    assert add("cart-again", "Restart it.", services=["cart"]) == {"docs/runbook.md": "updated"}


def test_an_export_is_read_from_its_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("OPS/Redis_98311.html", "<h1>Redis</h1><p>Quorum is two.")
        archive.writestr("OPS/parent.html", "<h1>Nothing</h1>")
        archive.writestr("OPS/styles/site.css", "p {}")
        archive.writestr("OPS/plan.pdf", "%PDF")

    assert outcomes(knowledge.add(tmp_path / "export.zip")) == {
        "OPS/Redis_98311.html": "added",
        "OPS/parent.html": "skipped",
        "OPS/plan.pdf": "skipped",
    }


def test_a_scope_comes_from_flags_or_front_matter_and_outlives_a_plain_update(home):
    knowledge.add_content("pay.md", "---\nservices: pay*\n---\n# Pay\nOOMKilled: call the bank.")
    knowledge.add_content("skill.md", "# Skill\nOOMKilled: read on.", skills=["memory"])
    knowledge.add_content("skill.md", "# Skill\nOOMKilled: read further.")
    ran = (SkillRun(name="memory", version="1", origin="user", ran=True, why=""),)

    assert sorted(headings("OOMKilled")) == ["Pay", "Skill"]
    assert headings("OOMKilled", services=["cart"]) == ["Skill"]
    assert headings("OOMKilled", services=["payments"], skills=["logs"]) == ["Pay"]
    assert sources(diagnosis("It is OOMKilled."), home) == []
    assert sources(diagnosis("It is OOMKilled.", "payments"), home) == ["pay.md:4"]
    assert sources(diagnosis("It is OOMKilled.", skills=ran), home) == ["skill.md:1"]


def test_the_index_is_only_a_cache(books, home):
    def found():
        return [(each.heading, each.score) for each in knowledge.search("replica lag")]

    knowledge.add(books)
    before = found()
    knowledge.remove("books/edge.md", "kafka.md")
    knowledge.add(books)
    patched = found()
    (home / CACHE).write_bytes((home / CACHE).read_bytes()[:900])

    assert before
    assert before == patched == found()


def test_removing_is_all_or_nothing_and_takes_a_folder(books):
    count = len(knowledge.add(books))
    with pytest.raises(HousecallError, match="no document 'nope'"):
        knowledge.remove("books/edge.md", "nope")

    assert len(knowledge.remove("books/")) == count
    assert knowledge.search("OOMKilled") == knowledge.documents() == []


def test_no_secret_reaches_the_home(home):
    knowledge.add_content("token=hunter2x9.md", "# DB\nUse postgres://app:hunter2x9@db/shop")

    assert not any(b"hunter2x9" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_commands_keep_the_good_files_and_name_the_bad(books):
    def run(*words):
        return CliRunner().invoke(app, ["knowledge", *map(str, words)])

    (books / "bad.md").write_bytes(b"\x89PNG")
    (books / "odd.md").write_text("# Odd\n[bold]quorum[/] \x9b2J")
    added = run("add", books, books / "nope.md", "")

    assert added.exit_code == 2
    assert "books/bad.md: it is not text" in added.stderr
    assert "nope.md: there is no such file" in added.stderr
    assert "12 added, 3 failed" in added.stdout
    assert "no Skill lgos" in run("add", books / "edge.md", "--skill", "lgos", "--skill", "logs").stderr
    assert len(run("list", "--json").stdout.splitlines()) == 12
    hit = json.loads(run("search", "exit", "code", "137", "--json").stdout)
    assert (hit["document"], hit["heading"], hit["line"]) == ("books/pods.md", "Pods > OOMKilled", 3)
    assert run("show", "books/pods.md:3").stdout == run("search", "137").stdout
    assert "[bold]quorum[/] \\x9b2J" in run("search", "quorum").stdout
    assert run("remove", hit["document_id"]).stdout == "Removed books/pods.md.\n"
    assert (run("search", "137").stdout, run("show", "pods.md").exit_code) == ("", 2)
    assert [run("search", *words).exit_code for words in ([" "], ["a", "--limit", 0], ["a", "--service", ""])] == [
        2
    ] * 3


def test_a_diagnosis_cites_the_passage_for_its_cause_and_that_for_its_alert(books, home):
    knowledge.add(books)
    alerted = Event(alert=Alert(name="KafkaConsumerLagHigh"))

    assert sources(diagnosis("cart is OOMKilled at 256Mi.", event=alerted), home) == [
        "books/pods.md:3",
        "books/kafka.md:3",
    ]
    assert sources(diagnosis("Redis targets port 1, but its pods listen on 2.", "Redis"), home) == []


def test_an_empty_home_stays_empty_and_a_broken_one_only_warns(home):
    report = diagnosis("cart is OOMKilled.")
    assert with_knowledge(report, home) is report
    assert not list(home.iterdir())

    (home / "housecall.db").write_text("not a database" * 99)
    warned = with_knowledge(report, home)
    assert warned.causes == report.causes
    assert "were not searched" in warned.warnings[0]


def test_a_finding_cites_its_passage(books, tmp_path):
    knowledge.add(books)
    report = Estate(tmp_path / "b", 0.2).add("db", "disk_used_ratio", 0.95, mountpoint="/var/lib/postgresql").inspect()

    assert "books/postgres.md:15" in terminal.render_terminal(report).plain
    assert "abandoned replication slot" in markdown.render_markdown(report)


def test_a_failed_gate_cites_its_passage(books, tmp_path):
    knowledge.add(books)
    knowledge.add_content("cart.md", "# Cart\n## Failing requests\nFlush the basket cache.", services=["cart"])
    report = Rollout(tmp_path / "b").requests(0, 0.4).gate()

    assert "cart.md:2" in gate_terminal.render_terminal(report).plain
    assert "Flush the basket cache" in gate_markdown.render_markdown(report)
