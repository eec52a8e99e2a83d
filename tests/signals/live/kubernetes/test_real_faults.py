"""Faults that the real controllers and scheduler act out, each diagnosed from end to end."""

import io
import json
import shlex
import time
import zipfile
from datetime import UTC, datetime, timedelta

import polars as pl

import housecall
from housecall.store import open_store
from tests.servers.process import wait_until


def cause(report):
    assert report.verdict == "cause_found", (report.reason, report.sources)
    return report.causes[0]


def stored(home, report):
    with open_store(home) as store:
        return store.runs.bundle(report.id)


def test_a_healthy_namespace_has_no_cause(shop):
    report = shop.diagnose()
    assert (report.verdict, report.causes) == ("no_fault", ())
    assert {source.outcome for source in report.sources} <= {"data", "empty"}
    assert any(source.detail.startswith("As of ") for source in report.sources)


def test_an_exhausted_quota_blames_the_namespace(shop):
    shop.create("ResourceQuota", "small", spec={"hard": {"pods": "2"}})
    wait_until(lambda: shop.list("ResourceQuota")[0]["status"].get("used"), "the quota to be counted")
    shop.patch("Deployment", "cart", spec={"replicas": 3})
    shop.await_event("FailedCreate")
    found = cause(shop.diagnose())
    assert found.component == f"namespace/{shop.name}"
    assert "small" in found.summary
    assert "pods of cart" in found.summary


def test_a_wrong_selector_is_shown_by_commands_that_work(shop):
    shop.patch("Service", "cart", spec={"selector": {"app": "kart"}})
    wait_until(lambda: not all(one["endpoints"] for one in shop.list("EndpointSlice")), "the endpoints to go")
    found = cause(shop.diagnose(service="web", at=datetime.now(UTC)))
    assert found.component == "cart"
    assert "app=kart" in found.summary
    shown = [shop.plane.kubectl(*shlex.split(one.query)[1:]) for one in found.evidence[:3]]
    assert "app: kart" in shown[0]
    assert "app: cart" in shown[1]
    assert "no ready endpoints" in found.evidence[2].detail
    assert "10.1." not in shown[2]


def test_pods_that_cannot_be_scheduled_are_told_apart(shop):
    shop.deploy("search", pod={"nodeSelector": {"disk": "ssd"}})
    shop.deploy("reports", resources={"requests": {"cpu": "64"}})
    wait_until(lambda: sum(one["reason"] == "FailedScheduling" for one in shop.list("Event")) > 1, "the scheduler")
    summaries = {one.component: one.summary for one in shop.diagnose().causes}
    assert "disk=ssd" in summaries["search"]
    assert "cpu" in summaries["reports"].lower()
    assert "64" in summaries["reports"]


def test_a_bad_rollout_is_blamed_now_but_not_for_last_thursday(shop, home, tmp_path):
    shop.kubectl("set", "image", "deployment/cart", "cart=shop/cart:2")
    message = 'Failed to pull image "shop/cart:2": rpc error: code = NotFound desc = shop/cart:2: not found'
    shop.report(
        shop.new_pod("cart"), phase="Pending", state={"waiting": {"reason": "ErrImagePull", "message": message}}
    )
    report = shop.diagnose(at=datetime.now(UTC) + timedelta(seconds=1))
    assert cause(report).component == "cart"
    assert "shop/cart:2" in cause(report).summary
    assert any("image cart:1 -> cart:2" in moment.text for moment in report.timeline)

    past = shop.diagnose(at=datetime.now(UTC) - timedelta(days=4))
    assert (past.verdict, past.causes) == ("inconclusive", ())
    assert any("Wrong now" in warning and "cart" in warning for warning in past.warnings)

    for original in (report, past):
        (path := tmp_path / f"{original.id}.zip").write_bytes(stored(home, original))
        own = {"id", "created_at", "bundle"}
        assert housecall.diagnose(path).model_dump(exclude=own) == original.model_dump(exclude=own)


def test_a_missing_secret_or_key_is_found_without_asking_for_secrets(shop):
    reference = {"secretKeyRef": {"name": "db", "key": "dsn"}}
    shop.deploy("orders", env=[{"name": "DSN", "valueFrom": reference}])
    pod = shop.new_pod("orders")
    for message, check in (
        ('secret "db" not found', "Secret db"),
        (f"couldn't find key dsn in Secret {shop.name}/db", "dsn"),
    ):
        shop.report(
            pod, phase="Pending", state={"waiting": {"reason": "CreateContainerConfigError", "message": message}}
        )
        found = cause(shop.diagnose())
        assert found.component == "orders"
        assert check in found.summary
    asked = shop.plane.requests_of("housecall")
    assert {entry["verb"] for entry in asked} == {"list", "get"}
    assert not [entry for entry in asked if "secrets" in entry["requestURI"]]


def test_a_crash_is_explained_from_its_previous_run_and_no_password_is_kept(shop, home):
    passwords = in_variable, in_map, in_file, in_secret = "Vr7-kq2-xb91", "Mp4-zt8-cw35", "Fl6-hd3-ny72", "Sc9-ja5-ue48"
    settings = {"SMTP_PASSWORD": in_map, "app.yaml": f"mail:\n  password: {in_file}\n"}
    objects = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "mail"}, "data": settings},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": in_secret}},
    ]
    shop.kubectl("apply", "-f", "-", given="\n".join(map(json.dumps, objects)))  # which repeats them in an annotation
    sources = [{"configMapRef": {"name": "mail"}}, {"secretRef": {"name": "db"}}]
    shop.deploy("mailer", env=[{"name": "DB_PASSWORD", "value": in_variable}], envFrom=sources)
    last_words = f"FATAL environment variable SMTP_HOST is not set, tried {in_variable} {in_map} {in_file}"
    shop.crash(shop.new_pod("mailer"), "starting", last_words)
    report = shop.diagnose()
    found = cause(report)
    assert (found.component, "SMTP_HOST" in found.summary) == ("mailer", True)
    command = next(one.query for one in found.evidence if one.source == "logs")
    assert "SMTP_HOST" in shop.plane.kubectl(*shlex.split(command)[1:])

    archive = zipfile.ZipFile(io.BytesIO(stored(home, report)))
    kept = report.model_dump_json() + "".join(
        pl.read_parquet(archive.read(name)).write_csv() if name.endswith(".parquet") else archive.read(name).decode()
        for name in archive.namelist()
    )
    assert "SMTP_PASSWORD" in kept
    assert [password for password in passwords if password in kept] == []


def next_second():
    """The API keeps times to the second."""
    time.sleep(1.02 - time.time() % 1)
    return datetime.now(UTC).replace(microsecond=0)


def test_rollouts_restarts_and_rollbacks_of_a_deployment_are_changes(shop):
    template = shop.list("Deployment")[0]["spec"]["template"]
    own = {"image": "shop/cart:2", "env": [{"name": "MODE", "value": "hush"}], "resources": {"limits": {"cpu": "1"}}}
    template["spec"]["containers"][0] |= own
    note = {"annotations": {"kubernetes.io/change-cause": "kubectl set env deployment/cart MODE=hush"}}
    shop.patch("Deployment", "cart", metadata=note, spec={"template": template})
    shop.settle("cart")
    shop.kubectl("rollout", "restart", "deployment/cart")
    shop.settle("cart")
    before = next_second()
    shop.kubectl("rollout", "undo", "deployment/cart", "--to-revision=1")
    shop.settle("cart")
    after = next_second()
    shop.patch("Deployment", "cart", spec={"replicas": 2})  # neither a change, nor the rollback's time
    shop.settle("cart")
    changes = shop.changes("cart")
    assert [(one["kind"], one["description"]) for one in changes] == [
        ("rollout", "first deployed with image shop/cart:1; revision 1"),
        (
            "rollout",
            "image cart:1 -> cart:2; env MODE added; limits.cpu unset -> 1; "
            "change-cause: kubectl set env deployment/cart MODE …; revision 2",
        ),
        ("restart", "restarted, with nothing else changed; revision 3"),
        ("rollback", "image cart:2 -> cart:1; env MODE removed; limits.cpu 1 -> unset; revision 4"),
    ]
    assert before <= changes[-1]["time"] < after


def test_revisions_of_other_workloads_and_config_edits_are_changes(shop):
    shop.create("ConfigMap", "flags", data={"fast": "no"})
    shop.deploy("db", "StatefulSet", envFrom=[{"configMapRef": {"name": "flags"}}])
    shop.deploy("agent", "DaemonSet")

    def await_revision(app, number):
        wait_until(lambda: number in [one["revision"] for one in shop.list("ControllerRevision", app)], "a revision")

    for app, kind in (("db", "statefulset"), ("agent", "daemonset")):
        await_revision(app, 1)
        shop.kubectl("set", "image", f"{kind}/{app}", f"{app}=shop/{app}:2")
        await_revision(app, 2)
    next_second()
    shop.kubectl("patch", "configmap/flags", "-p", '{"data": {"fast": "yes"}}')
    next_second()
    shop.kubectl("rollout", "undo", "statefulset/db")
    await_revision("db", 3)
    assert shop.changes("agent")[-1]["description"] == "image agent:1 -> agent:2; revision 2"
    assert [(one["kind"], one["description"]) for one in shop.changes("db")][1:] == [
        ("rollout", "image db:1 -> db:2; revision 2"),
        ("config change", "ConfigMap flags was edited by kubectl-patch"),
        ("rollback", "image db:2 -> db:1; revision 3"),
    ]


def test_the_servers_own_record_of_writes_dates_a_setting(shop):
    """The dating of past events rests on this."""
    before = next_second()
    shop.patch("Service", "cart", spec={"selector": {"app": "kart"}})
    shop.kubectl("scale", "deployment/web", "--replicas=0")
    wait_until(lambda: not shop.list("Pod", "web"), "web to be scaled down")
    since = {fact.kind: fact.since for fact in shop.diagnose().facts}
    assert since["service.selector"] >= before
    assert since["workload.scaled-down"] >= before
