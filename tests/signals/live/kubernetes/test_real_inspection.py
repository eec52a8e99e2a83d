"""An inspection of the real control plane and of log files."""

from datetime import UTC, datetime, timedelta

import housecall
from tests.servers.kubernetes import stamp
from tests.servers.process import wait_until
from tests.stacks import configure

PASSWORD = "hunter2-Zx81qq"


def write_log(path):
    now = datetime.now(UTC)
    lines = [(now - timedelta(minutes=ago), "INFO served the basket") for ago in range(1, 1400, 5)]
    failure = f"ERROR cannot reach postgres://web:{PASSWORD}@db/shop"
    lines += [(now - timedelta(minutes=ago), failure) for ago in range(2, 22)]
    path.write_text("".join(f"{stamp(time)} {text}\n" for time, text in sorted(lines)))


def checks(findings):
    return sorted((finding.component, finding.check) for finding in findings)


def test_findings_from_a_cluster_and_its_logs_open_once_close_and_keep_no_secret(shop, home, tmp_path):
    write_log(tmp_path / "web.log")
    configure(home, cluster=shop.entry, files={"type": "log-files", "paths": str(tmp_path / "*.log")})
    shop.deploy("pay")
    shop.crash(shop.new_pod("pay"), "panic: no key")

    first, again = (housecall.inspect(namespace=shop.name) for _ in range(2))

    assert checks(first.findings) == [
        ("cart", "single-replica"),
        ("pay", "restart-loop"),
        ("pay", "single-replica"),
        ("web", "new-error"),
        ("web", "single-replica"),
    ]
    assert {one.id for one in again.findings if one.checked and not one.new} == {one.id for one in first.findings}

    shop.patch("Deployment", "cart", spec={"replicas": 2})
    wait_until(lambda: len(shop.list("Pod", "cart")) == 2, "a second pod")
    shop.settle("cart")
    (tmp_path / "web.log").unlink()
    later = housecall.inspect(namespace=shop.name)

    assert checks(later.closed) == [("cart", "single-replica")]
    assert checks(one for one in later.findings if not one.checked) == [("web", "new-error")]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
