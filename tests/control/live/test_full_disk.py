"""A real process of `housecall stabilize`, with scripted metrics, whose disk fills while it holds a setting."""

import signal

from tests.control.live.rig import open_rig
from tests.hardship.processes import disk_full, ended, hear, started
from tests.servers.process import wait_until

SCRIPTED = """
import sys
from tests.control.live.rig import Script, running
Script().install(setattr).say_yes()
running._wind_up = lambda *given, real=running._wind_up: print("winding up", file=sys.stderr) or real(*given)
"""


def test_left_at_once_it_does_not_claim_to_be_still_acting(home):
    with open_rig(home) as rig, started("stabilize", "--apply", first=SCRIPTED) as process:
        wait_until(lambda: rig.knobs["cart"]["replicas"] == 5, "the change")
        with disk_full(process):
            process.send_signal(signal.SIGINT)
            hear(process, "winding up")
            process.send_signal(signal.SIGINT)
            status, _, errors = ended(process)
        assert (status, rig.knobs["cart"]["replicas"]) == (130, 5)
    assert ("housecall stabilize end" in errors, "It acts" in errors) == (True, False)
