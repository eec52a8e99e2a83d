import io
import stat
import tarfile
import tempfile
import zipfile

import pytest

from housecall.core.errors import BundleError
from housecall.signals.bundle import files, read_bundle

METRICS = b"time,service,metric,value\n1715916000,cart,cpu,1\n"


def save_zip(path, members, links=()):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        for name, target in links:
            link = zipfile.ZipInfo(name)
            link.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(link, target)
    return path


def save_tar(path, members, links=()):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
    return path


@pytest.fixture(params=[save_zip, save_tar])
def archive(request, tmp_path):
    return lambda *arguments: request.param(tmp_path / "incident", *arguments)


@pytest.mark.parametrize("top", ["", "./", "incident/", "a/b/", "logs/", "incident\\"])
def test_an_archive_may_have_a_top_folder_and_litter(archive, top):
    members = {f"{top}metrics.csv": METRICS, f"{top}logs/cart.log": b"hello", "__MACOSX/x/._metrics.csv": b"\0"}
    bundle = read_bundle(archive(members))
    assert [(source.name, source.rows) for source in bundle.sources] == [("logs/", 1), ("metrics.csv", 1)]


def test_an_archive_of_raw_logs_alone_keeps_its_folder(archive):
    assert read_bundle(archive({"logs/cart.log": b"hello"})).signals.logs.height == 1


def test_members_cannot_leave_the_archive_and_nothing_is_left_behind(archive, tmp_path, monkeypatch):
    scratch, private = tmp_path / "scratch", tmp_path / "private"
    scratch.mkdir()
    private.write_text("not for the report")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    members = {"metrics.csv": METRICS, "../escaped": b"x", str(scratch / "absolute"): b"x"}

    bundle = read_bundle(archive(members, [("logs/cart.log", str(private))]))

    assert bundle.signals.logs.is_empty()
    assert sorted(source.outcome for source in bundle.sources) == ["data", "failed", "failed", "failed"]
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("limit", "value", "members", "cause"),
    [
        ("RATIO_FLOOR", 1000, {"logs/a.log": b"\0" * 5_000_000}, "unpacks to more than"),
        ("MAX_BYTES", 1000, {"logs/a.log": b"x" * 2000}, "unpacks to more than"),
        ("MAX_FILES", 2, {f"logs/{name}.log": b"x" for name in "abc"}, "more than 2 files"),
    ],
)
def test_an_archive_past_a_limit_is_refused(archive, monkeypatch, limit, value, members, cause):
    monkeypatch.setattr(files, limit, value)
    with pytest.raises(BundleError, match=cause):
        read_bundle(archive(members))


def test_a_download_that_was_cut_short_is_refused(archive):
    path = archive({"metrics.csv": METRICS})
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(BundleError, match="cannot be unpacked"):
        read_bundle(path)


def test_a_path_that_is_no_bundle_says_what_one_is(tmp_path):
    with pytest.raises(BundleError, match="no such file"):
        read_bundle(tmp_path / "metrics.csv")
    (tmp_path / "metrics.csv").write_bytes(METRICS)
    with pytest.raises(BundleError, match="put this file in a folder"):
        read_bundle(tmp_path / "metrics.csv")
