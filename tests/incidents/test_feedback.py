import pytest

from housecall.api import correcting
from housecall.core.events import Alert, Event
from housecall.incidents.feedback import pass_on
from tests.oncall import alert, found

BATCH = {"cluster": "eu", "severity": "warning"}


@pytest.fixture
def run(oncall):
    def diagnose(episode):
        asked = Alert(name=episode.name, service=episode.service, labels=episode.labels)
        report = found("cart").model_copy(update={"event": Event(alert=asked, service=episode.service)})
        oncall.store.runs.add(report)
        return report

    oncall.send(alert("HighCpu", "cart", **BATCH))
    oncall.reach(1)
    oncall.diagnose(diagnose)
    return oncall.only().run_id


def say(oncall, function, run, **words):
    pass_on(oncall.store, function(run, author="sam", home=oncall.home, **words), oncall.now)
    return oncall.store.incidents.of_run(run)


def test_an_undone_correction_brings_the_diagnosis_back(oncall, run):
    assert say(oncall, correcting.correct, run, cause="db", note="Its pool.", force=True).component == "db"
    incident = say(oncall, correcting.undo, run)
    assert (incident.component, incident.summary, incident.feedback) == ("cart", "It broke.", "")


def test_a_confirmation_takes_the_place_of_a_correction(oncall, run):
    assert say(oncall, correcting.correct, run, cause="none", note="The nightly batch.").noise == "The nightly batch."
    incident = say(oncall, correcting.confirm, run)
    assert (incident.component, incident.feedback, incident.noise) == ("cart", "confirmed", "")


def test_what_needed_no_action_is_noise_next_time_but_only_there_and_no_graver(oncall, run):
    say(oncall, correcting.correct, run, cause="none", note="The nightly batch.")
    oncall.send(alert("HighCpu", "cart", end=1, **BATCH))
    oncall.reach(1440)
    others = [("cart", BATCH | {"cluster": "us"}), ("web", BATCH), ("cart", BATCH)]
    oncall.send(*(alert("HighCpu", service, start=1440, **labels) for service, labels in others))
    marked = oncall.only(status="open", noise=True)
    assert (marked.services, marked.cluster) == (("cart",), "cluster=eu")
    assert marked.noise == f"sam said of run {run} that it needs no action. The nightly batch."
    say(oncall, correcting.undo, run)
    assert oncall.incidents(noise=True) == ()


def test_a_graver_alert_than_was_excused_is_not_noise(oncall, run):
    say(oncall, correcting.correct, run, cause="none", note="The nightly batch.")
    oncall.send(alert("HighCpu", "cart", end=1, **BATCH))
    oncall.reach(1440)
    oncall.send(alert("HighCpu", "cart", start=1440, **BATCH | {"severity": "critical"}))
    assert oncall.only(status="open").noise == ""
