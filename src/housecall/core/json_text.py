"""The one way to read JSON that a person wrote or exported."""

import json
import re
from typing import Any

from housecall.core.errors import HousecallError


class JsonError(HousecallError):
    """It quotes nothing, since the text may hold a credential."""


def load(text: str, *, exact_numbers: bool = False) -> Any:
    """With `exact_numbers`, a fraction stays text, so that version 1.10 does not become 1.1. Raises JsonError."""
    try:
        document = json.loads(text, strict=False, parse_float=_as_written if exact_numbers else None)
        if not re.search(r"\\u[dD][89a-fA-F]", text):
            return document
        # Text that was cut inside an emoji leaves half a surrogate pair, which cannot be stored.
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        place = f" at {line}column {error.colno}" if text.strip() else ""
        raise JsonError(f"not valid JSON ({_cause(error)}{place})") from None
    except (RecursionError, ValueError):
        raise JsonError("nested too deeply, or holds too long a number") from None


def _as_written(number: str) -> str | float:
    return float(number) if "e" in number.lower() else number


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not rest.strip():
        return "it is cut short" if before else "it is empty"
    if rest.startswith(("//", "/*", "#")):
        return "JSON allows no comment"
    if rest.startswith("```"):
        return "take out the Markdown fence"
    if rest.startswith(("'", "\u201c")):
        return 'text needs straight double quotes, as in "this",'
    if before.endswith(",") and rest.startswith(("}", "]")):
        return "take out the comma before the bracket"
    return error.msg.removesuffix(" at")
