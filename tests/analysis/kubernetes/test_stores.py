import pytest

DRY = "QueuePool limit reached, connection timed out"


@pytest.mark.parametrize(
    ("line", "component", "kind"),
    [
        ('FATAL: password authentication failed for user "api"', "api", "dependency.credentials"),
        ("ERROR: permission denied for table orders", "api", "dependency.privileges"),
        ('FATAL: database "shpo" does not exist', "api", "dependency.schema"),
        ("FATAL: sorry, too many clients already", "db", "dependency.exhausted"),
        ("ERROR: cannot execute INSERT in a read-only transaction", "db", "dependency.read-only"),
        ("ERROR: could not extend file", "db", "dependency.full"),
        ('FATAL: no pg_hba.conf entry for host "10.1.0.4"', "api", "dependency.credentials"),
        ("FATAL: the database system is in recovery mode", "db", "dependency.unready"),
        ("ERROR: canceling statement due to lock timeout", "db", "dependency.locks"),
        ("Knex: Timeout acquiring a connection", "api", "dependency.pool"),
        ("upstream connect error or disconnect/reset before headers", "api", "dependency.unreachable"),
        ("ERROR: deadlock detected", "db", "dependency.locks"),
        ("QueuePool limit of size 5 reached", "api", "dependency.pool"),
        ("x509: certificate has expired", "api", "dependency.certificate"),
        ("could not translate host name", "api", "dns.failing"),
        ("connection refused", "api", "dependency.unreachable"),
    ],
)
def test_whose_fault_a_databases_answer_is(shop, line, component, kind):
    shop.crashing("api")
    shop.log("api", line, run="previous")
    verdict = next(verdict for verdict in shop.verdicts() if verdict.kind != "runtime.crash")
    assert (verdict.component, verdict.kind) == (component, kind)
    assert line in verdict.summary


def test_a_login_that_fails_for_every_client_is_the_databases_fault(shop):
    for name in ("a", "b", "c"):
        shop.app(name, 80, DATABASE_URL="postgres://db/shop")
        shop.log(name, "password authentication failed", times=3)
    assert shop.blames("db", "dependency.credentials").explains == ("a", "b", "c")


def test_a_databases_own_log_of_bad_logins_and_a_clients_old_errors_are_noise(shop):
    shop.log("db", 'FATAL: password authentication failed for user "scanner"', times=20)
    shop.log("api", "too many clients already", times=20)
    shop.log("api", "GET / 200", times=200)
    shop.is_quiet()


def test_an_sql_error_is_never_blamed_on_a_broker(shop):
    shop.app("queue", 5672)
    shop.container("api")["env"] = [{"name": "QUEUE_HOST", "value": "queue"}]
    shop.crashing("api")
    shop.log("api", "Too many connections")
    shop.blames("api", "dependency.exhausted", "its database", score=0.6)


def test_a_client_that_alone_writes_to_the_replicas_is_at_fault(shop):
    shop.add("Service", "db-replicas", spec={"selector": {"app": "db"}, "ports": [{"port": 5432}]})
    shop.variable("web", "DB_HOST", "db-replicas")
    shop.log("web", "cannot execute UPDATE in a read-only transaction", times=3)
    shop.blames("web", "dependency.read-only", score=0.7)


def test_clients_that_are_all_sent_to_the_replicas_are_one_fault_of_theirs(shop):
    shop.add("Service", "db-ro", spec={"selector": {"app": "db"}, "ports": [{"port": 5432}]})
    for name in ("api", "web"):
        shop.variable(name, "DB_HOST", "db-ro")
        shop.log(name, "cannot execute UPDATE in a read-only transaction", times=3)
    first, second = shop.verdicts()[:2]
    assert "db-ro (DB_HOST) is read-only" in first.summary
    assert (first.explains, second.explains) == ((second.component,), ())


def test_a_primary_that_is_read_only_is_at_fault_though_others_read_from_replicas(shop):
    shop.add("Service", "db-ro", spec={"selector": {"app": "db"}, "ports": [{"port": 5432}]})
    shop.variable("web", "DB_HOST", "db-ro")
    shop.log("api", "cannot execute UPDATE in a read-only transaction", times=3)
    shop.blames("db", "dependency.read-only", score=0.7)


def test_bad_logins_in_a_databases_log_do_not_hide_its_own_trouble(shop):
    shop.log("db", "password authentication failed", times=9)
    shop.log("db", "ERROR: could not extend file", times=3, container="main")
    shop.blames("db", "dependency.full", score=0.5)


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [("DB_POOL_SIZE", "1", "DB_POOL_SIZE=1"), ("JAVA_OPTS", "-ea -Ddb.maximum-pool-size=2", "maximum-pool-size=2")],
)
def test_a_tiny_pool_is_named_with_its_setting(shop, name, value, shown):
    shop.variable("api", name, value)
    shop.is_quiet()
    shop.log("api", DRY, times=3)
    shop.blames("api", "dependency.pool-size", shown, DRY, score=0.7)


def test_ordinary_pools_that_run_dry_together_point_at_their_database(shop):
    for name in ("a", "b", "c"):
        shop.app(name, 80, DATABASE_URL="postgres://db/shop", DB_POOL_SIZE="20")
    shop.log("a", DRY, times=3)
    assert shop.blames("a", "dependency.pool", score=0.4).score < 0.6
    shop.log("b", DRY, times=3)
    shop.log("c", DRY, times=3)
    assert shop.blames("db", "dependency.stalled", score=0.6).explains == ("a", "b", "c")


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("too many clients already", "max_connections=5"),
        ('database "shpo" does not exist', "DB_NAME=shpo"),
        ("password authentication failed", "DB_PASSWORD comes from Secret login"),
    ],
)
def test_the_setting_behind_an_answer_is_evidence(shop, line, shown):
    shop.container("db")["args"] = ["-c", "max_connections=5"]
    shop.variable("api", "DB_NAME", "shpo")
    secret = {"secretKeyRef": {"name": "login", "key": "password"}}
    shop.container("api")["env"].append({"name": "DB_PASSWORD", "valueFrom": secret})
    shop.log("api", line, times=3)
    assert any(shown in one.detail for one in shop.facts()[0].evidence)
