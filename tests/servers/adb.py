"""The real adb server, and a stand-in for a device that speaks adb's transport protocol to it. No Android runs here.

A real `sh` splits each command into words, as the device's would. The few tools that answer are imitations.
"""

import os
import re
import socket
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from itertools import count
from socketserver import StreamRequestHandler, ThreadingTCPServer
from xml.sax.saxutils import quoteattr

from tests.servers.process import HOST, free_ports, program, running

NO_DISCOVERY = {"ADB_EMU": "0", "ADB_MDNS": "0", "ADB_USB": "0"}
APP = "com.example.kiosk"
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000a49444154789c63000100000500010d0a2db40000000049454e44ae426082"
)
_HEADER = struct.Struct("<4s5I")
_VERSION, _MOST = 0x01000001, 256 * 1024
_STDOUT, _STDERR, _EXIT = 1, 2, 3


@contextmanager
def adb_server(folder):
    """Its port, which is never the usual one. It looks for no devices, and keeps its key in the folder."""
    [port] = free_ports()

    def listens():
        with suppress(OSError), socket.create_connection((HOST, port)):
            return True

    own = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder), **NO_DISCOVERY}
    with running([program("adb"), "-L", f"tcp:{port}", "server", "nodaemon"], folder, listens, env=own):
        yield port


def view(bounds, **attributes):
    written = {"text": "", "resource-id": "", "content-desc": "", "enabled": "true", "bounds": bounds}
    written |= {name.replace("_", "-"): value for name, value in attributes.items()}
    return f"<node {' '.join(f'{name}={quoteattr(value)}' for name, value in written.items())} />"


class Phone:
    def __init__(self, state):
        self.state = state  # device, unauthorized or offline
        self.serial = ""
        self.ran = []  # the words of each command
        self.settings = {}
        self.pid = "4000"
        self.views = []
        self.taps = {}  # a point, to the views that follow a tap on it
        self.answers = {}  # a command's first words, to (output, errors, exit status), or None to drop the connection
        self._pids = count(4001)

    def run(self, line):
        split = subprocess.run(["/bin/sh", "-c", f'printf "%s\\0" {line}'], capture_output=True, env={"PATH": ""})
        self.ran.append(words := split.stdout.decode().split("\0")[:-1])
        for start, answer in self.answers.items():
            if words[: len(start)] == list(start):
                return answer
        return self._tool(words)

    def _tool(self, words):  # noqa: C901 - a table of commands
        match words:
            case ["getprop", "ro.product.model"]:
                return "Stand-in\n", "", 0
            case ["pm", "path", package]:
                return ("package:/data/app/base.apk\n", "", 0) if package == APP else ("", "", 1)
            case ["cmd", "package", "resolve-activity", *_, package]:
                return f"priority=0 match=0x108000\n{APP}/.Main\n" if package == APP else "No activity found\n", "", 0
            case ["pidof", package]:
                return (f"{self.pid}\n", "", 0) if package == APP and self.pid else ("", "", 1)
            case ["settings", "get", *key]:
                return self.settings.get(tuple(key), "null") + "\n", "", 0
            case ["uiautomator", "dump", path]:
                head = "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>"
                return f"{head}<hierarchy>{''.join(self.views)}</hierarchy>UI hierchary dumped to: {path}\n", "", 0
            case ["screencap", "-p"]:
                return PNG, "", 0
            case ["settings", "put", namespace, name, value]:
                self.settings[namespace, name] = value
            case ["settings", "delete", *key]:
                self.settings.pop(tuple(key), None)
            case ["am", "force-stop", _]:
                self.pid = ""
            case ["am", "start", *options] if "-S" in options or not self.pid:
                self.pid = str(next(self._pids))
            case ["input", "tap", x, y]:
                self.views = self.taps.get((int(x), int(y)), self.views)
            case [tool, *_] if tool not in ("am", "input"):
                return "", f"/system/bin/sh: {tool}: inaccessible or not found\n", 127
        return "", "", 0


class _Transport(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        phone = self.server.phone
        with suppress(OSError, struct.error):
            while phone.state != "offline":
                kind, theirs, _, length, _, _ = _HEADER.unpack(self.rfile.read(_HEADER.size))
                payload = self.rfile.read(length)
                if phone.state == "unauthorized":
                    if kind == b"CNXN" or theirs == 2:  # after a signature, another token; after a public key, silence
                        self.send(b"AUTH", 1, 0, bytes(20))
                elif kind == b"CNXN":
                    self.send(b"CNXN", _VERSION, _MOST, b"device::ro.product.model=Stand-in;features=shell_v2,cmd")
                elif kind == b"OPEN":
                    self.serve(phone, theirs, *payload.rstrip(b"\0").decode().split(":", 1))

    def serve(self, phone, stream, service, line):
        self.send(b"OKAY", stream, stream)
        command, after = re.fullmatch(r"(?s)(.*?)(?:; echo ([\w-]+)\$\?)?", line).groups()
        if (answer := phone.run(command)) is None:
            phone.state = "offline"
            return
        output, errors, status = (each.encode() if isinstance(each, str) else each for each in answer)
        if after:
            output, status = output + f"{after}{status}\n".encode(), 0
        parts = ((_STDOUT, output), (_STDERR, errors), (_EXIT, bytes([status])))
        framed = b"".join(struct.pack("<BI", kind, len(part)) + part for kind, part in parts if part)
        self.send(b"WRTE", stream, stream, framed if ",v2" in service else output + errors)
        self.send(b"CLSE", stream, stream)

    def send(self, kind, first, second, payload=b""):
        magic = int.from_bytes(kind, "little") ^ 0xFFFFFFFF
        self.wfile.write(_HEADER.pack(kind, first, second, len(payload), sum(payload), magic) + payload)


@contextmanager
def phone(adb_port, state="device"):
    with ThreadingTCPServer((HOST, 0), _Transport) as server:
        server.daemon_threads, server.phone = True, Phone(state)
        server.phone.serial = f"{HOST}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.phone
        finally:
            # Or the adb server would go on trying a port that another test may be given.
            leave = [program("adb"), "-P", str(adb_port), "disconnect", server.phone.serial]
            subprocess.run(leave, capture_output=True, env=os.environ | NO_DISCOVERY)
            server.shutdown()
