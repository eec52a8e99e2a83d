"""Follows a page of the manual, putting the test's own addresses, times and ids in place of the page's."""

import ast
import asyncio
import inspect
import json
import os
import re
import shlex
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from unittest import mock

import yaml

from housecall.core.config import Settings
from housecall.server.app import create_app
from housecall.store import open_store
from tests.docs.fence import Fence
from tests.docs.ids import with_real_ids
from tests.docs.shell import Bash, housecall, words_of
from tests.servers.threaded import in_thread
from tests.serving import TOKEN

# Other statuses than 0 that a line which works may end with. No fix makes the simulated samples recover.
STATUSES = {r"housecall gate\b": (1, 3), r"--no-wait": (3,), r"housecall fix\b.*--apply": (4,)}

# Minutes of waiting and of training are cut short.
SHORTER = {
    r"(housecall stabilize .*--for) \w+": r"\1 1s",
    r"--watch(?!.*--deadline)": "--watch --deadline 1s",
    r"(housecall control train)": r"\1 --steps 1",
    r"(Drill\(.*) \d+_000,": r"\1 100,",
}

COMMAND = r"""(?:^|(?<=&& )|(?<=\$\())housecall (?:"[^"]*"|'[^']*'|[^|&;<>()"'])*"""
ELIDED = r'"(\w+)": "\w+…"'  # as in "seen": "9f2c…"


class Reader:
    def __init__(self, stack, folder, home):
        self.stack, self.folder, self.home = stack, folder, home
        self.fence = Fence([*stack.urls.values(), *stack.others])
        self.urls, self.servers = dict(stack.urls), ExitStack()
        self.bash = Bash(folder.parent / "bin", self.fence)
        self.bash.variables["TOKEN"] = TOKEN
        self.names = {"__name__": "manual", "token": TOKEN}
        self.last = ""
        (folder / "housecall.db").symlink_to(home / "housecall.db")

    @contextmanager
    def reading(self):
        with self.fence.up(), self.servers, chdir(self.folder):
            yield self

    def type(self, line):
        """Raises AssertionError. Housecall's commands run first, and bash gets what they printed in their place."""
        line = self._localised(line)
        self.fence.refused, printed = [], []

        def run(found):
            printed.append(file := self.bash.folder / f"printed-{len(printed)}")
            file.write_text(self._housecall(found[0].strip()))
            return f"cat {shlex.quote(str(file))} "

        rest = re.sub(COMMAND, run, line)
        if not re.fullmatch(COMMAND, line):
            ran = self.bash.run(re.sub(ELIDED, self._as_last_printed, rest), self.urls.get(8710))
            assert ran.status == 0, ran
            self.last = ran.out

    def _housecall(self, command):
        command = with_real_ids(command)
        with self._setting(command):
            ran = housecall(words_of(command))
        self._check_fence()
        usual = next((statuses for pattern, statuses in STATUSES.items() if re.search(pattern, command)), ())
        assert ran.status in (0, *usual), ran
        assert "\x1b" not in ran.out, "it wrote an escape sequence into a pipe"
        if "--json" in command.split():
            assert [json.loads(each) for each in ran.out.splitlines()]
        return ran.out

    def _as_last_printed(self, found):
        return re.search(rf'"{found[1]}": ?"[^"]*"', self.last)[0]

    def execute(self, source):
        self.fence.refused = []
        code = compile(self._localised(source), "<the manual>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        with _approving():
            result = eval(code, self.names)
            if inspect.iscoroutine(result):
                asyncio.run(result)
        self._check_fence()

    def _check_fence(self):
        assert not self.fence.refused, f"it tried to reach {self.fence.refused}"

    def _localised(self, text):
        for pattern, shorter in SHORTER.items():
            text = re.sub(pattern, shorter, text)
        text = re.sub(r'(--at|--started-at) "[^"]*"', rf'\1 "{self.stack.onset:%Y-%m-%d %H:%M}"', text)
        if " incident/ " in text:  # whose trouble has a time of its own
            text = re.sub(r'--at ("[^"]*"|\S+)', "--at 2026-03-01T03:20:00Z", text)
        return re.sub(r"https?://[\w.-]+:(\d+)", lambda found: self._url(int(found[1])) or found[0], text)

    def _url(self, port):
        """Housecall's own two servers are started for the pages that call them."""
        if port in (8710, 8711) and port not in self.urls:
            from housecall.server.mcp.transports import create_mcp_app

            settings, store = Settings.load(None, self.home), self.servers.enter_context(open_store(self.home))
            served = (create_app if port == 8710 else create_mcp_app)(settings, store, token=TOKEN)
            self.urls[port] = self.servers.enter_context(in_thread(served))
            self.fence.admit(self.urls[port])
        return self.urls.get(port)

    @contextmanager
    def _setting(self, line):
        """`init` and `restore` are for a new home. Later lines find what `init` wrote, and the other sections."""
        file = self.home / "housecall.yaml"
        if line.startswith("housecall init") and "--config" not in line:
            file.unlink()
            yield
            written = yaml.safe_load(file.read_text()) if file.exists() else {}
            file.write_text(yaml.safe_dump(self.stack.configuration | written))
        elif line.startswith("housecall restore"):
            with mock.patch.dict(os.environ, HOUSECALL_HOME=str(self.folder / "new-home")):
                yield
        else:
            yield


@contextmanager
def _approving():
    """Python has no terminal to ask at, so for a while the policy asks nobody."""
    file = Path(os.environ["HOUSECALL_HOME"], "housecall.yaml")
    before = file.read_text()
    written = yaml.safe_load(before)
    written["policy"]["allow"][0]["approval"] = "waived"
    file.write_text(yaml.safe_dump(written))
    try:
        yield
    finally:
        file.write_text(before)
