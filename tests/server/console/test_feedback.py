import re

import pytest

from tests.server.console.desk import post, words

NOTE = "Its connection pool was full, as db_pool_waiting shows."


@pytest.fixture
def incident(desk):
    return desk.diagnose(desk.incident())


def undo(browser, address):
    [correction] = re.findall(r'name="correction" value="(\w+)"', browser.get(address).text)
    return post(browser, f"{address}/undo", correction=correction)


def test_a_correction_shows_what_was_learned_and_can_be_undone(desk, responder, incident):
    address = f"/incidents/{incident.id}"
    page = words(post(responder, f"{address}/correct", about=incident.run_id, cause="mail", note="Its relay was down."))
    assert "Cause, as corrected mail Its relay was down. Housecall had said: checkout" in page
    assert "responder corrected checkout to mail" in page.partition("What Housecall learned")[2]
    assert "0 of 1 reviewed were right" in words(responder.get("/scorecard"))

    assert "Cause found checkout" in words(undo(responder, address))
    assert not desk.store.corrections.active()
    assert desk.audited()[:2] == [("responder", "run.undo"), ("responder", "run.correct")]


def test_a_cause_corrected_to_none_is_no_longer_shown_as_found(responder, incident):
    address = f"/incidents/{incident.id}"
    page = words(post(responder, f"{address}/correct", about=incident.run_id, cause="none", note="A load test."))
    assert "Needed no action Housecall had said: checkout" in page
    assert not re.search("Cause found|Best lead|First step", page)
    listed = words(responder.get("/incidents"))
    assert (listed.count("A load test."), "No cause found" in listed) == (1, False)
    post(responder, f"{address}/not-noise")
    assert "A load test." in words(responder.get("/incidents"))


def test_a_lesson_is_listed_under_knowledge(responder, incident):
    post(responder, f"/incidents/{incident.id}/correct", about=incident.run_id, cause="checkout", note=NOTE)
    assert "connection pool was full" in words(responder.get("/knowledge?show=lessons"))


def test_a_diagnosis_that_goes_by_a_lesson_leads_to_the_case_that_taught_it(desk, responder, incident):
    post(responder, f"/incidents/{incident.id}/correct", about=incident.run_id, cause="checkout", note=NOTE)
    desk.site.wait(hours=2)
    page = responder.get(f"/incidents/{desk.diagnose(desk.incident('MailDown', 'mail')).id}")
    assert f"It goes by what responder taught: run {incident.run_id}" in words(page)
    assert f'href="/runs/{incident.run_id}#review"' in page.text


def test_a_refused_correction_keeps_the_sentence(desk, responder, incident):
    fields = {"about": incident.run_id, "cause": "chekout", "note": NOTE}
    refused = post(responder, f"/incidents/{incident.id}/correct", **fields)
    assert (refused.status_code, f'value="{NOTE}"' in refused.text) == (400, True)
    assert "checkout" in re.search(r'role="alert">(.*)</p>', refused.text)[1]
    assert not desk.store.corrections.active()
    assert post(responder, f"/incidents/{incident.id}/correct", **fields, force="1").status_code == 200


def test_a_confirmation_counts_towards_accuracy(responder, incident):
    assert "Cause, confirmed" in words(post(responder, f"/incidents/{incident.id}/confirm", about=incident.run_id))
    assert "Accuracy 100% 1 of 1" in words(responder.get("/scorecard"))


def test_a_confirmed_lead_is_no_longer_called_unconfirmed(desk, responder, incident):
    report = desk.store.runs.get(incident.run_id).model_copy(update={"id": "lead", "verdict": "inconclusive"})
    desk.site.wait(hours=2)
    other = desk.diagnose(desk.incident("MailDown", "mail"), report)
    assert "Best lead, unconfirmed" in words(responder.get(f"/incidents/{other.id}"))
    page = words(post(responder, f"/incidents/{other.id}/confirm", about=other.run_id))
    assert "confirmed checkout" in page
    assert "unconfirmed" not in page


def test_a_question_is_answered_and_stays_for_others_to_read(responder, viewer, incident):
    post(responder, f"/incidents/{incident.id}/ask", about=incident.run_id, question="Is search healthy?")
    answer = words(viewer.get(f"/incidents/{incident.id}")).partition("Is search healthy?")[2]
    assert "search" in answer.partition("No model answered")[0]
    assert "No model answered" in answer


def test_a_corrected_gate_proposes_an_edit_that_can_be_accepted(desk, responder):
    report = desk.gate()
    assert "cart v2" in words(responder.get("/gates"))
    fields = {"about": report.id, "verdict": "pass", "note": "It now checks for fraud."}
    page = post(responder, f"/gates/{report.id}/correct", **fields)
    assert re.search(r"<ins>.*latency", page.text)
    [proposal] = set(re.findall(r'href="(/proposals/\w+)"', page.text))
    post(responder, f"{proposal}/accept")
    assert (report.verdict, desk.gate().verdict) == ("fail", "pass")


def test_a_finding_is_snoozed_reopened_dismissed_and_corrected(desk, responder):
    finding = desk.finding()
    address = f"/findings/{finding.id}"

    def shown_under():
        return [show for show in ("", "muted") if address in responder.get(f"/findings?show={show}").text]

    for verb, fields, listed in [("snooze", {"days": 7}, "muted"), ("reopen", {}, ""), ("dismiss", {}, "muted")]:
        post(responder, f"{address}/{verb}", **fields)
        assert (shown_under(), desk.audited()[0]) == ([listed], ("responder", f"finding.{verb}"))
    assert post(responder, f"{address}/snooze", days="forever").status_code == 400
    page = post(responder, f"{address}/correct", about=finding.id, verdict="info", note="It is a scratch disk.")
    assert f"corrected {finding.severity} to info" in words(page)


def test_an_edit_that_would_pass_a_confirmed_fail_is_shown_as_refused(desk, responder):
    confirmed, corrected = desk.gate(), desk.gate()
    post(responder, f"/gates/{confirmed.id}/confirm", about=confirmed.id)
    page = post(responder, f"/gates/{corrected.id}/correct", about=corrected.id, verdict="pass", note="It is fine.")
    assert confirmed.id in words(page).partition("The edit was refused")[2]
