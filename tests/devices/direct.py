"""A device spoken to without the guard, on one event loop, so that its connections are kept between calls."""

import asyncio
from contextlib import contextmanager
from pathlib import Path

from housecall.core.actions import Call
from housecall.core.config import Config, Settings
from housecall.devices.kinds import changes
from housecall.devices.registry import read_devices

PATIENT = 120  # seconds; only ends a test that would otherwise hang


def configured(**devices):
    return read_devices(Settings(Path(), Path("housecall.yaml").absolute(), Config(devices=devices)))


class Direct:
    def __init__(self, device, run):
        self.device, self.run = device, run

    def start(self, operation, values=None, seconds=PATIENT, **arguments):
        call = Call(operation=operation, arguments=arguments)
        return (self.device.change if changes(call) else self.device.read)(call, values or {}, seconds)

    def __call__(self, operation, values=None, seconds=PATIENT, **arguments):
        return self.run(self.start(operation, values, seconds, **arguments))

    def check(self):
        [result] = self.run(self.device.check()).values()
        return result


@contextmanager
def direct(**connections):
    devices = configured(it=connections)
    assert not devices.problems
    with asyncio.Runner() as runner:
        try:
            yield Direct(devices["it"], runner.run)
        finally:
            runner.run(devices.close())
