"""The `memory` section of the configuration."""

from typing import Annotated

from pydantic import Field

from housecall.core.access import SPACE
from housecall.core.records import Record
from housecall.core.trajectories import DEFAULT_SPACE


class MemorySettings(Record):
    enabled: bool = True
    """Whether Housecall's own agents store their runs, and consult others'."""
    space: Annotated[str, Field(pattern=f"^{SPACE}$")] = DEFAULT_SPACE
    """The space that is used when none is named."""
    producer: Annotated[str, Field(min_length=1, max_length=100)] = "housecall"
    """The name under which Housecall's own agents store their runs."""
