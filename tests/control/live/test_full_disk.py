"""A real process of `housecall stabilize`, with scripted metrics, whose disk fills while it holds a setting."""

import signal

from tests.control.live.rig import open_rig
from tests.hardship.processes import disk_full, ended, hear, started
from tests.servers.process import wait_until

SCRIPTED = "from tests.control.live.rig import Script; Script().install(setattr).say_yes()"


def test_left_at_once_it_does_not_claim_to_be_still_acting(home):
    with open_rig(home) as rig, started("stabilize", "--apply", first=SCRIPTED) as process:
        wait_until(lambda: rig.knobs["cart"]["replicas"] == 5, "the change")
        with disk_full(process):
            process.send_signal(signal.SIGINT)
            hear(process, "handing back")
            process.send_signal(signal.SIGINT)
            status, _, errors = ended(process)
        assert (status, rig.knobs["cart"]["replicas"]) == (130, 5)
    assert ("housecall stabilize end" in errors, "It acts" in errors) == (True, False)
