"""The base of every record that crosses a package border, and the kinds of field that many share."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict


class Record(BaseModel):
    """Frozen, and strict about its keys, so that a misspelt one is an error and not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Window(Record):
    """A stretch of time, both ends included."""

    start: AwareDatetime
    end: AwareDatetime


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


OneOrMany = BeforeValidator(_listed)  # one text stands for a list of one
Texts = Annotated[tuple[str, ...], OneOrMany]


def only_first(key: str) -> BeforeValidator:
    """For the `version` or `format` of a file that people write."""

    def known(value: object) -> int:
        if str(value) != "1":
            raise ValueError(f"this release reads {key} 1 only; a higher one needs a newer Housecall")
        return 1

    return BeforeValidator(known)
