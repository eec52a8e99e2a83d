import io
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.errors import BundleError
from housecall.core.redaction import MASK
from housecall.signals.bundle import pack_bundle, read_bundle
from housecall.signals.bundle.layout import TABLES

METRICS = "time,service,metric,value\n1715916000,cart,cpu,1\n"
SECRET = "Tr0ub4dor-x9"
MANIFEST = f"""
apiVersion: v1
kind: Secret
metadata: {{name: db, namespace: shop}}
stringData: {{password: {SECRET}}}
"""
EVERYTHING = {
    "metrics.csv": 'Time,"up{app=""cart"",host=""h"",version=""v2""}"\n1715916000,1\nnever,2\n',
    "logs.jsonl": '{"time":1715916000,"service":"cart","message":"WARN slow","zone":"eu","container":"app"}',
    "logs/cart.proxy.log": '2020-01-01 00:00:00 ERROR boom\n\tat x\n{"level":"info","msg":"ERROR is a word"}',
    "spans.csv": "trace_id,span_id,parent_id,service,operation,start,duration_ms,error\nt,s,,cart,,1715916000,1,true\n",
    "changes.csv": "time,service,kind,description\n1715915000,cart,deploy,v2\n",
    "topology.csv": "caller,callee\nweb,cart\n",
    "alert.json": {"alerts": [{"labels": {"app": "cart"}, "startsAt": "2024-05-17T03:19:00Z"}]},
    "release.json": {"service": "cart", "baseline": 1, "canary": 2, "started_at": "2024-05-17 03:00", "by": "ci"},
    "manifests/db.yaml": MANIFEST,
    "notes.txt": "",
}


def outcomes(bundle):
    return {source.name: source.outcome for source in bundle.sources}


def test_a_packed_bundle_reads_back_the_same(read, tmp_path):
    bundle = read(EVERYTHING)
    (tmp_path / "run.zip").write_bytes(pack_bundle(bundle))

    again = read_bundle(tmp_path / "run.zip")

    for name in TABLES:
        assert getattr(bundle.signals, name).height
        assert getattr(again.signals, name).equals(getattr(bundle.signals, name))
    assert bundle.signals.cluster
    assert again.signals.cluster == bundle.signals.cluster
    assert (again.alert, again.release, again.now, again.sources) == (
        bundle.alert,
        bundle.release,
        bundle.now,
        bundle.sources,
    )
    assert pack_bundle(again) == pack_bundle(bundle)


def test_a_password_gets_out_of_no_file(read):
    url = "postgres://app:Hunter2xyz@db/x"
    key = "-----BEGIN PRIVATE KEY-----\n" + "Hunter2xyz" * 6 + "\nHunter2xyz==\n-----END PRIVATE KEY-----\nready\n"
    bundle = read(
        {
            "metrics.csv": f"time,service,metric,value,dsn,password\n1715916000,a,b,1,{url},Hunter2xyz\n{url},a,b,1\n",
            "logs/cart.log": f"dial {url}\nlogin with {SECRET} refused\n{key}" + "x" * 11_975 + url + "y" * 9000,
            "changes.csv": f"time,service,kind,description\n1715916000,a,config,set to {SECRET}\n",
            "spans.csv": f"{url},b\n1,2\n",
            "alert.json": {"labels": {"api_token": "Hunter2xyz"}, "annotations": {"summary": f"{url} {SECRET}"}},
            "manifests/db.yaml": MANIFEST,
            "password=Hunter2xyz": "",
        }
    )

    with zipfile.ZipFile(io.BytesIO(pack_bundle(bundle))) as archive:
        stored = [archive.read(name).decode() for name in archive.namelist() if name.endswith(".json")]
    everything = "".join(stored + [getattr(bundle.signals, name).write_csv() for name in TABLES])
    assert "Hunter" not in everything
    assert SECRET not in everything
    assert {f"dial postgres://app:{MASK}@db/x", "ready"} <= set(bundle.signals.logs["message"])


def test_a_stored_status_is_not_added_to_its_message_twice(read, tmp_path):
    bundle = read({"logs.csv": "time,service,message,status\n1715916000,a,request,503\n"})
    (tmp_path / "run.zip").write_bytes(pack_bundle(bundle))
    assert read_bundle(tmp_path / "run.zip").signals.logs["message"].to_list() == ["request status=503"]


def test_a_manifests_keys_are_stored_only_if_they_find_data(read):
    env = [{"name": "STRIPE_KEY", "value": "Hunter2xyz"}, {"name": "ROUTING_KEY", "value": "orders.v2"}]
    pod = {"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "env": env}]}}
    bundle = read({"manifests/a.json": {"apiVersion": "v1"} | pod, "logs/a.log": "sent Hunter2xyz to orders.v2"})

    with zipfile.ZipFile(io.BytesIO(pack_bundle(bundle))) as archive:
        stored = archive.read("cluster.json").decode()
    assert "Hunter" not in stored
    assert "orders.v2" in stored
    assert bundle.signals.logs["message"].to_list() == [f"sent {MASK} to orders.v2"]


def test_broken_files_are_named_and_the_rest_is_used(read):
    broken = {
        "alert.json": "{",
        "spans.parquet": b"junk",
        "release.json": [],
        "commands.json": "[]",
        "logs.csv": "a,b\n1,2",
    }
    bundle = read({"metrics.csv": METRICS, "changes.csv": "", **broken})
    assert outcomes(bundle) == {"metrics.csv": "data", "changes.csv": "empty"} | dict.fromkeys(broken, "failed")


def test_a_misnamed_file_is_told_its_right_name(read):
    bundle = read(
        {"metrics.csv": METRICS, "traces.csv": "", "alerts.json": "", "cart.log": "", "README": "", ".DS_Store": ""}
    )
    details = {source.name: source.detail for source in bundle.sources}
    assert "spans.csv" in details["traces.csv"]
    assert "alert.json" in details["alerts.json"]
    assert "logs/<service>.log" in details["cart.log"]
    assert outcomes(bundle)["README"] == "empty"
    assert ".DS_Store" not in details


def test_a_second_copy_of_a_table_is_not_counted_twice(read):
    bundle = read({"metrics.csv": METRICS, "metrics.tsv": METRICS})
    assert bundle.signals.metrics.height == 1
    assert outcomes(bundle) == {"metrics.csv": "data", "metrics.tsv": "failed"}


def test_recorded_outcomes_and_capture_time_are_kept(read):
    sources = {"loki": {"query": "{}", "outcome": "failed", "error": "401"}}
    bundle = read(
        {"metrics.csv": METRICS, "bundle.json": {"version": 1, "captured_at": "2024-05-18", "sources": sources}}
    )
    assert bundle.now == datetime(2024, 5, 18, tzinfo=UTC)
    assert [(source.name, source.detail) for source in bundle.sources] == [("loki", "401")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "nothing to analyse"),
        ({"topology.csv": "caller,callee\na,b"}, "nothing to analyse"),
        ({"metrics.csv": b"PK\x03\x04"}, "metrics.csv: it is a workbook"),
        ({"a/metrics.csv": METRICS, "b/metrics.csv": METRICS}, "name that folder"),
        ({"metrics.csv": METRICS, "bundle.json": {"version": 2}}, "version 2.*upgrade"),
    ],
)
def test_a_bundle_that_cannot_be_used_says_why(read, files, cause):
    with pytest.raises(BundleError, match=cause):
        read(files)


@given(st.sampled_from(sorted(EVERYTHING.keys() - {"alert.json", "release.json"})), st.data())
def test_damage_to_one_file_never_costs_the_others(read, name, data):
    content = EVERYTHING[name].encode()
    at = data.draw(st.integers(0, len(content)))
    junk = data.draw(st.binary(max_size=4) | st.text('",;{}[]\n\r\\*^$', max_size=4).map(str.encode))
    damaged = content[:at] + junk + content[at + data.draw(st.integers(0, 40)) :]
    assert "intact" in read({name: damaged, "logs/other.log": "intact"}).signals.logs["message"]


def test_an_annotation_cut_inside_an_emoji_can_still_be_stored(read):
    bundle = read({"metrics.csv": METRICS, "alert.json": {"labels": {}, "annotations": {"summary": "down \ud83d"}}})
    assert '"summary":"down ?"' in bundle.alert.model_dump_json()
