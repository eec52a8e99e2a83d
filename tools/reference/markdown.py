"""The little Markdown that the pages need."""

from collections.abc import Iterable, Sequence


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def link(text: str, heading: str) -> str:
    return f"[{text}](#{heading.lower().replace(' ', '-')})"


def split_default(description: str) -> tuple[str, str]:
    """Where a default is not a plain value, a description ends by saying it: `Default: the current one.`"""
    meaning, _, default = " ".join(description.split()).partition("Default: ")
    return meaning.strip(), default.removesuffix(".")
