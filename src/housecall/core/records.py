"""The base of every record that crosses a package border."""

from pydantic import AwareDatetime, BaseModel, ConfigDict


class Record(BaseModel):
    """Frozen, and strict about its keys, so that a misspelt one is an error and not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Window(Record):
    """A stretch of time, both ends included."""

    start: AwareDatetime
    end: AwareDatetime
