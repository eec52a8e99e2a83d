"""A configured credential is masked wherever a person pastes it, though no pattern would know it."""

import json

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.core import credentials, redaction
from housecall.core.credentials import learn_credentials
from housecall.core.redaction import MASK, redact
from tests.learning.shops import shop
from tests.routing.asked import add_section, pair

BARE = "Tr0ub4dor-horse"


def learned(home, **sections):
    (home / "housecall.yaml").write_text(json.dumps(sections))
    learn_credentials(home / "housecall.yaml")


@pytest.mark.parametrize(
    "sections",
    [
        {"sources": {"metrics": {"bearer_token": BARE}}},
        {"sources": {"metrics": {"basic_auth": {"username": "me", "password": {"env": "PASTED"}}}}},
        {"sources": {"logs": {"headers": {"Authorization": f"ApiKey {BARE}"}}}},
        {"sources": {"logs": {"headers": {"X-Whatever": {"file": "pasted"}}}}},
        {"devices": {"host": {"ssh": {"passphrase": {"file": "pasted"}}}}},
        {"devices": {"console": {"browser": {"login": {"fields": {"#pw": {"env": "PASTED"}}}}}}},
        {"devices": {"host": {"shell": {"env": {"DEPLOY_TOKEN": BARE}}}}},
        {"notify": {"pager": {"routing_key": BARE}}},
        {"server": {"pagerduty": [{"secret": BARE}]}},
        {"database": {"url": f"postgresql://me:{BARE}@db/housecall"}},
    ],
    ids=json.dumps,
)
def test_each_way_to_give_a_credential(home, monkeypatch, sections):
    monkeypatch.setenv("PASTED", BARE)
    (home / "pasted").write_text(f"{BARE}\n")
    assert redact(f"Is {BARE} right?") == f"Is {BARE} right?"
    learned(home, **sections)
    assert redact(f"Is {BARE} right?") == f"Is {MASK} right?"


@pytest.mark.parametrize(("name", "value"), [("TOKEN", BARE), ("DATABASE_URL", f"postgresql://me:{BARE}@db/housecall")])
def test_housecalls_own_variables_need_no_file(home, monkeypatch, name, value):
    monkeypatch.setenv(f"HOUSECALL_{name}", value)
    learn_credentials(home / "housecall.yaml")
    assert redact(BARE) == MASK


def test_names_and_places_stay_readable(home, monkeypatch):
    monkeypatch.setenv("TENANT", "team-42")
    source = {"url": "http://prom-1:9090", "headers": {"X-Scope-OrgID": {"env": "TENANT"}, "X-Zone": "zone-1a"}}
    source["basic_auth"] = {"username": "robot-7", "password": "prom-operator"}
    learned(home, sources={"metrics": source | {"bearer_token": {"env": "UNSET"}, "api_key": {"file": "absent"}}})
    text = "robot-7 of team-42 in zone-1a cannot reach prom-operator-grafana at http://prom-1:9090"
    assert redact(text) == text


def test_a_rotated_credential_is_learned_and_the_old_one_kept(home):
    learned(home, sources={"metrics": {"bearer_token": BARE}})
    learned(home, sources={"metrics": {"bearer_token": "An0ther-longer-horse"}})
    assert redact(f"{BARE} An0ther-longer-horse") == f"{MASK} {MASK}"


def test_no_command_stores_or_sends_one(home, tmp_path):
    bundle = shop(tmp_path / "shop", line=f"cannot sign in with {BARE}").write()
    (tmp_path / "runbook.md").write_text(f"# Pool\n\nSign in with {BARE} first.\n")
    steps = [{"observation": f"saw {BARE}", "action": f"type {BARE}"}]
    run = {"id": "1", "task": f"Use {BARE}", "producer": "me", "success": True, "steps": steps}
    (tmp_path / "runs.jsonl").write_text(json.dumps(run))
    commands = [
        ["router", "ask", f"Is {BARE} right?"],
        ["diagnose", str(bundle), "--no-model"],
        ["ask", "--run", "last", "--no-model", f"Is {BARE} right?"],
        ["correct", "last", "--cause", "mail", "--note", f"It had {BARE}"],
        ["knowledge", "add", str(tmp_path / "runbook.md")],
        ["memory", "add", str(tmp_path / "runs.jsonl")],
        ["change", "add", "cart", f"now {BARE}"],
        ["stop", "--reason", f"{BARE} leaked"],
    ]
    with pair(home) as (small, _):
        add_section(home, f"devices: {{shop: {{http: {{url: 'http://127.0.0.1:1', bearer_token: {BARE}}}}}}}")
        for command in commands:
            redaction._configured = ()  # as in a new process
            credentials._read.clear()
            result = CliRunner().invoke(app, command, catch_exceptions=False)
            assert (result.exit_code, BARE in result.output) == (0, False), (command, result.output)
        assert [MASK in each.text for each in small.prompts] == [True]
    holding = [each.name for each in home.rglob("*") if each.is_file() and BARE.encode() in each.read_bytes()]
    assert holding == ["housecall.yaml"]


KUBE_USERS = [
    {"token": BARE},
    {"username": "robot-7", "password": BARE},
    {"tokenFile": "pasted"},
    {"client-key-data": BARE, "client-key": "keys/robot-7"},
    {"auth-provider": {"name": "oidc", "config": {"refresh-token": BARE, "client-id": "robot-7"}}},
    {"exec": {"env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": BARE}, {"name": "AWS_PROFILE", "value": "robot-7"}]}},
]
CLUSTERS = [
    {"sources": {"cluster": {"type": "kubernetes", "kubeconfig": "kube/config"}}},
    {"devices": {"prod": {"kubernetes": {"context": "prod"}}}},
    {"devices": {"prod": {"kubectl": {"kubeconfig": "kube/config"}}}},
]


@pytest.fixture
def kubeconfig(home, monkeypatch):
    (home / "kube").mkdir()
    (home / "kube" / "pasted").write_text(f"{BARE}\n")
    monkeypatch.setenv("KUBECONFIG", str(home / "kube" / "config"))
    return home / "kube" / "config"


@pytest.mark.parametrize(("user", "sections"), list(zip(KUBE_USERS, CLUSTERS * 2, strict=True)), ids=json.dumps)
def test_each_way_to_write_a_credential_in_a_kubeconfig(home, kubeconfig, user, sections):
    kubeconfig.write_text(json.dumps({"users": [{"name": "robot-7", "user": user}]}))
    learned(home, sources={"cluster": {"type": "kubernetes", "url": "http://127.0.0.1:1"}})
    assert redact(BARE) == BARE  # nothing uses that file yet
    learned(home, **sections)
    assert redact(f"Is {BARE} that of keys/robot-7?") == f"Is {MASK} that of keys/robot-7?"


@pytest.mark.parametrize("content", [b"", b"[1", b"- 1", b"users: 1", b"\xff", b'users: [{tokenFile: "\\0"}]'])
def test_a_broken_kubeconfig_costs_no_other_credential(home, kubeconfig, content):
    kubeconfig.write_bytes(content)
    prod = {"kubectl": None, "kubernetes": "prod", "http": {"bearer_token": BARE}}
    learned(home, sources={"cluster": "kubernetes"}, devices={"prod": prod, "test": 1})
    assert redact(BARE) == MASK
