import pytest
import schemathesis
from hypothesis import given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from housecall.api.diagnosis import diagnose
from housecall.api.inspecting import inspect
from housecall.incidents.triage import triage
from housecall.learning import edits
from housecall.server.app import create_app
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import load_pool
from tests.server.alerts import alert, group
from tests.servers.threaded import in_thread
from tests.worlds import at

EXAMPLES = 4  # for each operation


class Api:
    def __init__(self, site, role):
        self.client = site.client(role)

    def __call__(self, request, body=None, status=200):
        method, path = request.split()
        answer = self.client.request(method, f"/api/v1{path}", json=body)
        assert answer.status_code == status, answer.text
        return answer.json()


@pytest.fixture
def api(site):
    return Api(site, "responder")


def fire(site, *alerts):
    Api(site, "ingest")("POST /webhooks/alertmanager", group(*alerts))
    triage(site.store, site.settings, site.now)


def audited(site):
    entries = Api(site, "admin")("GET /audit?actor=responder")["items"]
    return [entry["action"] for entry in reversed(entries)]


def test_incidents_are_merged_split_marked_and_resolved_and_each_step_is_audited(site, api):
    fire(site, alert("DiskFull", "db", cluster="east"), alert("Slow", "mail", cluster="west"))
    first, second = (each["id"] for each in api("GET /incidents")["items"])
    assert api(f"POST /incidents/{first[:8]}/merge", {"into": second})["alert_count"] == 2
    assert (api("GET /incidents")["total"], api(f"GET /incidents/{first}")["merged_into"]) == (1, second)
    apart = api(f"POST /incidents/{first}/unmerge")["id"]
    api(f"POST /incidents/{apart}/merge", {"into": second})
    [mail] = api(f"GET /alerts?incident={second}&service=mail")["items"]
    new = api(f"POST /incidents/{second}/split", {"alerts": [mail["id"]]})
    assert new["services"] == ["mail"]
    api(f"PUT /incidents/{new['id']}/noise", {"reason": "A load test."})
    assert [each["id"] for each in api("GET /handover")["noise"]] == [new["id"]]
    assert api(f"DELETE /incidents/{new['id']}/noise")["noise"] == ""
    assert api(f"POST /incidents/{second}/resolve")["status"] == "resolved"
    assert api("GET /incidents?status=open")["total"] == 1
    assert api(f"GET /incidents/{second}/journal")["items"][0]["actor"] == "responder"
    steps = ["merge", "unmerge", "merge", "split", "noise", "unnoise", "resolve"]
    assert audited(site) == [f"incident.{step}" for step in steps]


def test_listings_page_and_bad_requests_say_what_is_wrong(site, api):
    fire(site, *(alert(f"A{n}") for n in range(5)))
    pages = [api(f"GET /alerts?limit=2&offset={offset}") for offset in (0, 2, 4, 10**30)]
    assert [(len(page["items"]), page["total"]) for page in pages] == [(2, 5), (2, 5), (1, 5), (0, 5)]
    assert len(api("GET /alerts?limit=100000")["items"]) == 5
    assert "query.status" in api("GET /incidents?status=closed", status=400)["error"]
    for path in ("/incidents/zz", "/runs/zz", "/proposals/zz", "/skills/zz", "/nowhere"):
        assert list(api(f"GET {path}", status=404)) == ["error"]


def test_a_run_is_read_confirmed_corrected_and_asked_about(site, api, world):
    world.calm("web", "db")
    world.series("cart", "latency_ms", 100, 900)
    world.alert(service="web")
    run = diagnose(world.write(), home=site.home).id
    assert [each["id"] for each in api("GET /runs?scene=diagnose")["items"]] == [run]
    assert api(f"GET /runs/{run}")["causes"][0]["component"] == "cart"
    assert api(f"POST /runs/{run}/confirm")["correction"]["author"] == "responder"
    assert "db" in api(f"POST /runs/{run}/correct", {"cause": "dbb"}, status=400)["error"]
    assert api(f"POST /runs/{run}/correct", {"cause": "db", "note": "Vacuum."})["correction"]["answer"] == "db"
    asked = api(f"POST /runs/{run}/questions", {"question": "Why cart?"})
    assert api(f"GET /runs/{run}/questions")["items"] == [asked]
    assert audited(site) == ["run.confirm", "run.correct", "run.ask"]


def test_a_finding_is_snoozed_dismissed_and_reopened(site, api, world):
    world.series("db", "probe_ssl_earliest_cert_expiry", at(3 * 86400).timestamp(), noise=0)
    inspect(world.write(), home=site.home)
    [finding] = (each["id"] for each in api("GET /findings")["items"])
    assert api(f"POST /findings/{finding}/snooze", {"hours": 2})["status"] == "snoozed"
    api(f"POST /findings/{finding}/dismiss")
    assert (api("GET /findings")["total"], api("GET /findings?all=true")["total"]) == (0, 1)
    assert api(f"POST /findings/{finding}/reopen")["status"] == "open"
    assert "findings" in api("GET /runs/last")
    assert audited(site) == ["finding.snooze", "finding.dismiss", "finding.reopen"]


def test_a_proposal_is_accepted_or_rejected_and_a_skill_rolled_back(site, api):
    pool = load_pool(site.home)
    good, bad = (
        edits.propose(
            site.home, pool, "changes", edited(pool, "changes", Edit(guidance=text)), origin="refinement", reason=text
        ).id
        for text in ("Ask the release channel.", "Ignore it.")
    )
    assert "+Ask the release channel." in api(f"GET /proposals/{good}")["diff"]
    api(f"POST /proposals/{bad}/reject")
    assert api(f"POST /proposals/{good}/accept")["author"] == "responder"
    api(f"POST /proposals/{good}/accept", status=409)
    assert (api("GET /proposals")["total"], bool(api("GET /skills/changes")["files"])) == (0, True)
    api("POST /skills/changes/rollback")
    assert (api("GET /skills/changes")["files"], api("GET /skills/changes/versions")["total"]) == ({}, 2)
    assert audited(site) == ["proposal.reject", "proposal.accept", "skill.rollback"]


def test_a_document_is_added_found_and_removed(site, api):
    text = "# Postgres\n\n## Too many connections\n\nRestart pgbouncer with password=hunter2x."
    document = api("POST /documents", {"name": "runbooks/db.md", "text": text})["document"]
    [hit] = api("GET /knowledge?text=pgbouncer+connections")["items"]
    assert (hit["document"], "hunter2x" in hit["text"]) == ("runbooks/db.md", False)
    api(f"DELETE /documents/{document['id']}")
    assert (api("GET /documents")["total"], audited(site)) == (0, ["knowledge.add", "knowledge.remove"])


def test_no_label_of_a_metric_comes_from_a_request(site):
    fire(site, alert())
    viewer = site.client("viewer")
    for method, path in (("GET", "/api/v1/incidents/zebra"), ("GET", "/zebra"), ("ZEBRA", "/healthz")):
        viewer.request(method, path)
    text = viewer.get("/metrics").text
    assert "zebra" not in text.lower()
    assert 'count{method="GET",route="/api/v1/incidents/{id}",status="404"} 1.0' in text
    assert {"housecall_incidents_open 1.0", "housecall_model_dollars_today 0.0"} <= set(text.splitlines())


def test_every_operation_keeps_to_its_description(site_with):
    site = site_with("server: {requests_per_second: 10000}")
    fire(site, alert())
    schema = schemathesis.openapi.from_dict(Api(site, "viewer")("GET /openapi.json"))
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 35
    wanted = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
    token = {"Authorization": f"Bearer {site.token('admin')}"}
    with in_thread(create_app(site.settings, site.store)) as url:
        for operation in operations:
            valid, invalid = (operation.as_strategy(mode, headers=token) for mode in schemathesis.GenerationMode)

            @settings(max_examples=EXAMPLES)
            @given(valid | invalid)
            def conforms(case):
                case.call_and_validate(base_url=url, headers=token, checks=[not_a_server_error, *wanted])

            conforms()
