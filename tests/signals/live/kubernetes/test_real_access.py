"""Ways of logging in, and rights, against the real API server."""

import json
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from housecall.core.errors import SourceError
from housecall.signals.live.kubernetes import access, api
from housecall.signals.live.kubernetes.resources import RESOURCES
from tests.servers.kubernetes import ADMIN_TOKEN, inline, write_kubeconfig
from tests.servers.process import HOST, wait_until
from tests.signals.live.kubernetes.real import Shop
from tests.stacks import check, configure, fetch

RBAC = Path(__file__).parents[4] / "deploy" / "kubernetes" / "rbac.yaml"


@pytest.fixture(scope="module")
def still(plane):
    """A shop that no test changes, and the shipped rights."""
    plane.kubectl("apply", "-f", RBAC)
    return Shop(plane, "still")


def entry(path, **settings):
    return {"type": "kubernetes", "kubeconfig": str(path), **settings}


def state(source, **asked):
    now = datetime.now(UTC)
    return fetch(source, "kubernetes.state", now - timedelta(hours=1), now, **asked)


def token_of(plane, namespace, account):
    return plane.send("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token", {})["status"]["token"]


def status_as(plane, token, method, path):
    return plane.client.request(method, path, headers={"Authorization": f"Bearer {token}"}).status_code


def test_the_shipped_rights_are_enough_to_diagnose_and_allow_no_secret_and_no_write(still, shop, home, tmp_path):
    plane, token = shop.plane, token_of(shop.plane, "housecall", "housecall")
    wait_until(lambda: status_as(plane, token, "GET", "/api/v1/pods") == 200, "the rights to apply")
    configure(home, cluster=(source := entry(plane.kubeconfig(tmp_path / "config", {"token": token}))))
    shop.deploy("mailer")
    shop.crash(shop.new_pod("mailer"), "FATAL environment variable SMTP_HOST is not set")
    report = shop.diagnose()
    assert "SMTP_HOST" in report.causes[0].summary
    assert {one.outcome for one in report.sources} <= {"data", "empty"}
    assert "pods in all namespaces." in check(source)

    secrets, cart = f"/api/v1/namespaces/{shop.name}/secrets", f"{RESOURCES['Deployment'].path(shop.name)}/cart"
    tries = [("GET", secrets), ("GET", f"{secrets}/db"), ("POST", RESOURCES["Pod"].path(shop.name))]
    tries += [(method, cart) for method in ("PATCH", "PUT", "DELETE")]
    assert {status_as(plane, token, *each) for each in tries} == {403}


def test_the_shipped_rights_are_no_more_than_is_used():
    role = next(one for one in yaml.safe_load_all(RBAC.read_text()) if one["kind"] == "ClusterRole")
    granted = {
        (group, name, verb)
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for name in rule["resources"]
        for verb in rule["verbs"]
    }
    assert granted == {("", "pods/log", "get"), *((one.group, one.plural, "list") for one in RESOURCES.values())}


def test_rights_in_one_namespace_give_a_partial_answer_that_names_what_is_missing(still, tmp_path):
    plane = still.plane
    still.kubectl("create", "role", "few", "--verb=list", "--resource=pods,deployments,services")
    still.kubectl("create", "rolebinding", "few", "--role=few", "--serviceaccount=still:default")
    token = token_of(plane, "still", "default")
    wait_until(lambda: status_as(plane, token, "GET", "/api/v1/namespaces/still/pods") == 200, "the rights to apply")
    source = entry(plane.kubeconfig(tmp_path / "config", {"token": token}, namespace="still"))
    answer = state(source)
    assert answer.outcome == "partial"
    assert "Only namespace still was read" in answer.detail
    assert all(right in answer.detail for right in ("events", "replicasets.apps", "nodes"))
    assert {listing.kind for listing in answer.cluster.listings} == {"Pod", "Deployment", "Service"}
    with pytest.raises(SourceError, match=r"pods/log in namespace still.*resourcequotas.*nodes"):
        check(source)
    with pytest.raises(SourceError, match=r"may not list pods, .* in namespace default"):
        state(source, namespace="default")


def test_a_namespace_that_does_not_exist_is_not_an_empty_one(still):
    with pytest.raises(SourceError, match=r"no namespace stil\. It may be still"):
        state(still.entry, namespace="stil")
    answer = state(still.entry, namespace="kube-public")
    assert (answer.outcome, answer.cluster) == ("empty", None)
    assert "no workload or pod in namespace kube-public" in answer.detail


def test_pages_are_followed(still, monkeypatch):
    monkeypatch.setattr(api, "PAGE", 1)
    answer = state(still.entry, namespace="still")
    assert answer.outcome == "data"
    assert len(answer.cluster.live.pods) == 2


def plugin_printing(status):
    credential = json.dumps({"kind": "ExecCredential", "status": status})
    return {"exec": {"command": sys.executable, "args": ["-c", "import sys; print(sys.argv[1])", credential]}}


@pytest.mark.parametrize("way", ["inline", "files", "tokenFile", "plugin token", "plugin certificate"])
def test_each_kind_of_credential_logs_in(still, tmp_path, way):
    certificate, key = (Path(shutil.copy(still.plane.folder / f"client.{part}", tmp_path)) for part in ("crt", "key"))
    (tmp_path / "token").write_text(ADMIN_TOKEN + "\n")
    user = {
        "inline": {"client-certificate-data": inline(certificate), "client-key-data": inline(key)},
        "files": {"client-certificate": "client.crt", "client-key": "client.key"},
        "tokenFile": {"tokenFile": "token"},
        "plugin token": plugin_printing({"token": ADMIN_TOKEN}),
        "plugin certificate": plugin_printing(
            {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()}
        ),
    }[way]
    said = check(entry(still.plane.kubeconfig(tmp_path / "config", user), namespaces="still"))
    assert said.startswith("Kubernetes v1.")
    assert "as context test: 2 pods in namespace still." in said
    assert ("could change" in said) == (way in ("inline", "files", "plugin certificate"))


def test_an_expired_token_is_explained_and_not_shown(still, tmp_path):
    with pytest.raises(SourceError, match="does not accept the credentials of context test") as caught:
        check(entry(still.plane.kubeconfig(tmp_path / "config", {"token": "stale-83be1f"})))
    assert "83be1f" not in str(caught.value)


def test_impersonation_gives_only_the_other_users_rights(still, tmp_path):
    with pytest.raises(SourceError, match="may list pods neither"):
        check(entry(still.plane.kubeconfig(tmp_path / "config", {"token": ADMIN_TOKEN, "as": "nobody"})))


def test_the_servers_certificate_is_verified_as_the_kubeconfig_says(still, tmp_path):
    def checked(**cluster):
        path = write_kubeconfig(tmp_path / "config", {"server": still.plane.url, **cluster}, {"token": ADMIN_TOKEN})
        return check(entry(path, namespaces="still"))

    authority = {"certificate-authority": str(still.plane.folder / "ca.crt")}
    assert "2 pods" in checked(**{"insecure-skip-tls-verify": True})
    assert "2 pods" in checked(**authority, **{"tls-server-name": "api.test"})
    with pytest.raises(SourceError, match="mismatch"):
        checked(**authority, **{"tls-server-name": "other.test"})
    with pytest.raises(SourceError, match="not trusted"):
        checked()


def test_in_a_pod_its_service_account_is_used(still, monkeypatch):
    access.SERVICE_ACCOUNT.mkdir()
    shutil.copy(still.plane.folder / "ca.crt", access.SERVICE_ACCOUNT)
    (access.SERVICE_ACCOUNT / "token").write_text(token_of(still.plane, "housecall", "housecall"))
    (access.SERVICE_ACCOUNT / "namespace").write_text("housecall")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", HOST)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", still.plane.url.rpartition(":")[2])
    assert "as the pod's service account: 2 pods" in check({"type": "kubernetes", "namespaces": "still"})
