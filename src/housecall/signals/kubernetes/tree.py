"""Forgiving access to API objects: a part that is missing, or of the wrong type, reads as empty."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from housecall.core.errors import HousecallError
from housecall.core.times import parse_time

# Every source is first put in the shape that the API returns. What `kubectl` works out for printing, and the API
# therefore lacks (an age, the STATUS column), goes under this key.
PRINTED = "printed"

Json = dict[str, Any]
_NUMBER = re.compile(r"-?[0-9]{1,15}")


class UnreadableError(HousecallError):
    """One command's output, or one document, cannot be read."""


@dataclass(slots=True)  # never changed, but a frozen one takes twice as long to make
class Tree:
    value: object = None

    def __getitem__(self, path: str) -> "Tree":
        value = self.value
        for key in path.split(".") if "." in path else (path,):
            if not isinstance(value, dict) or (value := value.get(key)) is None:
                return _NOTHING
        return Tree(value)

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def text(self) -> str:
        value = self.value
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, bool):
            return str(value).lower()
        return str(value) if isinstance(value, int | float | date) else ""

    @property
    def number(self) -> int | None:
        return int(text) if (text := self.text) and _NUMBER.fullmatch(text) else None

    @property
    def flag(self) -> bool:
        return self.text.lower() == "true"

    @property
    def time(self) -> datetime | None:
        try:
            return parse_time(self.text) if self.text else None
        except HousecallError:
            return None

    @property
    def items(self) -> list["Tree"]:
        return [Tree(item) for item in self.value] if isinstance(self.value, list) else []

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(item.text for item in self.items)

    @property
    def mapping(self) -> dict[str, str]:
        pairs = self.value.items() if isinstance(self.value, dict) else ()
        return {Tree(key).text: Tree(value).text for key, value in pairs}


_NOTHING = Tree()  # most look-ups find nothing, so they share one


def merged(base: Json, over: Json) -> Json:
    """Two views of one object. Where both speak, `over` wins."""
    result = dict(base)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        elif value is not None:
            result[key] = value
    return result


def nested(flat: Json) -> Json:
    """Turn {"spec.type": x} into {"spec": {"type": x}}, leaving out what is None."""
    result: Json = {}
    for path, value in flat.items():
        if value is not None:
            *parents, last = path.split(".")
            level = result
            for key in parents:
                level = level.setdefault(key, {})
            level[last] = value
    return result
