"""One device, whose actions are carried out through the real guard under a policy that allows them all."""

import asyncio
from datetime import timedelta
from itertools import count

import yaml

from housecall.core.config import Settings
from housecall.core.fixes import FailureEvent, Step
from housecall.core.policy import Policy
from housecall.devices.registry import open_devices
from housecall.guard.door import Guard
from housecall.store import open_store
from tests.devices.declaring import parse_actions
from tests.guard.blank import give_a_database

_ALLOW = {"actions": "*", "devices": "*", "targets": "*", "strategies": ["api", "cli", "gui"], "approval": "waived"}
_POLICY = {"allow": [_ALLOW], "limits": {"changes_per_target_per_hour": 20}}
_FIXES = count(1)


class Guarded:
    def __init__(self, home, declared="format: 1\nactions: {}", **connections):
        (home / "housecall.yaml").write_text(yaml.safe_dump({"devices": {"it": connections}}))
        give_a_database(home)
        self.home, self.actions = home, dict(parse_actions(declared))
        self.change = None  # the last that was prepared

    def __call__(self, action, strategy=None, settle=120, **arguments):
        """The Attempt, or the FailureEvent if it came to none."""
        return asyncio.run(self._carry_out(action, strategy, settle, arguments))

    def undo(self, strategy):
        return self(self.change.undo.action, strategy, **self.change.undo.arguments)

    async def _carry_out(self, action, strategy, settle, arguments):
        times = {"settle": timedelta(seconds=settle), "timeout": timedelta(seconds=120)}
        actions = self.actions | {action: self.actions[action].model_copy(update=times)}
        with open_store(self.home) as store:
            async with open_devices(Settings.load(None, self.home)) as devices:
                assert not devices.problems
                guard, fix = Guard(store, devices, actions, Policy.model_validate(_POLICY)), f"fix-{next(_FIXES)}"
                change = await guard.prepare(fix, Step(id="1", action=action, device="it", arguments=arguments))
                if isinstance(change, FailureEvent):
                    return change
                self.change = change
                attempt = await guard.attempt(fix, change, strategy if change.strategies else None, 0)
                guard.release(fix)
                return attempt
