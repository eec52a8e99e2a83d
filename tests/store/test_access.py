from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from housecall.core.errors import HousecallError
from housecall.store.access import digest

NOW, DAY = datetime(2024, 5, 17, tzinfo=UTC), timedelta(days=1)


def test_a_token_is_valid_until_it_expires_or_is_revoked_and_then_frees_its_name(store):
    access = store.access
    made, secret = access.create_token("ann", "viewer", NOW, by="bo", expires_at=NOW + DAY)
    assert (access.token(digest(secret), NOW), access.token(digest(secret), NOW + DAY)) == (made, None)
    with pytest.raises(HousecallError, match="already"):
        access.create_token("ann", "admin", NOW, by="bo")
    access.add_session("s", digest(secret), NOW, NOW + DAY)
    assert access.voucher("s", NOW) == digest(secret)
    access.revoke_token("ann", NOW, by="bo")
    assert (access.token(digest(secret), NOW), access.voucher("s", NOW)) == (None, None)
    with pytest.raises(HousecallError, match="No valid token"):
        access.revoke_token("ann", NOW, by="bo")
    access.create_token("ann", "admin", NOW + DAY, by="bo")
    assert [(each.role, each.revoked_at) for each in access.tokens()] == [("viewer", NOW), ("admin", None)]


def test_one_first_token_is_made_however_many_start_and_none_after_it_is_revoked(store):
    def fail(secret):
        raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        store.access.create_first_token(NOW, fail)
    shown = []
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: store.access.create_first_token(NOW, shown.append), range(4))) == 1
    assert [store.access.token(digest(secret), NOW).role for secret in shown] == ["admin"]
    store.access.revoke_token("admin", NOW, by="ann")
    store.access.delete_before(NOW + DAY)
    assert not store.access.create_first_token(NOW, shown.append)


def test_the_audit_log_is_redacted_filtered_and_expired(store):
    store.access.record(NOW, "ann", "incident.noise", "a\0b", "password=hunter2x", "192.0.2.1")
    store.access.record(NOW + DAY, "bo", "incident.resolve")
    [entry] = store.access.audit(actor="ann").items
    assert (entry.time, entry.target, entry.detail) == (NOW, "a\ufffdb", "password=[REDACTED]")
    assert [each.actor for each in store.access.audit(since=NOW + DAY).items] == ["bo"]
    assert (store.access.delete_before(NOW + DAY), store.access.audit(limit=0).total) == (1, 1)
