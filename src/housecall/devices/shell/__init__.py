"""A Linux host, this one or one over SSH: its commands, files, processes and services."""

from housecall.devices.shell.operations import Shell

__all__ = ["Shell"]
