"""The bundle format: a folder or archive that holds what was known about one event."""

from housecall.signals.bundle.packing import pack_bundle
from housecall.signals.bundle.reading import read_bundle

__all__ = ["pack_bundle", "read_bundle"]
