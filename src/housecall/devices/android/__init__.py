"""An Android device, through the adb client: intents, its shell, and taps."""

from housecall.devices.android.connection import Adb

__all__ = ["Adb"]
