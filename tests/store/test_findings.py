from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
import sqlalchemy as sa

from housecall.agents.inspection.digest import worst_first
from housecall.agents.inspection.ledger import as_it_stands
from housecall.core.errors import StoreError
from housecall.core.inspection import SEVERITIES, Due, Finding, Level, Tracked
from housecall.store import migrations, open_store
from housecall.store.location import locate
from housecall.store.schema.runs import findings

NOW, HOUR = datetime(2030, 1, 1, tzinfo=UTC), timedelta(hours=1)
SHELVES = {"open": ("open",), "muted": ("snoozed", "dismissed"), "closed": ("closed",)}


def of_every_kind():
    states = [("open", None), ("dismissed", None), ("closed", None), ("snoozed", NOW), ("snoozed", NOW + HOUR)]
    kinds = product(states, (None, "noise"), (None, NOW), SEVERITIES, (None, NOW + HOUR, NOW - HOUR))
    level = Level(score=0.5, size=1)
    for n, ((status, until), verdict, closed, severity, due) in enumerate(kinds):
        finding = Finding(
            id=f"f{n:03}",
            component="ba"[n % 2],
            severity=severity,
            summary="A disk fills.",
            evidence=(),
            kind="risk.fill",
            status=status,
            snoozed_until=until,
            verdict=verdict,
            due=due and Due(at=due, earliest=due),
        )
        yield Tracked(finding=finding, scope="live", bundle="live", watch=(), level=level, told=level, closed_at=closed)


def assert_shelved_as_the_ledger_has_them(store):
    for now, (shelf, statuses) in product((NOW, NOW + HOUR), SHELVES.items()):
        standing = sorted((as_it_stands(each, now) for each in of_every_kind()), key=worst_first)
        expected = [each.id for each in standing if each.status in statuses]
        page = store.findings.page(shelf, now, limit=200, offset=2)
        assert ([each.finding.id for each in page.items], page.total) == (expected[2:], len(expected))


def test_a_page_agrees_with_the_ledger_and_parses_no_other_finding(store):
    with store.findings.revising("live") as known:
        known |= {each.finding.id: each for each in of_every_kind()}
    assert_shelved_as_the_ledger_has_them(store)

    [worst] = store.findings.page("open", NOW, limit=1).items
    with store.database.writing() as connection:
        connection.execute(findings.update().where(findings.c.id != worst.finding.id).values(record="{"))
    assert store.findings.page("open", NOW, limit=1).items == (store.findings.get(worst.finding.id),) == (worst,)
    with pytest.raises(StoreError, match="damaged"):
        store.findings.page("open", NOW, limit=2)


def test_findings_of_an_older_release_are_shelved_by_the_upgrade(home):
    home.mkdir(exist_ok=True)
    engine = sa.create_engine(locate(home))
    rows = [{"id": each.finding.id, "record": each.model_dump_json()} for each in of_every_kind()]
    with engine.begin() as connection:
        migrations.upgrade(connection, "0003")
        connection.execute(sa.text("INSERT INTO findings VALUES (:id, 'live', :record)"), rows)
    engine.dispose()
    with open_store(home) as store:
        assert_shelved_as_the_ledger_has_them(store)
