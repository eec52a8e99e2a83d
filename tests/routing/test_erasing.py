from typer.testing import CliRunner

from housecall.cli import app
from housecall.store import open_store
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
