"""Kubeconfigs and credential plugins, against a stand-in."""

import base64
import json
import os
import sys
import tempfile

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import housecall
from housecall.core.errors import SourceError
from housecall.signals.live.kubernetes.kubeconfig import find_context
from tests.servers.kubernetes import inline, make_certificates, server_tls, write_kubeconfig
from tests.servers.process import wait_until
from tests.signals.live.kubernetes.scripted import MINUTE, scripted_cluster
from tests.stacks import check, configure


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    make_certificates(folder := tmp_path_factory.mktemp("keys"))
    return folder


@pytest.fixture
def secure(keys):
    with scripted_cluster(server_tls(keys)) as cluster:
        cluster.app("cart")
        cluster.place = {"server": cluster.url, "certificate-authority-data": inline(keys / "ca.crt")}
        yield cluster


def entry(tmp_path, cluster, user, **settings):
    return {"type": "kubernetes", "kubeconfig": str(write_kubeconfig(tmp_path / "config", cluster, user)), **settings}


def plugin(code, **more):
    own = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", code]}
    return {"exec": own | more}


def logins(cluster):
    return {one.headers["Authorization"] for one in cluster.asked}


def test_of_several_files_the_first_wins_and_paths_start_at_their_own(secure, tmp_path, monkeypatch):
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / "token").write_text("first")
    first = tmp_path / "one" / "config"
    first.write_text(json.dumps({"users": [{"name": "test", "user": {"tokenFile": "token"}}]}))
    second = write_kubeconfig(tmp_path / "two", secure.place, {"token": "second"})
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [tmp_path / "absent", first, "", second])))
    assert "1 pod in all namespaces" in check({"type": "kubernetes"})
    assert logins(secure) == {"Bearer first"}


def test_a_path_prefix_is_kept_and_a_chosen_context_is_in_the_evidence(secure, tmp_path, home):
    secure.get("Service", "cart")["spec"]["selector"] = {"app": "kart"}
    place = secure.place | {"server": f"{secure.url}/k8s/clusters/c-7/"}
    configure(home, cluster=entry(tmp_path, place, {"token": "abc"}, context="test"))
    assert housecall.diagnose().causes[0].evidence[0].query == "kubectl get service cart -o yaml -n shop --context test"
    assert all(one.path.startswith("/k8s/clusters/c-7/api") for one in secure.asked)


def test_the_context_that_was_read_is_named(secure, tmp_path, home):
    configure(home, cluster=entry(tmp_path, secure.place, {"token": "abc"}))
    assert any(source.detail.endswith("in context test.") for source in housecall.diagnose().sources)
    said = {source.detail for source in housecall.diagnose(namespace="shpo").sources}
    assert "The cluster of context test has no namespace shpo. It may be shop." in said


def test_a_kubeconfigs_credentials_are_not_sent_in_the_clear(scripted, tmp_path):
    scripted.app("cart")
    check(entry(tmp_path, {"server": scripted.url}, {"token": "abc"}))
    assert logins(scripted) == {None}


def test_a_plugin_runs_once_with_no_terminal_and_its_token_is_masked(secure, tmp_path, home):
    code = (
        "import json, os, sys;"
        "open(os.environ['TRACE'], 'a').write(os.environ['KUBERNETES_EXEC_INFO'] + sys.stdin.read());"
        "print(json.dumps({'status': {'token': 'tk-' + '51fe07ab'}}))"
    )
    user = plugin(code, env=[{"name": "TRACE", "value": str(tmp_path / "trace")}], provideClusterInfo=True)
    configure(home, cluster=entry(tmp_path, secure.place, user))
    secure.fail(secure.get("Pod", "cart"), MINUTE, "CreateContainerError", "refused tk-51fe07ab")
    shown = housecall.diagnose().model_dump_json()
    assert "refused [REDACTED]" in shown
    assert "51fe07ab" not in shown
    assert json.loads((tmp_path / "trace").read_text())["spec"] == {"interactive": False, "cluster": secure.place}
    assert logins(secure) == {"Bearer tk-51fe07ab"}


def test_a_plugin_that_waits_is_ended(secure, tmp_path):
    with pytest.raises(SourceError, match=r"no answer within 0\.3 s"):
        check(entry(tmp_path, secure.place, plugin("import time; time.sleep(600)"), timeout="0.3"))
    wait_until(
        lambda: not [one for one in psutil.Process().children() if "sleep(600)" in str(one.cmdline())], "its end"
    )


@pytest.mark.parametrize(
    ("cluster", "user", "said"),
    [
        ({"proxy-url": "socks5://u:hush-42@127.0.0.1:1"}, {}, "uses proxy-url.*kubectl proxy"),
        ({}, {"auth-provider": {"name": "gcp"}}, "uses auth-provider"),
        ({}, {"as": "me", "as-groups": ["readers"]}, "uses as-groups"),
        ({"server": "https://u:hush-42@127.0.0.1:1"}, {}, "not a plain web address"),
        ({"certificate-authority-data": "hush-42"}, {}, "not base64"),
        ({"certificate-authority-data": base64.b64encode(b"hush-42").decode()}, {}, "not PEM"),
        ({}, {"client-certificate-data": base64.b64encode(b"hush-42").decode()}, "unencrypted PEM"),
        ({}, {"client-key": "-----BEGIN\nhush-42"}, "Cannot read the kubeconfig's client-key"),
        ({}, plugin("", interactiveMode="Always"), "needs a terminal"),
        ({}, plugin("", command="./absent", installHint="Get it from the wiki."), "cannot be run.*from the wiki"),
        ({}, plugin("print('hush-42')"), "printed no ExecCredential"),
        ({}, plugin("print('hush-42'); exit('SSO session expired')"), r"failed \(SSO session expired\)"),
    ],
)
def test_what_cannot_be_used_is_refused_without_showing_it(secure, tmp_path, cluster, user, said):
    with pytest.raises(SourceError, match=said) as caught:
        check(entry(tmp_path, secure.place | cluster, user))
    assert "hush-42" not in str(caught.value)
    assert not secure.asked


def test_mistakes_in_the_settings_are_explained(secure, tmp_path):
    good = entry(tmp_path, secure.place, {})
    (broken := tmp_path / "broken").write_text("users:\n- token: hush-42\n  : [")
    for source, said in (
        (good | {"context": "prod"}, "no context prod. Set `context` to one of: test"),
        (good | {"kubeconfig": str(broken)}, r"line \d: not valid YAML"),
        (good | {"url": secure.url}, "not both"),
        (good | {"bearer_token": "abc"}, "need url"),
        (good | {"namespaces": "shop, data"}, r"as \[shop, data\]"),
        ({"type": "kubernetes"}, "No file in KUBECONFIG exists"),
    ):
        with pytest.raises(SourceError, match=said):
            check(source)


def test_where_a_key_must_pass_through_a_file_none_stays(secure, keys, tmp_path, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    user = {"client-certificate-data": inline(keys / "client.crt"), "client-key-data": inline(keys / "client.key")}
    assert "1 pod" in check(entry(tmp_path, secure.place, user))
    assert not list(scratch.iterdir())


_KEYS = st.sampled_from(["current-context", "contexts", "clusters", "users", "name", "context", "cluster", "user"])
_ANY = st.recursive(st.sampled_from(["a", "", 1, None]), lambda one: st.lists(one) | st.dictionaries(_KEYS, one))


@given(document=_ANY)
def test_any_document_gives_a_context_or_a_reason(tmp_path, document):
    (path := tmp_path / "config").write_text(json.dumps(document))
    try:
        said = find_context([path], "a").name
    except SourceError as error:
        said = str(error)
    assert said == "a" or str(path) in said
