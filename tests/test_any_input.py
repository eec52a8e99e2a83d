"""Whatever a parser is given, it answers or raises a HousecallError. These have no such test beside their own."""

import io
import math
import re
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from housecall import HousecallError
from housecall.analysis.kubernetes.log_clues import _INLINE_FRAMES
from housecall.analysis.metrics.measures import measure_of
from housecall.control.fleet.traces import read_trace
from housecall.core.redaction import MASK, redact
from housecall.core.secret_patterns import _FLAG
from housecall.core.tolerances import Tolerance
from housecall.memory.rows import turns_of
from housecall.ml import weights
from housecall.signals.alerts import read_alert
from housecall.signals.bundle.files import open_files
from housecall.signals.bundle.series_names import name_series
from housecall.signals.kubernetes.commands import Kubectl, Systemctl, read_command
from housecall.signals.kubernetes.notation import MOST_COLUMNS, rows
from housecall.signals.kubernetes.tree import UnreadableError
from housecall.signals.log_lines import parse_lines
from housecall.signals.redaction import SOUGHT_CHARACTERS, redact_column
from housecall.store import archive

ODD = ["", " ", "\0", "\n", "\\", '"', "'", "{", "}", "-", "²", "NaN", "inf", "1e999", "9" * 5000, "\x1b[31m"]
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from([*ODD, "2024-05-17T03:20:00Z"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["alertname", "pod", ""]), inner),
    max_leaves=4,
)
DAMAGE = st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=4)


def made_of(*pieces):
    return st.lists(st.sampled_from([*pieces, *ODD]), max_size=12).map("".join)


def damaged(content, damage):
    changed = bytearray(content)
    for place, byte in damage:
        changed[place % len(changed)] = byte
    return bytes(changed)


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(name, content):
    (member := tarfile.TarInfo(name)).size = len(content)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as file:
        file.addfile(member, io.BytesIO(content))
    return packed.getvalue()[:1024]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@given(made_of("cart", "cpu", "_", " - ", "service=", ",", "__name__", "/", "."))
def test_any_header_names_a_series(header):
    [parts] = name_series([header], {"cart"})
    assert parts["metric"]
    assert parts["service"] is not None


@given(made_of("kubectl ", "get ", "pods ", "-n ", "-o", "=", "ssh ", "systemctl ", "status ", "|", ",", "/"))
def test_any_command_line(line):
    with suppress(UnreadableError):
        assert isinstance(read_command(line), Kubectl | Systemctl)


@settings(max_examples=15)
@given(st.lists(made_of("2024-05-17T03:20:00Z ", "ERROR", '{"msg":', '"level":', '"ts":', ",", "[pod/a/b] ")))
def test_any_log_lines_get_a_known_level_and_a_plausible_time(lines):
    rows = parse_lines(pl.DataFrame({"message": lines}, {"message": pl.String}))
    assert set(rows["level"]) <= {None, "debug", "info", "warn", "error", "fatal"}
    assert all(2000 <= time.year < 2100 for time in rows["time"].drop_nulls())


@given(made_of("5", ".", "ms", "%", "MiB", "e"))
def test_any_tolerance_is_a_finite_amount(text):
    with suppress(ValidationError):
        amounts = Tolerance.model_validate({"signal": "latency", "absolute": text}).absolute
        assert all(0 <= each.size < math.inf for each in amounts)


@given(st.dictionaries(st.sampled_from(["labels", "annotations", "startsAt", "status", "generatorURL"]), JSON))
def test_any_alert_has_a_name(entry):
    with suppress(HousecallError):
        assert read_alert({"alerts": [entry]}).name


@settings(max_examples=20)
@given(made_of("1", ",", ";", ".", "value"))
def test_any_row_of_a_recorded_load(scratch, row):
    (scratch / "load.csv").write_text("value\n" + "5\n" * 20 + row)
    with suppress(HousecallError):
        assert np.isfinite(read_trace(scratch / "load.csv")).all()


@given(st.sampled_from([zipped({"a.csv": b"a,b\n" * 9}), tarred("a.csv", b"a,b\n" * 9)]), DAMAGE)
def test_a_damaged_archive_stays_inside_its_folder(scratch, packed, damage):
    (scratch / "bundle").write_bytes(damaged(packed, damage))
    with suppress(HousecallError), open_files(scratch / "bundle") as files:
        assert all(path.name.isdigit() for path in files.paths.values())


@given(DAMAGE)
def test_a_damaged_backup_never_gives_another_database(scratch, damage):
    manifest = archive.Backup(release="1", created_at="2024-05-17T03:20:00Z", rows={}, skill_files=0)
    packed = zipped({archive.MANIFEST: manifest.model_dump_json(), archive.FILE_NAME: b"rows" * 9})
    (scratch / "backup.zip").write_bytes(damaged(packed, damage))
    with suppress(HousecallError, OSError):
        archive.unpack(scratch / "backup.zip", scratch)
        assert (scratch / archive.FILE_NAME).read_bytes() == b"rows" * 9


def test_an_array_whose_header_is_not_closed_is_damaged():
    whole = zipfile.ZipFile(io.BytesIO(weights.pack("policy", 1, {"a": np.zeros(2)})))
    members = {name: whole.read(name).replace(b"), }", b" ,  ") for name in whole.namelist()}
    with pytest.raises(HousecallError, match="damaged"):
        weights.unpack(zipped(members), "policy", 1, "it")


def test_a_known_secret_as_long_as_a_keystore_is_masked_and_its_start_alone_is_not():
    keystore = "A" * 200_000 + "z9"
    lines = pl.Series([f"read {keystore}.", "A" * 40])
    assert redact_column(lines, [keystore]).to_list() == [f"read {MASK}.", "A" * 40]


def test_a_flag_after_a_rule_of_dashes_is_masked():
    assert redact("-" * 300 + "db.password hunter2x").endswith(f"db.password {MASK}")


@pytest.mark.parametrize(("pattern", "text"), [(_INLINE_FRAMES, " " * 30 + "at a.b("), (_FLAG, "-" * 30 + "token ")])
def test_a_long_run_is_tried_from_one_place_and_not_from_each(pattern, text):
    assert sum(bool(re.compile(pattern).match(text, start)) for start in range(30)) <= 2


def test_no_search_is_built_for_the_whole_of_a_long_secret(monkeypatch):
    sought, real = [], type(pl.Series([""]).str).contains_any

    def spy(texts, patterns, **options):
        sought.extend(patterns)
        return real(texts, patterns, **options)

    monkeypatch.setattr(type(pl.Series([""]).str), "contains_any", spy)
    assert redact_column(pl.Series(["Az9" * 200]), ["Az9" * 200]).to_list() == [MASK]
    assert max(map(len, sought)) <= SOUGHT_CHARACTERS


def test_a_table_of_kubectl_costs_no_more_than_its_first_columns():
    [row] = rows(["  ".join(f"C{number:03}" for number in range(500)), "  ".join(["cell"] * 500)])
    assert len(row) == MOST_COLUMNS


def test_a_metric_with_endless_endings_is_measured():
    assert measure_of("latency" + ":alert" * 5000) == measure_of("latency:alert")


def test_a_step_that_cannot_be_read_says_why():
    deep = {}
    for _ in range(2000):
        deep = {"a": deep}
    with pytest.raises(HousecallError, match="nested too deeply"):
        turns_of([(1, {"action": deep})])
    with pytest.raises(HousecallError, match="Line 2 of the steps: it is not valid JSON"):
        turns_of([(2, HousecallError("it is not valid JSON"))])
