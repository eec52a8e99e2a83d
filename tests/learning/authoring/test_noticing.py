"""What a stored run proposes by itself."""

import json

import pytest

from housecall import diagnose
from housecall.api.authoring import new_skill
from housecall.learning import edits
from housecall.skills.pool import load_pool
from tests.learning.shops import SPEC, shop, write_skill
from tests.worlds import World, first

EXHAUSTED = ("cause_found", "checkout", "exhausted")
LOGGED = """\
format: 1
match: {services: web}
calls: [{capability: logs.lines}]
checks:
  - {id: ledger, when: {kind: log.new, details: {line: "*ledger froze*"}}, weight: 1, summary: The ledger is locked.}
"""


@pytest.fixture
def run(tmp_path_factory):
    def run(*fault, save=True, **release):
        return shop(tmp_path_factory.mktemp("run") / "bundle", *fault, **release).diagnose(save=save)

    return run


def test_an_event_with_no_specific_skill_gets_one_draft_and_the_same_diagnosis(home, run):
    unsaved, report = run(save=False), run()
    (draft,) = edits.proposals(home)
    assert (draft.skill, draft.origin, draft.run) == ("web", "draft", report.id)
    assert report.proposed == (f"A Skill was drafted: `housecall skills proposals {draft.id}`",)
    assert (report.causes, report.warnings, unsaved.proposed) == (unsaved.causes, unsaved.warnings, ())
    assert run().proposed == ()
    edits.reject(home, draft.id)
    assert (run().proposed, edits.proposals(home)) == ((), [])


def test_few_drafts_wait_and_one_gives_way_to_the_skill_that_was_asked_for(home, tmp_path):
    bundle = shop(tmp_path / "bundle").write()
    told = [diagnose(bundle, service=name).proposed for name in ("web", "checkout", "search", "mail")]
    assert list(map(len, told)) == [1, 1, 1, 0]

    edits.accept(home, new_skill("web", bundle=bundle).id)
    assert [each.skill for each in edits.proposals(home)] == ["search", "checkout"]


def test_a_failure_while_noticing_costs_the_run_only_a_warning(home, run, monkeypatch):
    monkeypatch.setattr("housecall.api.noticing.notice", lambda *_: 1 / 0)
    report = run()
    assert report.causes[0].component == "checkout"
    assert report.warnings[-1].endswith("that failed with ZeroDivisionError.")


@pytest.mark.parametrize(
    "release",
    [
        {"waiting": "db_pool_waiters"},
        {"waiting": "hikaricp_connections_pending"},
        {"checkout": "checkout-v2"},
        {"checkout": "orders"},
        {"checkout": "checkout-v2", "waiting": "db_pool_pending"},
    ],
)
def test_a_rename_is_mended_for_incidents_on_both_sides_of_it(home, run, release):
    write_skill(home)
    assert (first(run()), edits.proposals(home)) == (EXHAUSTED, [])
    report = run(**release)
    assert report.causes[0].check != "exhausted"
    assert run(**release).proposed == ()
    (mend,) = edits.proposals(home)
    assert all(f"seems to be {name} now" in mend.reason for name in release.values())
    assert "needs a mend" in report.proposed[0]
    edits.accept(home, mend.id)
    assert "# it has never been wrong" in load_pool(home).files("pool")["skill.yaml"]
    assert (run(**release).causes[0].check, edits.proposals(home)) == ("exhausted", [])
    assert first(run(save=False)) == EXHAUSTED


def test_a_metric_in_a_skills_own_query_is_renamed_there(home, run):
    query = "  - {capability: metrics.query, parameters: {name: waits, promql: 'sum(db_pool_waiting) / 2'}}\n"
    write_skill(home, SPEC.replace("calls:\n", "calls:\n" + query))
    run()
    run(waiting="db_pool_waiters")
    assert "sum(db_pool_waiters) / 2" in edits.proposals(home)[0].after["skill.yaml"]


@pytest.mark.parametrize(
    ("release", "gone"), [({"waiting": None}, "db_pool_waiting"), ({"checkout": None}, "checkout")]
)
def test_a_call_on_what_was_removed_is_dropped(home, run, release, gone):
    write_skill(home)
    run()
    run("cpu", **release)
    (mend,) = edits.proposals(home)
    assert (gone in mend.reason, mend.reason.endswith("is gone.")) == (True, True)
    assert load_pool(home).with_files("pool", mend.after).get("pool").calls == ()


def test_a_reworded_log_line_is_mended_but_an_absent_or_unrelated_one_is_not(home, run):
    write_skill(home, LOGGED)
    assert run(line="ledger froze entry 7 for the account").causes[0].check == "ledger"
    run()
    run(line="disk quota exceeded for the account")
    assert edits.proposals(home) == []
    run(line="ledger locked entry 9 for the account")
    edits.accept(home, edits.proposals(home)[0].id)
    assert run(line="ledger locked entry 12 for the account").causes[0].check == "ledger"


def test_nothing_is_taken_for_gone_on_the_word_of_bad_old_or_foreign_data(home, run, tmp_path):
    write_skill(home)
    run()
    damaged = shop(tmp_path / "damaged", waiting=None)
    (damaged.write() / "metrics.csv").write_bytes(b"\x00\x01 not a table")
    assert any(source.outcome == "failed" for source in damaged.diagnose(save=True).sources)
    old = shop(tmp_path / "old", waiting="db_pool_waiters")
    (old.write() / "bundle.json").write_text(json.dumps({"version": 1, "captured_at": "2026-03-01T03:29:00Z"}))
    old.diagnose(save=True)
    other = World(tmp_path / "other")
    other.calm("ingest", "ledger", "billing")
    other.diagnose(save=True)
    assert edits.proposals(home) == []
