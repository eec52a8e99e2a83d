import shutil
import subprocess
import sys
import time

import psutil
import pytest

from housecall.demo.errors import DemoError
from housecall.demo.monitoring import tether
from housecall.demo.monitoring.servers import Servers
from housecall.demo.volume import Volume


def test_a_server_ends_when_the_demo_does_however_that_ends(eventually):
    with subprocess.Popen([sys.executable, tether.__file__, "sleep", "600"], stdin=subprocess.PIPE) as process:
        servers = eventually(psutil.Process(process.pid).children, "the server")
    assert psutil.wait_procs(servers, timeout=60)[1] == []


def test_a_prometheus_that_does_not_start_is_named_with_its_last_words(shop, tmp_path):
    (broken := tmp_path / "prometheus").write_text("#!/bin/sh\necho 'unknown flag' >&2\nexit 1\n")
    broken.chmod(0o700)
    programs = {"prometheus": str(broken), "promtool": shutil.which("true")}
    servers = Servers(programs, tmp_path / "monitoring", shop, Volume(time.time()))
    with pytest.raises(DemoError, match=r"prometheus did not start: unknown flag$"), servers:
        pass
