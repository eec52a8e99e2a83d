import gzip
import json
import os
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall import diagnose
from housecall.core.errors import SourceError
from housecall.demo.shop import Shop
from housecall.signals.live.logs import file_blocks, file_scan
from tests.servers.process import wait_until
from tests.signals.live.logs.stories import END, ONSET, at, changes, healthy, in_files
from tests.stacks import check, configure, fetch

UID = "0b5c2f1e-6f0a-4c58-9d57-3f6f1b1f7c11"


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def entry(folder, **settings):
    return {"type": "log-files", "paths": str(folder / "**"), **settings}


def read(folder, asked=None, **settings):
    return fetch(entry(folder, **settings), "logs.lines", at(0), at(END), **{"onset": at(ONSET)} | (asked or {}))


def stamped(seconds, text="INFO did {}"):
    return "".join(f"{at(second):%Y-%m-%d %H:%M:%S.%f} {text.format(second)}\n" for second in seconds)


@pytest.fixture
def tiny_blocks(monkeypatch):
    """So that a file of kilobytes is read as one of gigabytes is."""
    for name, size in {"SMALL": 2000, "FIRST_BLOCK": 2000, "BLOCK": 16_000, "PROBE": 500}.items():
        monkeypatch.setattr(file_blocks, name, size)


@pytest.mark.parametrize(
    ("name", "service"),
    [
        ("cart.log", "cart"),
        ("cart.log.3", "cart"),
        ("cart.log-20250301", "cart"),
        ("cart.2025-03-01.0.log", "cart"),
        ("cart-7d9f8c6b5-x2x4z.log", "cart"),
        ("cart/error.log", "cart"),
        ("cart/logs/app.log", "cart"),
        ("cart-error.log", "cart"),
        ("auth.v2.log", "auth.v2"),
    ],
)
def test_a_file_is_named_after_its_service(tmp_path, name, service):
    write(tmp_path, name, stamped([1]))
    assert read(tmp_path).table["service"].to_list() == [service]


@pytest.mark.parametrize(
    ("text", "service", "level", "message"),
    [
        ("2025-03-01 12:00:07,000 WARN low", "cart", "warn", "WARN low"),
        ("2025-03-01T03:00:07Z WARN low", "cart", "warn", "WARN low"),
        ("2025/03/01 12:00:07 [error] 7#7: no upstream", "cart", "error", "[error] 7#7: no upstream"),
        ('{"ts":1740798007,"level":"error","msg":"no","service":{"name":"pay"}}', "pay", "error", "no"),
        ('{"time":"2025-03-01 12:00:07","msg":"ok","app":"pay"}', "pay", None, "ok"),
        ('time="2025-03-01T04:00:07+01:00" level=warn msg=low', "cart", "warn", "level=warn msg=low"),
        ("Mar  1 12:00:07 db1 postfix/smtpd[71]: error: no relay", "postfix", "error", "error: no relay"),
        ("2025-03-01T12:00:07+09:00 db1 kernel: Out of memory", "kernel", None, "Out of memory"),
        ('<11>1 2025-03-01T03:00:07Z db1 pay 71 - [a b="c"] no seats', "pay", "error", "no seats"),
        ("[Sat Mar 01 12:00:07.000000 2025] [warn] low", "cart", "warn", "[warn] low"),
        ("E0301 12:00:07.000000 1 a.go:1] lost", "cart", "error", "E0301 12:00:07.000000 1 a.go:1] lost"),
        ('::1 - - [28/Feb/2025:22:00:07 -0500] "GET / HTTP/1.1" 200 1', "cart", None, None),
    ],
)
def test_each_way_of_writing_one_instant_in_tokyo(tmp_path, text, service, level, message):
    write(tmp_path, "cart.log", text + "\n")
    table = read(tmp_path, timezone="Asia/Tokyo").table
    assert table.select("time", "service", "level", "message").rows() == [(at(7), service, level, message or text)]


def test_a_time_without_a_year_is_read_across_new_year(tmp_path):
    write(tmp_path, "syslog", "Dec 31 23:59:50 db1 pay[1]: old\nJan  1 00:00:10 db1 pay[1]: new\n")
    midnight, minute = datetime(2025, 1, 1, tzinfo=UTC), timedelta(minutes=1)
    table = fetch(entry(tmp_path), "logs.lines", midnight - minute, midnight + minute).table
    assert [time.year for time in table["time"]] == [2024, 2025]


def test_the_service_can_be_set_and_one_that_is_only_mentioned_is_not_taken(tmp_path):
    rows = [{"team": "pay"}, {"team": "pay"}, {"team": "pay", "service": "callee"}]
    write(tmp_path, "cart.log", "".join(json.dumps({"time": str(at(1)), "msg": "ok"} | row) + "\n" for row in rows))
    for settings_, service in [({}, "cart"), ({"service_field": "team"}, "pay"), ({"service": "shop"}, "shop")]:
        assert set(read(tmp_path, **settings_).table["service"]) == {service}


def test_kubernetes_folders_give_service_pod_container_and_namespace(tmp_path):
    time = "2025-03-01T03:00:07.123456789Z"
    cri = [f"{time} stdout P " + '{"level":"warn",', f"{time} stderr F panic: no", f"{time} stdout F " + '"msg":"low"}']
    real = write(tmp_path, f"pods/shop_cart-7d9f8c6b5-x2x4z_{UID}/server/0.log", "\n".join(cri) + "\n")
    write(tmp_path, f"pods/other_cart-0_{UID}/server/0.log", f"{time} stdout F elsewhere\n")
    docker = [{"log": text, "stream": "stdout", "time": time} for text in ("ERROR ha", "lf\n", "\tat a.B(B.java:1)\n")]
    write(tmp_path, f"containers/db-0_shop_db-{'a' * 64}.log", "".join(json.dumps(each) + "\n" for each in docker))
    (tmp_path / f"containers/cart-7d9f8c6b5-x2x4z_shop_server-{'b' * 64}.log").symlink_to(real)

    assert read(tmp_path, {"namespace": "shop"}).table.select("service", "instance", "level", "message").rows() == [
        ("cart", "cart-7d9f8c6b5-x2x4z", "warn", "low"),
        ("cart", "cart-7d9f8c6b5-x2x4z", "fatal", "panic: no"),
        ("db", "db-0", "error", "ERROR half\n\tat a.B(B.java:1)"),
    ]


def test_a_stack_trace_is_one_record(tmp_path):
    trace = "java.io.IOException: outer\n\tat a.B.c(B.java:1)\nCaused by: java.net.BindException: inner\n\t... 3 more"
    write(tmp_path, "cart.log", f"{stamped([1], 'ERROR failed')}{trace}\n{stamped([2])}")
    assert read(tmp_path).table.select("time", "message").rows() == [
        (at(1), "ERROR failed"),
        (at(1), trace),
        (at(2), "INFO did 2"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, ending):
    write(tmp_path, "cart.log", stamped([1, 2], "INFO café {}").replace("\n", ending).encode(encoding))
    assert read(tmp_path).table["message"].to_list() == ["INFO café 1", "INFO café 2"]


def test_rotated_files_are_one_log_and_old_ones_are_not_opened(tmp_path, tiny_blocks):
    write(tmp_path, "cart.log.2.gz", gzip.compress(stamped(range(-3000, 600)).encode()))
    write(tmp_path, "cart.log.1", stamped(range(600, 1200)))
    write(tmp_path, "cart.log.1.gz", gzip.compress(stamped(range(600, 1200)).encode())[:500])  # being compressed
    write(tmp_path, "cart.log", "\0" * 100 + stamped(range(1200, 2400)))
    os.utime(write(tmp_path, "cart.log.9.gz", b"\x1f\x8bdamaged"), (0, at(-3600).timestamp()))

    answer = read(tmp_path)
    assert (answer.outcome, answer.table["time"].to_list()) == ("data", [at(second) for second in range(END + 1)])
    assert "cart.log.2.gz" in answer.citations["query"].item()


def test_a_large_file_is_searched_by_time_and_not_read_whole(tmp_path, monkeypatch):
    path = write(tmp_path, "cart.log", stamped(range(-100_000, 100_000, 2), "INFO did {} " + "x" * 500))
    sizes, original = [], file_blocks._Seeker._bytes
    monkeypatch.setattr(file_blocks._Seeker, "_bytes", lambda *args: sizes.append(args[2] - args[1]) or original(*args))

    answer = read(tmp_path)
    assert (answer.outcome, answer.table["time"].to_list()) == ("data", [at(each) for each in range(0, END + 1, 2)])
    assert 0 < sum(sizes) < path.stat().st_size / 20


@settings(max_examples=8)
@given(
    records=st.lists(st.tuples(st.integers(-2000, 4000), st.integers(0, 12)), min_size=40, max_size=150),
    onset=st.integers(0, END),
    pods=st.integers(1, 2),
)
def test_blocks_give_every_record_once_and_whole(tmp_path_factory, records, onset, pods):
    """Also when the logs of several pods were put one after another."""
    folder, frame = tmp_path_factory.mktemp("logs"), "\n\tat some.Class.method(Class.java:1)"
    text = "".join(stamped([second], "ERROR no" + frame * frames) for second, frames in sorted(records))
    write(folder, "cart.log", text * pods)
    with pytest.MonkeyPatch.context() as patch:
        for name, size in {"SMALL": 2000, "FIRST_BLOCK": 2000, "BLOCK": 8000, "PROBE": 600}.items():
            patch.setattr(file_blocks, name, size)
        table = read(folder, {"onset": at(onset)}).table
    expected = [(at(second), "ERROR no" + frame * frames) for second, frames in records if 0 <= second <= END]
    assert Counter(table.select("time", "message").rows()) == Counter(expected * pods)


def test_files_too_large_to_finish_give_an_unbroken_stretch_and_no_cause(tmp_path, home, monkeypatch):
    for name, size in {"SMALL": 20_000, "FIRST_BLOCK": 20_000, "BLOCK": 80_000, "PROBE": 2000}.items():
        monkeypatch.setattr(file_blocks, name, size)
    monkeypatch.setattr(file_scan, "MOST_CHARACTERS", 900_000)
    story = healthy()
    source = in_files(tmp_path, story)

    answer = fetch(source, "logs.lines", at(0), at(END), onset=at(ONSET))
    first, last = answer.table["time"].min(), answer.table["time"].max()
    assert at(60) < first < at(ONSET) < last < at(END - 60)
    assert answer.table.height == sum(first <= at(line[0]) <= last for line in story)
    assert (answer.outcome, f"only {first:%H:%M}" in answer.detail) == ("partial", True)
    configure(home, logs=source)
    assert changes(diagnose(at=at(ONSET), save=False)) == []


def test_what_cannot_be_read_is_named_and_nothing_hangs(tmp_path):
    write(tmp_path, "cart.log", stamped([1]))
    for name, make, said in [
        ("pipe.log", os.mkfifo, "pipe.log is a pipe, a socket or a device"),
        ("zero.log", lambda path: path.symlink_to("/dev/zero"), "zero.log is a pipe, a socket or a device"),
        ("lost.log", lambda path: path.symlink_to("nowhere"), "lost.log cannot be read (No such file"),
        ("wtmp", lambda path: path.write_bytes(bytes(range(32)) * 99), "wtmp is neither text nor gzip"),
        ("bare.log", lambda path: path.write_text("no time here\n"), "bare.log has no times"),
        ("web.log.gz", lambda path: path.write_bytes(gzip.compress(b"x" * 999)[:-9]), "it is damaged"),
    ]:
        make(tmp_path / name)
        answer = read(tmp_path)
        assert (answer.outcome, answer.table.height) == ("partial", 1)
        assert said in answer.detail
        (tmp_path / name).unlink()


def test_errors_do_not_look_new_because_the_earlier_file_is_damaged(tmp_path, home):
    write(tmp_path, "cart.log.1.gz", gzip.compress(stamped(range(ONSET), "ERROR no {}").encode())[:-99])
    write(tmp_path, "cart.log", stamped(range(ONSET, END), "ERROR no {}"))
    write(tmp_path, "web.log", stamped(range(END)))
    configure(home, logs=entry(tmp_path))
    assert {fact.kind for fact in diagnose(at=at(ONSET), save=False).facts} == {"log.standing"}


def test_doctor_says_what_is_there_or_what_to_mend(tmp_path):
    with pytest.raises(SourceError, match=r"No file matches .*absent.*Check `paths`"):
        check({"type": "log-files", "paths": str(tmp_path / "absent" / "*.log")})
    write(tmp_path, "cart.log", f"{datetime.now(UTC) + timedelta(hours=9):%Y-%m-%d %H:%M:%S} INFO ok\n")
    with pytest.raises(SourceError, match="taken as UTC: check `timezone`"):
        check(entry(tmp_path))
    with pytest.raises(SourceError, match="name a time zone"):
        check(entry(tmp_path, timezone="Mars/Olympus"))
    assert check(entry(tmp_path, timezone="Asia/Tokyo")).startswith("1 file, 1 service (cart); the newest line is")


def test_the_demo_shops_logs_need_no_settings(tmp_path):
    began = datetime.now(UTC)
    with Shop(tmp_path) as shop:
        services = {instance.service for instance in shop.instances()}
        wait_until(lambda: any("trace_id" in path.read_text() for path in tmp_path.glob("*.logs.jsonl")), "a request")
    written = [json.loads(line) for path in tmp_path.glob("*.logs.jsonl") for line in path.read_text().splitlines()]

    source = {"type": "log-files", "paths": str(tmp_path / "*.logs.jsonl")}
    table = fetch(source, "logs.lines", began, datetime.now(UTC)).table
    columns = ("service", "instance", "version", "message", "trace_id")
    assert Counter(table.select(columns).rows()) == Counter(tuple(map(line.get, columns)) for line in written)
    assert set(table["service"]) <= services


def written(folder, text, second):
    os.utime(write(folder, "cart.log", text), (0, at(second).timestamp()))


@pytest.mark.parametrize(("hours", "said"), [(2, "2 h after"), (5.75, "5.75 h after"), (-8, "8 h before")])
def test_local_times_taken_for_utc_are_noticed_and_are_no_evidence(tmp_path, hours, said):
    """The file is long enough to have lines that seem to be of the window."""
    written(tmp_path, stamped(range(-40_000, 40_001, 100)), 40_001 - hours * 3600)
    write(tmp_path, "web.log", stamped([1]))
    answer = read(tmp_path)
    assert (answer.outcome, answer.table["service"].to_list()) == ("partial", ["web"])
    assert f"cart.log is dated {said} the file was written" in answer.detail
    assert "check `timezone`" in answer.detail
    insisted = read(tmp_path, timezone="UTC")
    assert (insisted.outcome, set(insisted.table["service"])) == ("partial", {"cart", "web"})


@pytest.mark.parametrize(
    ("text", "second", "settings_"),
    [
        (stamped([7]), 7 + 3600 + 47, {}),  # copied later
        (f"{at(7).isoformat()} INFO ok\n", 7 + 3600, {}),
        (stamped([7 + 9 * 3600]), 7, {"timezone": "Asia/Tokyo"}),
    ],
)
def test_a_file_in_the_right_zone_is_not_doubted(tmp_path, text, second, settings_):
    written(tmp_path, text, second)
    assert read(tmp_path, **settings_).outcome == "data"
