from datetime import UTC, datetime, timedelta

from typer.testing import CliRunner

from housecall.cli import app
from housecall.store import open_store
from tests.explained import TRUE, busy, says
from tests.routing.asked import pair, printed, run, stored


def test_a_deleted_workflow_leaves_no_text_but_still_counts_against_the_caps(home):
    with pair(home):
        regretted, other = printed("ask", "Will Marguerite be promoted?", "--width", 2), printed("ask", "What is OOM?")
        assert run("delete", regretted["id"], "nonesuch").exit_code == 2
        assert len(stored(home)) == 2
        assert printed("delete", regretted["id"][:8]) == {"deleted": 1}
    assert [each.id for each in stored(home)] == [other["id"]]
    with open_store(home) as store:
        assert store.model_calls.spend().calls == regretted["spend"]["calls"] + 1
        assert ["OOM" in each.sent for each in store.model_calls.recent(10) if each.sent] == [True]
        erased = store.model_calls.recent(10)[-1].id
    assert "deleted with its workflow" in CliRunner().invoke(app, ["models", "sent", erased]).stderr
    assert b"Marguerite" not in (home / "housecall.db").read_bytes()


def test_a_deleted_run_takes_what_models_were_told_of_it(home, world):
    with pair(home, cheap=says(), dear=says()), open_store(home) as store:
        regretted, judged, plain = (busy(world).diagnose(save=True, home=home).id for _ in range(3))
        calls = store.model_calls.spend().calls
        for each in (regretted, judged):
            store.routing.judge(store.routing.about(each)[0].id, "right", "alice")

        def told():
            return {each.run_id for each in store.model_calls.recent(20) if each.sent or TRUE in each.received}

        assert CliRunner().invoke(app, ["runs", "delete", regretted]).exit_code == 0
        assert told() == {each.run_id for each in stored(home)} == {judged, plain}
        assert store.runs.delete_before(datetime.now(UTC) + timedelta(hours=1)) == 2
        assert (told(), [each.run_id for each in stored(home)]) == (set(), [judged])
        assert store.model_calls.spend().calls == calls
