"""Commands and files on this machine, and through a real sshd."""

import asyncio
import os
import sys

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall.devices.local import MOST_OUTPUT
from tests.devices.direct import direct
from tests.servers.process import free_ports, wait_until
from tests.servers.sshd import new_key, sshd


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as found:
        yield found


@pytest.fixture(scope="module", params=["local", "ssh"])
def host(request):
    place = {"local": True} if request.param == "local" else request.getfixturevalue("server").settings
    with direct(shell=place | {"env": {"SHOP_TOKEN": "t0p-Secret-77"}}) as it:
        yield it


def script(text, *words):
    return {"argv": ["sh", "-c", text, "sh", *map(str, words)]}


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@settings(max_examples=10)
@given(st.lists(st.lists(st.sampled_from([*"'\"\\\n$`;|&*!# é~", "$(echo x)", "$newline"])).map("".join), min_size=1))
def test_every_value_arrives_as_one_word(host, words):
    values = {f"w{at}": word for at, word in enumerate(words)}
    result = host("shell.read", values, argv=["printf", "<%s>", *(f"{{{name}}}" for name in values)])
    assert result.value == "".join(f"<{word}>" for word in words)


def test_input_folder_environment_and_ways_to_parse(host, tmp_path, monkeypatch):
    monkeypatch.setenv("HOUSECALL_TOKEN", "Housecall's own")
    asked = script('cat; echo "b=$PWD"; echo "c=$C$HOUSECALL_TOKEN"')
    result = host("shell.read", **asked, stdin="a=1\n", cwd=str(tmp_path), env={"C": "it's"}, parse="properties")
    assert result.value == {"a": "1", "b": str(tmp_path), "c": "it's"}
    assert host("shell.read", argv=["echo", "[1]"], parse="json").value == [1]
    assert host("shell.read", **script("exit 3"), parse="exit").value == 3
    assert host("shell.read", argv=["no-such-program"], parse="exit").status == "failed"


def test_failures_denials_and_deaths_are_told_apart(host):
    failed = host("shell.run", **script('echo "bad $SHOP_TOKEN" >&2; exit 2'))
    assert (failed.status, failed.detail.partition("ended ")[2]) == ("failed", "with status 2: bad [REDACTED]")
    assert host("shell.run", **script("exit 2"), ok=[0, 2]).status == "ok"
    assert host("shell.run", **script("echo 'x: Permission denied' >&2; exit 1"), ok=[0, 1]).status == "refused"
    assert host("shell.run", **script("kill -s KILL $$")).status == "unknown"


def test_a_timeout_kills_the_whole_group(host, tmp_path):
    file = tmp_path / "pid"
    for seconds in (0.3, 3, 30):  # a starved machine may not get as far as starting it
        result = host("shell.run", seconds=seconds, **script('trap "" TERM; sleep 600 & echo $! > "$1"; wait', file))
        if file.exists() and file.read_text():
            break
    assert result.status == "unknown"
    wait_until(lambda: gone(int(file.read_text())), "the grandchild to die")


def test_a_daemon_that_keeps_the_output_open_is_neither_waited_for_nor_killed(host):
    result = host("shell.run", **script("sleep 600 & echo $!"))
    assert not gone(int(result.value))
    psutil.Process(int(result.value)).kill()


def test_output_past_the_limit_is_no_reading(host):
    result = host("shell.read", argv=["head", "-c", MOST_OUTPUT + 1, "/dev/zero"])
    assert (result.status, result.detail) == ("failed", "The output is over 4 MiB.")


@pytest.mark.parametrize("by", ["api", "commands"])
def test_a_file_is_replaced_whole_with_its_mode_and_can_be_put_back(host, tmp_path, by):
    (file := tmp_path / "it's a.conf").write_bytes(b"old\xff")
    file.chmod(0o640)
    owner = 4321 if os.geteuid() == 0 else os.geteuid()
    os.chown(file, owner, -1)
    was = host("shell.checksum", path=str(file)).value
    with file.open("rb") as reader:
        assert host("shell.write", path=str(file), content="new é\n", keep=True, by=by).status == "ok"
        assert reader.read() == b"old\xff"
    assert (file.read_text(), file.stat().st_mode & 0o777, file.stat().st_uid) == ("new é\n", 0o640, owner)
    assert host("shell.restore", path=str(file), checksum=was, by=by).status == "ok"
    assert file.read_bytes() == b"old\xff"
    assert [each.stat().st_mode & 0o777 for each in tmp_path.iterdir()] == [0o640] * 3  # both versions, and no draft
    assert host("shell.truncate", path=str(file), by=by).status == "ok"
    assert file.read_bytes() == b""
    assert host("shell.remove", path=str(file), by=by).status == "ok"
    assert not file.exists()
    assert host("shell.write", path=str(tmp_path / "no/folder"), content="", by=by).status == "failed"


def test_a_link_does_not_lead_a_change_elsewhere(host, tmp_path):
    (real := tmp_path / "real").write_text("kept")
    (link := tmp_path / "link").symlink_to(real)
    assert "not a plain file (link)" in host("shell.truncate", path=str(link)).detail
    assert host("shell.write", path=str(link), content="").status == "failed"
    assert link.read_text() == "kept"


def test_a_process_is_found_by_its_pidfile(host, tmp_path):
    assert host("shell.process", pidfile=str(tmp_path / "pid")).value["running"] is False
    (tmp_path / "pid").write_text(f"{os.getpid()}\n")
    found = host("shell.process", pidfile=str(tmp_path / "pid")).value
    assert (found["running"], found["pid"]) == (True, os.getpid())


def test_sudo_that_wants_a_password_is_a_refusal(tmp_path):
    (sudo := tmp_path / "sudo").write_text('#!/bin/sh\necho "sudo: a password is required ($*)" >&2; exit 1\n')
    sudo.chmod(0o755)  # a stand-in
    with direct(shell={"local": True, "sudo": True, "env": {"PATH": f"{tmp_path}:{os.defpath}"}}) as it:
        result = it("shell.run", argv=["true"])
        assert (result.status, result.detail[-12:]) == ("refused", "(-n -- true)")
        assert it.check().status == "refused"
        assert it("shell.run", argv=["true"], sudo=False).status == "ok"


@pytest.mark.parametrize("known", ["absent", "empty", "changed", "revoked", "pinned to another"])
def test_a_host_whose_key_is_not_the_known_one_is_sent_nothing(server, tmp_path, known):
    file, place = tmp_path / "known_hosts", f"[127.0.0.1]:{server.port}"
    login = server.settings | {"known_hosts": str(file)}
    if known == "pinned to another":
        login |= {"known_hosts": None, "host_key": new_key(tmp_path / "other")}
    elif known == "changed":
        file.write_text(f"{place} {new_key(tmp_path / 'other')}\n")
    elif known != "absent":
        file.write_text(f"{place} {server.host_key}\n@revoked {place} {server.host_key}\n" * (known == "revoked"))
    with direct(shell=login) as it:
        result = it("shell.run", argv=["touch", str(tmp_path / "sent")])
    assert (result.status, "host key" in result.detail, (tmp_path / "sent").exists()) == ("refused", True, False)


def test_a_pinned_key_through_a_bastion_whose_file_was_saved_on_windows(server, tmp_path):
    lines = f"# ours\r\nnonsense\r\n\r\n[127.0.0.1]:{server.port} {server.host_key}\r\n"
    (tmp_path / "known").write_text(lines, encoding="utf-8-sig")
    jump = server.settings | {"known_hosts": str(tmp_path / "known")}
    with direct(shell=server.settings | {"known_hosts": None, "host_key": server.host_key, "jump": jump}) as it:
        assert it.check().detail.startswith("Linux")


def test_a_wrong_key_is_refused_and_a_closed_port_is_unreachable(server, tmp_path):
    new_key(tmp_path / "stranger")
    for other, status, said in [
        ({"key_file": str(tmp_path / "stranger")}, "refused", "does not accept the login"),
        ({"key_file": str(tmp_path / "none")}, "unreachable", "Cannot use key_file"),
        ({"port": free_ports()[0]}, "unreachable", "Nothing listens"),
    ]:
        with direct(shell=server.settings | other) as it:
            result = it.check()
        assert (result.status, said in result.detail) == (status, True), result


def test_a_connection_lost_in_a_command_is_unknown_and_one_lost_between_commands_is_made_anew(server, tmp_path):
    async def cut_off(it):
        work = asyncio.ensure_future(it.start("shell.run", **script('echo >> "$1"; sleep 600', tmp_path / "runs")))
        await asyncio.to_thread(wait_until, (tmp_path / "runs").exists, "the command to start")
        server.drop_connections()
        return await work

    with direct(shell=server.settings) as it:
        assert it.run(cut_off(it)).status == "unknown"
        assert it("shell.run", argv=["true"]).status == "ok"
        server.drop_connections()
        assert it("shell.run", argv=["true"]).status == "ok"
    assert len((tmp_path / "runs").read_text()) <= 1


def test_without_sftp_commands_still_write(tmp_path):
    with sshd(tmp_path, sftp=False) as bare, direct(shell=bare.settings) as it:
        assert it("shell.write", path=str(tmp_path / "a"), content="x").status == "unreachable"
        assert it("shell.write", path=str(tmp_path / "a"), content="x", mode="600", by="commands").status == "ok"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_missing_extra_gives_the_install_command(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncssh", None)
    with direct(shell=server.settings) as it:
        assert "pip install 'housecall[ssh]'" in it.check().detail


def test_an_account_without_a_shell_is_refused(tmp_path):
    with sshd(tmp_path, options=["ForceCommand internal-sftp -R"]) as narrow, direct(shell=narrow.settings) as it:
        assert "gives this user no shell" in it("shell.run", argv=["true"]).detail


def test_a_write_that_sftp_denies_is_refused(tmp_path):
    options = ["Subsystem sftp internal-sftp -R"]
    with sshd(tmp_path, sftp=False, options=options) as narrow, direct(shell=narrow.settings) as it:
        assert it("shell.write", path=str(tmp_path / "a"), content="x").status == "refused"
