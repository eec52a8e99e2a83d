"""Files are written whole or not at all, and stay what they were to their owner."""

import errno
import os
import stat

import pytest

from housecall.core.files import write_whole


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_is_cut_short_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, trouble):
    def fail(_):
        raise trouble

    (old := tmp_path / "old").write_text("good")
    monkeypatch.setattr(os, "fsync", fail)
    for path in (old, tmp_path / "new"):
        with pytest.raises(type(trouble)):
            write_whole(path, b"next")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "good"}


def test_a_link_stays_a_link_and_its_file_keeps_its_permissions(tmp_path):
    (file := tmp_path / "report.html").write_text("old")
    file.chmod(0o640)
    (link := tmp_path / "latest.html").symlink_to(file)
    write_whole(link, b"new")
    assert (link.is_symlink(), file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (True, "new", 0o640)


def test_a_private_file_is_its_owners_alone(tmp_path):
    write_whole(path := tmp_path / "token", b"secret", private=True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_pipe_and_a_file_that_the_shell_opened_are_written_to_and_not_replaced(tmp_path):
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe, (tmp_path / "redirected").open("w+b") as redirected:  # noqa: PTH123
        for descriptor in (writing, redirected.fileno()):
            write_whole(tmp_path / f"/dev/fd/{descriptor}", b"page")
        os.close(writing)
        assert (pipe.read(), redirected.read()) == (b"page", b"page")


def test_a_file_that_is_mounted_by_itself_is_written_where_it_is(tmp_path, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    (path := tmp_path / "mounted").write_text("old")
    monkeypatch.setattr(type(path), "replace", busy)
    write_whole(path, b"new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new"]


def test_a_file_with_two_names_is_new_under_both(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    (served := tmp_path / "served.html").hardlink_to(path)
    write_whole(path, b"new")
    assert served.read_text() == "new"


def test_a_link_to_the_standard_output_is_written_through(tmp_path, capfd):
    (link := tmp_path / "report.html").symlink_to("/dev/stdout")
    write_whole(link, b"page")
    assert capfd.readouterr().out == "page"


def test_a_file_that_cannot_be_given_back_to_its_owner_is_written_where_it_is(tmp_path, monkeypatch):
    def refused(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    def of_another(path, **options):
        found = os.stat(path, **options)  # noqa: PTH116 - which it stands in for
        return os.stat_result((*found[:4], found.st_uid + (path.name == "shared"), *found[5:]))

    (path := tmp_path / "shared").write_text("old")
    before = path.stat().st_ino
    monkeypatch.setattr(os, "chown", refused)
    monkeypatch.setattr(type(path), "stat", of_another)
    write_whole(path, b"new")
    assert [(each.stat().st_ino, each.read_text()) for each in tmp_path.iterdir()] == [(before, "new")]


def test_a_file_keeps_its_attributes_and_not_its_age(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    os.utime(path, (0, 0))
    try:
        os.setxattr(path, "user.team", b"on call")
    except (OSError, AttributeError):
        pytest.skip("needs extended attributes, in which an access list is kept")
    write_whole(path, b"")
    assert (os.getxattr(path, "user.team"), path.stat().st_mtime > 0) == (b"on call", True)
