"""Files as spreadsheets and hands leave them mean what the clean ones do."""

import os
from pathlib import Path

import pytest

from housecall.signals.bundle import documents
from housecall.signals.bundle.reading import read_bundle

CHANGES = "Time,Service,Version,Previous\n2024-05-17T03:20:00Z,cart,1.10,1.9\n"


@pytest.fixture
def read(tmp_path):
    def read(files):
        for name, text in ({"changes.csv": CHANGES} | files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_bundle(tmp_path)

    return read


def test_a_rollback_is_known_from_capitalised_columns(read):
    assert read({}).signals.changes.select("version", "previous").row(0) == ("1.10", "1.9")


def test_a_capitalised_header_names_the_service_of_the_topology(read):
    wide = "Time,Cart Latency,WEB_cpu\n2024-05-17T03:20:00Z,1,2\n"
    metrics = read({"metrics.csv": wide, "topology.csv": "caller,callee\nweb,cart\n"}).signals.metrics
    assert metrics.select("service", "metric").rows() == [("cart", "Latency"), ("web", "cpu")]


def test_a_release_keeps_a_bare_version_and_a_start_in_camel_case(read):
    release = read({"release.json": '{"Service": "cart", "canary": 1.10, "startedAt": 1715916000.5}'}).release
    assert (release.service, release.canary, release.started_at.timestamp()) == ("cart", "1.10", 1715916000.5)


def test_an_alert_can_come_through_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, b'{"labels": {}}')
    os.close(writer)
    assert documents.load_json(Path(f"/dev/fd/{reader}")) == {"labels": {}}
    os.close(reader)


@pytest.mark.parametrize("name", ["commands.json", "manifests/all.yaml"])
def test_a_document_past_the_limit_is_refused_unread(read, tmp_path, name):
    read({name: ""})
    os.truncate(tmp_path / name, documents.MOST_BYTES + 1)
    assert [each.detail for each in read({}).sources if each.outcome == "failed"] == ["it is larger than 256 MiB"]
