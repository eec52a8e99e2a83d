"""A correction of a finding edits its check narrowly."""

import itertools
import shutil
from datetime import timedelta

import numpy as np
import pytest

from housecall.api import inspecting
from housecall.core.errors import HousecallError
from housecall.learning import verdicts
from housecall.reports.inspection.markdown import render_markdown
from housecall.reports.inspection.terminal import render_terminal
from housecall.signals.bundle import read_bundle
from housecall.skills.pool import load_pool
from housecall.store import open_store
from tests.estates import NOW, Estate


@pytest.fixture
def estate(tmp_path):
    """Each ends an hour after the one before."""
    hours = itertools.count()
    return lambda days=0.2: Estate(tmp_path / f"b{(hour := next(hours))}", days, now=NOW + timedelta(hours=hour))


@pytest.fixture
def correct(home):
    def correct(made, verdict, note=""):
        finding = (*(report := made.inspect()).findings, *report.muted)[0]
        with open_store(home) as store:
            run, name = verdicts.locate(store, finding.id[:8])
        assert (run.id, name) == (report.id, finding.id)
        [ruling] = verdicts.rulings(run, name, verdict, note)
        mend = verdicts.mend(ruling, run, read_bundle(made.folder), load_pool(home))
        for file, text in mend.files.items():
            (home / "skills" / mend.skill).mkdir(parents=True, exist_ok=True)
            (home / "skills" / mend.skill / file).write_text(text)
        return mend

    return correct


def disk(made, used, service="cache", **labels):
    return made.add(service, "disk_used_ratio", used, **labels)


def test_noise_is_left_out_with_its_reason_until_it_is_materially_worse(estate, correct):
    correct(disk(estate(), 0.91), "noise", "The cache fills its disk {on purpose}.")

    same = disk(estate(), 0.915).inspect()
    assert (same.findings, same.verdict) == ((), "clear")
    assert [(each.verdict, each.note) for each in same.muted] == [("noise", "The cache fills its disk {on purpose}.")]
    assert inspecting.findings() == []
    assert "fills its disk" in render_markdown(same)
    [worse] = disk(estate(), 0.985).inspect().findings
    assert (worse.worse, worse.verdict, worse.severity) == (True, None, "critical")


def test_other_services_and_other_disks_still_show(estate, correct):
    correct(disk(estate(), 0.91, mountpoint="/cache"), "noise")

    made = disk(disk(disk(estate(), 0.91, mountpoint="/cache"), 0.91, mountpoint="/"), 0.91, "db", mountpoint="/cache")
    assert len(made.inspect().findings) == 2


def test_noise_does_not_swallow_trouble_that_joins_it(estate, correct):
    correct(estate(1).add("cart", "memory_used_ratio", 0.95), "noise")
    made = estate(1).add("cart", "memory_used_ratio", 0.95)
    made.add("cart", "kube_pod_container_status_restarts_total", np.floor(np.maximum(made.days + 0.1, 0) * 96))

    assert [each.component for each in made.inspect().findings] == ["cart"]


def test_a_harmless_error_is_noise_on_any_service_and_no_other_error_is(estate, correct):
    def logging(service, line):
        made = estate().log(service, "served", np.arange(0, 24, 0.1))
        return made.log(service, line, np.arange(0, 2, 0.2), "error")

    correct(logging("web", "client closed the stream at {time}"), "noise")

    assert logging("api", "client closed the stream at {time}").inspect().findings == ()
    assert len(logging("web", "cannot write the ledger at {time}").inspect().findings) == 1


@pytest.mark.parametrize(("used", "verdict"), [(0.91, "critical"), (0.99, "info")])
def test_a_severity_is_given_to_the_next_finding_with_its_explanation(estate, correct, used, verdict):
    correct(disk(estate(), used), verdict, "It holds the sessions.")

    report = disk(estate(), used).inspect()
    assert [each.severity for each in report.findings] == [verdict]
    assert f"Your team calls this {verdict}: It holds the sessions." in render_terminal(report).plain


def test_a_second_thought_replaces_the_first(estate, correct, home):
    correct(disk(estate(), 0.91), "noise")
    correct(disk(estate(), 0.91), "critical")

    [check] = [each for each in load_pool(home).get("inspect-capacity").checks if each.verdicts]
    assert [each.verdict for each in check.verdicts] == ["critical"]


def test_without_the_edit_the_finding_is_news_again(estate, correct, home):
    correct(disk(estate(), 0.91), "noise")
    [muted] = disk(estate(), 0.91).inspect().muted
    with pytest.raises(HousecallError, match="corrected to noise"):
        inspecting.reopen(muted.id)
    shutil.rmtree(home / "skills")

    assert [each.worse for each in disk(estate(), 0.91).inspect().findings] == [True]


def test_an_id_must_name_one_finding_that_a_stored_run_saw(estate, home):
    report = disk(disk(estate(), 0.91), 0.95, "db").inspect()

    assert len(verdicts.rulings(report, "", None)) == 2
    with pytest.raises(HousecallError, match="Give the id of one"):
        verdicts.rulings(report, "", "noise")
    with pytest.raises(HousecallError, match="noise, info, warning or critical"):
        verdicts.rulings(report, report.findings[0].id, "pass")
    with open_store(home) as store:
        assert verdicts.locate(store, "last") == (report, "")
        with pytest.raises(HousecallError, match="No run or finding"):
            verdicts.locate(store, "zzz")
        store.runs.delete(report.id)
        with pytest.raises(HousecallError, match="no longer stored"):
            verdicts.locate(store, report.findings[0].id)
