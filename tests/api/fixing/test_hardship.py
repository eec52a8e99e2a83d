"""A fix that meets a full disk, a lost database, a signal or another fix. The commands are real processes."""

import signal
from datetime import UTC, datetime

import pytest

from housecall.api.fixing import attending
from housecall.core.errors import StoreError
from housecall.store.access import Access
from tests.hardship.processes import disk_full, ended, hear, started
from tests.servers import postgres
from tests.servers.process import wait_until

DEPLOY = ("run", "app.deploy", "service=cart", "version=v1", "--apply")
SENT = [("cart", "v1")]


@pytest.fixture
def url(monkeypatch):
    """Ask for it before `site`."""
    with postgres.shared().database() as url:
        monkeypatch.setenv("HOUSECALL_DATABASE_URL", url)
        yield url


def audited(site):
    return [entry.action for entry in site.store.access.audit().items]


def failing_to_record(monkeypatch, action, error):
    def record(self, now, actor, what, *others, record=Access.record):
        if what == action:
            raise error
        record(self, now, actor, what, *others)

    monkeypatch.setattr(Access, "record", record)


def test_a_crash_at_the_last_save_loses_neither_the_closing_line_nor_the_release_of_the_lock(site, monkeypatch):
    site.configure("waived")
    fix_id = site.submit()
    with monkeypatch.context() as patch:
        failing_to_record(patch, "fix.succeeded", SystemExit)
        with pytest.raises(SystemExit):
            site.turn(fix_id)
    assert (site.turn(fix_id).status, site.posts) == ("succeeded", SENT)
    assert (audited(site).count("fix.succeeded"), len(site.store.guard.locks(datetime.now(UTC)))) == (1, 0)


def test_a_fix_whose_asking_is_not_audited_is_not_left_for_a_server_to_run(site, monkeypatch):
    failing_to_record(monkeypatch, "fix.start", StoreError("The disk is full."))
    with pytest.raises(StoreError):
        site.submit()
    assert site.store.fixes.count() == 0


def test_a_change_that_cannot_be_recorded_is_not_sent_until_it_can(site):
    with started(*DEPLOY, first="from housecall.workflows import liveness; liveness.BEAT_SECONDS = 0.5") as process:
        hear(process, "Waiting for an approval")
        with disk_full(process):
            site.approve(site.store.fixes.find("last").id)
            hear(process, "has space")
            assert site.posts == []
        assert (ended(process)[0], site.posts) == (0, SENT)


def test_a_cancellation_that_cannot_be_recorded_says_what_may_have_been_sent(site):
    site.configure("waived")
    site.answering.clear()
    with started(*DEPLOY) as process:
        hear(process, "Trying by API")
        wait_until(lambda: site.posts, "the change")
        with disk_full(process):
            process.send_signal(signal.SIGINT)
            status, _, errors = ended(process)
    fix = site.store.fixes.find("last")
    assert (status, f"The fix {fix.id} is NOT finished" in errors) == (2, True)
    assert ("may have been sent: Replace cart v2 with v1" in errors, f"fixes cancel {fix.id}" in errors) == (True, True)


def test_a_second_fix_is_refused_and_sigterm_leaves_the_first_to_be_resumed(site):
    site.configure("waived")
    site.answering.clear()
    with started(*DEPLOY) as process:
        wait_until(lambda: site.posts, "the change")
        first = site.store.fixes.find("last")
        rival = site.cli("run", "app.deploy", "service=cart", "version=v0", "--apply")
        assert (rival.exit_code, first.id in rival.stdout) == (1, True)
        process.terminate()
        status, out, _ = ended(process)
    assert (status, f"housecall fixes resume {first.id}" in out) == (143, True)
    assert (site.turn(first.id).status, site.posts) == ("succeeded", SENT)


def test_a_database_that_goes_away_in_mid_change_is_waited_for(url, site):
    site.configure("waived")
    site.answering.clear()
    with started(*DEPLOY) as process:
        wait_until(lambda: site.posts, "the change")
        with postgres.shared().outage(url):
            site.answering.set()
            hear(process, "for the database")
        status, out, _ = ended(process)
    assert (status, "SUCCEEDED" in out, site.posts, audited(site)[0]) == (0, True, SENT, "fix.succeeded")


def test_but_not_for_ever(site, monkeypatch):
    def gone(*_):
        raise StoreError("Cannot use the database.")

    def lose_it(*_):
        monkeypatch.setattr(type(site.store.fixes), "custody", gone)

    monkeypatch.setattr(attending, "OUTAGE_SECONDS", 0)
    monkeypatch.setattr(attending.Dispatcher, "dispatch", lose_it)
    result = site.cli(*DEPLOY)
    assert (result.exit_code, "NOT finished" in result.stderr, site.posts) == (2, True, [])
