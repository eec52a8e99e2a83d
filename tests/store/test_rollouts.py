from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from housecall.core.rollouts import Asked
from housecall.server.rollouts.state import LOOK_LIMIT, Answer, answer, claim_look, note_call, note_look

NOW = datetime(2024, 5, 17, tzinfo=UTC)
ASKED = Asked(controller="argo", asker="argo", name="cart", service="cart", revision="a")
PASS = Answer(verdict="pass", reason="Fine.")


def test_one_worker_looks_at_a_time_and_a_dead_ones_turn_passes_on(store):
    note_call(store, ASKED, NOW)
    with ThreadPoolExecutor(4) as pool:
        [slow] = filter(None, pool.map(lambda _: claim_look(store, ASKED, NOW), range(4)))
    later = NOW + LOOK_LIMIT
    note_look(store, claim_look(store, ASKED, later), Answer(verdict="fail", reason="Errors."), later)
    note_look(store, slow, PASS, later)
    assert answer(store, ASKED, later).verdict == "fail"


def test_a_look_at_one_revision_says_nothing_of_the_next(store):
    newer = ASKED.model_copy(update={"revision": "b"})
    note_call(store, ASKED, NOW)
    claim = claim_look(store, ASKED, NOW)
    note_call(store, newer, NOW)
    claim_look(store, newer, NOW)
    note_look(store, claim, PASS, NOW)
    assert [answer(store, each, NOW).verdict for each in (ASKED, newer)] == ["hold", "hold"]
    assert (store.rollouts.delete_before(NOW), store.rollouts.delete_before(NOW + timedelta(days=1))) == (0, 1)
