import re
import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall.core.events import Alert, Event
from housecall.core.records import Record
from housecall.core.redaction import MASK, distinctive, is_secret_name, redact, redact_record
from housecall.core.report import SUMMARY_LIMIT, Cause, Report
from housecall.core.secret_patterns import CLUES, SECRET_NAME
from housecall.core.tables import LOGS
from housecall.signals.redaction import mask_key_lines, redact_column

# Each form, with § where the credential stands.
FORMS = [
    "dial postgres://app:§@db.internal:5432/orders failed",
    "redis://:§@cache:6379/0",
    "amqp://me@corp:§@mq:5672/ and then https://api/x?mail=a@b.c",
    "app:§@tcp(db:3306)/orders",
    "jdbc:oracle:thin:scott/§@db:1521/x",
    "jdbc:mysql://db:3306/x?user=app&password=§&ssl=true",
    "Server=db;User Id=sa;Pwd=§;Initial Catalog=x",
    "host=db password=§ dbname=x",
    "DB_PASSWORD=§",
    "PGPASSWORD=§ psql",
    "export AWS_SECRET_ACCESS_KEY=§",
    "SECRET_KEY_BASE: §",
    "spring.datasource.password = §",
    "User(name=ann, password=§, role=admin)",
    "User(name=ann, password=§)",
    '{"user":"ann","password":"§","n":1}',
    r'{"body":"{\"apiKey\":\"§\"}"}',
    "{'client_secret': '§'}",
    "{'password': b'§'}",
    ":password => '§'",
    "  token: §\n  port: 80",
    "password: |\n  §\nport: 80",
    "- name: DB_PASSWORD\n  value: §\n- name: PORT",
    '{"name":"API_TOKEN","value":"§"}',
    "<password>§</password>",
    "X-Api-Key: §",
    "X-Vault-Token: §",
    "Authorization: Bearer §",
    "authorization: basic §",
    "Authorization: §",
    '{"Authorization":["Bearer §"]}',
    "map[Authorization:[Bearer §] X-Api-Key:[§]]",
    "sent Bearer § upstream",
    "Cookie: §",
    "run --password § --port 80",
    "run --db-password=§ --port 80",
    'args: ["--token", "§"]',
    "mysql -h db -uroot -p§ orders",
    "redis-cli -h cache -a § ping",
    "curl -u ann:§ https://api",
    "GET /x?access_token=§&refresh_token=§&page=2",
    "https://blob/x?sv=1&sig=§",
    "CREATE USER app IDENTIFIED BY '§'",
    "the password is § for now",
    "invalid password: § for user ann",
    "https://hooks.slack.com/services/§",
    # Escaped and encoded.
    r'{"err":"dial postgres:\/\/app:§@db:5432\/x"}',
    r"amqp:\\\/\\\/app:§@mq",
    r"redis:\u002F\u002F:§@cache",
    "GET /cb?dsn=postgres%3A%2F%2Fapp%3A§%40db&to=a%40b.c failed",
    "dsn=postgres%3a//app%3a§%40db",
    "next=postgres%253A%252F%252Fapp%253A§%2540db",
    "body=%7B%22password%22%3A%22§%22%7D",
    "{&quot;password&quot;:&quot;§&quot;}",
    r"password\u003d§",
    "\x1b[36mpassword\x1b[0m=§",
    "dial app:§@db.internal:5432 failed",
    # Changes.
    "changed DB_PASSWORD from § to §",
    "Updated env var STRIPE_KEY on cart from § to §",
    "db.password was changed from § to § by ann",
    "DB_PASSWORD: changed from § to §",
    "changed DB_PASSWORD from unset to §",
    "rotated the token from § to §",
    "set DB_PASSWORD to §",
    "reset the password for user ann to §",
    "API key set to §",
    "DB_PASSWORD: § -> §",
    "DB_PASSWORD § → §",
    "DB_PASSWORD changed: § => §",
    "password: null -> §",
    "DB_PASSWORD=§ (was §)",
    "DB_PASSWORD old=§ new=§",
    "-  password: §\n+  password: §",
    "   - name: DB_PASSWORD\n-    value: §\n+    value: §",
    "the password for user ann is §",
    "your API key is: §",
    # Names.
    "STRIPE_KEY=§",
    "PAGERDUTY_ROUTING_KEY=§",
    "DB_PASSWORD_OLD=§",
    "password_confirmation=§",
    "adminPass=§",
    "ENV DB_PASSWORD §",
    "{Name:DB_PASSWORD Value:§ ValueFrom:nil}",
    '<property name="password" value="§"/>',
    "<name>db.password</name><value>§</value>",
    # Commands.
    "sqlplus app/§@db:1521",
    "sqlplus -S app/§ @report.sql",
    "Command '['mysql', '-uroot', '-p§']' returned non-zero exit status 1",
    "['redis-cli', '-a', '§', 'ping']",
    "['run', '--password', '§']",
    "args:\n- --password\n- §\n- --port",
    "keytool -list -storepass §",
    "mongosh -u app -p § orders",
    "sqlcmd -S db -U sa -P §",
    "ldapsearch -D cn=admin -w § uid=ann",
    "az login -u ann -p §",
    "smbclient //files/x -U ann%§",
    "rabbitmqctl add_user app §",
    "htpasswd -bc /etc/users ann §",
    "echo § | docker login -u ann --password-stdin",
    "ERR on AUTH §",
    "get(url, auth=('ann', '§'))",
    "SELECT PASSWORD('§')",
    "ALTER USER app IDENTIFIED BY §",
]

EVIDENCE = [
    "Access denied for user 'app'@'10.0.0.7' (using password: YES)",
    'password authentication failed for user "app"',
    'secret "db" not found',
    "couldn't find key password in Secret shop/db",
    "token expired",
    "invalid token: expired",
    "cannot refresh token: connection refused",
    "failed to sync secret: timed out waiting for the condition",
    'failed to fetch oauth token: Post "https://idp/token": EOF',
    "failed to fetch token: 401 Unauthorized",
    "Secret db-secret: not found",
    "DB_PASSWORD:  <set to the key 'password' in secret 'db'>  Optional: false",
    "password: ${DB_PASSWORD}",
    "password=****** user=ann",
    "password:  16 bytes",
    "automountServiceAccountToken: false",
    "secretName: db-credentials",
    "password_file=/run/secrets/db",
    "PWD=/app",
    "--password is required",
    "dial tcp auth-token:8080: connection refused",
    "http://auth:8080/users/ann@example.com",
    "ssh://git@host:22/team/repo",
    "registry:5000/cart@sha256:" + "ab12" * 16,
    "trace_id=4bf92f3577b34da6a3ce929d0e0e4736 span_id=00f067aa0ba902b7",
    "llm_tokens_total=1500 max_tokens: 20 bypass=1",
    "Bearer token is missing",
    "Basic authentication failed",
    "task-scheduler-5f55b6cf68-qmx8k disk-pressure",
    "mysql -P3306 --protocol tcp",
    "cache key=user:42",
    "CACHE_KEY=a1b2c3d4e5f6a7b8 ORDER_ROUTING_KEY=orders.created PARTITION_KEY=eu1 SORT_KEY=ts",
    "idempotency_key=a1b2c3d4e5f6a7b8 order_key=42 topologyKey: zone redisCacheKey=a1b2c3d4e5f6a7b8",
    "ER_DUP_KEY: Can't write",
    "TLS_KEY=/certs/tls.key",
    r"http:\/\/auth:8080\/users\/ann@example.com",
    "next=http%3A%2F%2Fauth%3A8080%2Fusers%2Fann%40example.com",
    "pulling cart:v2@sha256:" + "12ab" * 16,
    "granted user:ann@example.com",
    "changed POOL_SIZE from 50 to 5",
    "changed CACHE_KEY from cart1 to cart2",
    "changed TOKEN_TTL from 3600 to 60",
    "changed secret from db-creds-v1 to db-creds-v2",
    "copied the secret from staging1 to production2",
    "automountServiceAccountToken: true -> false",
    "changed USE_TOKEN from true to false",
    "set DB_PASSWORD to ${NEW_PASSWORD}",
    "image: cart:v1 -> cart:v2",
    "rotated DB_PASSWORD",
    "reset your password to continue",
    "failed to send token to auth-service2",
    "set the token to expire in 5m",
    "DB_PASSWORD is required",
    "the password is base64 encoded",
    "password is 90 days old",
    "token is 3600s old",
    "AUTH failed: WRONGPASS invalid username-password pair",
    "sqlplus failed reading scripts/report.sql",
    "mongod -p 27017",
]

SHAPES = [
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
    "AKIA" + "A1B2" * 4,
    "ghp_" + "a1B2" * 9,
    "housecall_" + "a1b2" * 16,
    "glpat-" + "a1B2" * 5,
    "xoxb-" + "1234-abcd" * 3,
    "sk-" + "a1B2" * 12,
    "sk-ant-" + "a1-B2" * 12,
    "sk_live_" + "a1B2" * 6,
    "AIza" + "a1B2c" * 7,
    "hvs." + "a1B2" * 6,
]


@pytest.mark.parametrize("form", FORMS)
def test_a_credential_is_masked_and_the_text_around_it_is_kept(form):
    assert redact(form.replace("§", "Hunter2xyz9")) == form.replace("§", MASK)


@pytest.mark.parametrize("line", EVIDENCE)
def test_ordinary_evidence_is_left_whole(line):
    assert redact(line) == line


@pytest.mark.parametrize("token", SHAPES)
def test_a_well_known_token_needs_no_key_beside_it(token):
    assert redact(f"rejected {token} at the door") == f"rejected {MASK} at the door"


@pytest.mark.parametrize("password", ["p@ss", "a/b+c==", "p@s/s#1", "wh?t", "12345", "1a:b", "it's", "a,b;c&d", "x"])
@pytest.mark.parametrize("form", ["postgres://app:§@db:5432/x", "DB_PASSWORD=§ next", '{"password": "§"}'])
def test_punctuation_in_a_password_does_not_let_part_of_it_out(form, password):
    assert redact(form.replace("§", password)) == form.replace("§", MASK)


def test_a_quoted_password_may_hold_spaces_and_quotes_or_be_cut_short():
    assert redact(r'password="open \"sesame\" now" user=ann') == f'password="{MASK}" user=ann'
    assert redact('password="open sesa') == f'password="{MASK}'
    assert redact('password="no way in"') == f'password="{MASK}"'
    assert redact('password="my token: ok then"') == f'password="{MASK}"'


@pytest.mark.parametrize("password", ["swordfish", "S3cret!x", "12345", "'two words'", '"a to b"'])
@pytest.mark.parametrize("form", ["changed DB_PASSWORD from § to §", "set apiKey to §", "DB_PASSWORD § -> §"])
def test_whatever_a_credentials_setting_is_changed_to_is_masked(form, password):
    assert redact(form.replace("§", password)) == form.replace("§", MASK)


@pytest.mark.parametrize("password", ["S3cret!x", "p4ssw0rd", "P@ssw0rd", "9lives4me", "20240517", "open#sesame"])
def test_in_a_sentence_a_password_is_told_by_not_being_a_word(password):
    assert redact(f"the password is {password}, sorry") == f"the password is {MASK}, sorry"


def test_a_key_is_a_credential_unless_it_finds_data():
    assert all(map(is_secret_name, ["STRIPE_KEY", "COOKIE_BLOCK_KEY", "PAGERDUTY_ROUTING_KEY"]))
    assert not any(map(is_secret_name, ["CACHE_KEY", "AMQP_ROUTING_KEY", "PARTITION_KEY", "SORT_KEY", "MONKEY"]))
    labels = {"stripe_key": "a1b2c3d4e5f6a7b8", "order_key": "42", "cache_key": "a1b2c3d4e5f6a7b8"}
    assert redact_record(Alert(name="Down", labels=labels)).labels == labels | {"stripe_key": MASK}


def test_every_cookie_in_a_header_is_masked():
    assert redact("Cookie: a=1b; sid=2c\nHost: x") == f"Cookie: {MASK}\nHost: x"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " "])
def test_a_private_key_is_masked_however_its_lines_are_joined(newline):
    begin, end = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
    key = newline.join([begin, "MIIEow+/" * 8, "c2hvcnQ=", end])
    assert redact(f"loaded {key} ok") == f"loaded {begin}{MASK}{end} ok"


def test_a_known_credential_is_masked_anywhere_unless_it_is_an_ordinary_word():
    known = distinctive(["root", "postgres", "5432", "Tr0ub4dor", "Tr0ub4dor&3"])
    assert redact("root tried Tr0ub4dor&3 on postgres 5432", known) == f"root tried {MASK} on postgres 5432"


def test_names_that_hold_credentials_are_told_from_names_that_point_to_them():
    assert all(map(is_secret_name, ["DB_PASSWORD", "apiKey", "x-auth-token", "db.pass", "MYSQL_PWD"]))
    assert not any(map(is_secret_name, ["secretName", "password_file", "tokens", "bypass", "key", "auth"]))


def test_a_record_is_redacted_at_every_depth_and_still_validates():
    alert = Alert(name="Down", labels={"db_password": "two words", "token": "true"}, annotations={"u": "x://a:b@c"})
    cause = Cause(component="db", summary="x" * (SUMMARY_LIMIT - 11) + " password=a", confidence=1, evidence=())
    now = datetime(2024, 1, 1, tzinfo=UTC)
    report = Report(
        id="1", created_at=now, bundle="b", verdict="cause_found", reason="", causes=(cause,), event=Event(alert=alert)
    )

    redacted = redact_record(report)

    assert redacted.event.alert.labels == {"db_password": MASK, "token": "true"}
    assert redacted.event.alert.annotations == {"u": f"x://a:{MASK}@c"}
    assert not redacted.causes[0].summary.endswith("=a")
    assert Report.model_validate_json(redacted.model_dump_json()) == redacted == redact_record(redacted)


def test_a_variable_is_judged_by_its_name():
    class Variable(Record):
        name: str
        value: str

    assert redact_record(Variable(name="API_TOKEN", value="abc")).value == MASK
    assert redact_record(Variable(name="PORT", value="80")).value == "80"


def test_redaction_does_not_load_polars():
    code = "import sys, housecall.core.redaction; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


pieces = st.sampled_from([form.replace("§", "Hunter2xyz9") for form in FORMS] + EVIDENCE + SHAPES)
lines = st.lists(pieces, max_size=4).map("\n".join)
scraps = st.sampled_from(["password", "token", "://", "Bearer", "abc123", "é", MASK, *"=: \"'\\@&,\n]"])


@given(lines)
def test_redacting_twice_changes_nothing_more(text):
    assert "Hunter2xyz9" not in redact(text)
    assert redact(redact(text)) == redact(text)


@settings(max_examples=30)
@given(st.lists(lines | st.lists(scraps, max_size=12).map("".join), min_size=5, max_size=30))
def test_a_column_is_redacted_exactly_as_its_strings_would_be(texts):
    assert redact_column(pl.Series([*texts, None])).to_list() == [*map(redact, texts), None]


def test_a_key_on_one_line_does_not_make_the_lines_before_it_look_like_its_body():
    key = "-----BEGIN PRIVATE KEY-----\\nabc\\n-----END PRIVATE KEY-----"
    logs = pl.DataFrame({"message": ["starting", key]}).match_to_schema(LOGS, missing_columns="insert")
    assert mask_key_lines(logs)["message"][0] == "starting"


@given(st.from_regex(re.compile(SECRET_NAME, re.ASCII), alphabet=st.characters(codec="ascii")))
def test_every_name_of_a_credential_holds_a_clue(name):
    """A name without one is never tried against the pattern."""
    assert any(clue in name.lower() for clue in CLUES)
