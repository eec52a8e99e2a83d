"""Mistakes that the configuration is read in spite of."""

from contextlib import suppress

from housecall.core import config_text
from housecall.core.config import MAX_FILE_BYTES, Settings
from housecall.core.errors import HousecallError
from housecall.core.policy import Policy
from housecall.core.text_files import read_text


def slips_in(settings: Settings) -> list[str]:
    """A sentence for each, which names its place. Whatever cannot be read at all is told by those who need it."""
    found: list[str] = []
    with suppress(HousecallError, OSError):
        if settings.path.is_file():  # a pipe cannot be read again
            _, slips = config_text.read(read_text(settings.path, MAX_FILE_BYTES))
            found += [f"{slip.in_file(settings.path.name)}." for slip in slips]
        found += [f"Policy, {place}: {slip}" for place, slip in settings.section("policy", Policy).slips()]
    return found
