"""`SKILL.md`, as the Agent Skills specification defines it."""

import re
import unicodedata

from pydantic import Field, field_validator

from housecall.core.records import Record

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")


class Header(Record):
    """The six keys that the specification allows."""

    name: str = Field(min_length=1, max_length=64)
    description: str = Field(min_length=1, max_length=1024)
    license: str | None = None
    compatibility: str | None = Field(default=None, max_length=500)
    metadata: dict[str, str] = {}
    allowed_tools: str | None = Field(default=None, alias="allowed-tools")  # read, and grants nothing

    @field_validator("name")
    @classmethod
    def _is_a_slug(cls, name: str) -> str:
        name = unicodedata.normalize("NFKC", name)
        if name != name.lower() or not all(word.isalnum() for word in name.split("-")):
            raise ValueError("use lowercase letters and digits, with single hyphens between them")
        return name


def split_front_matter(text: str) -> tuple[str | None, str]:
    """The YAML between the two `---` lines, if there is any, and the Markdown after it."""
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :].strip()) if found else (None, text.strip())


def section(markdown: str, title: str) -> str | None:
    """The text under a heading, down to the next heading of the same or a higher level."""
    lines: list[str] = []
    level, in_code = 0, False
    for line in markdown.splitlines():
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        heading = None if in_code else _HEADING.match(line)
        if level and heading and len(heading[1]) <= level:
            break
        if level:
            lines.append(line)
        elif heading and heading[2].strip(" #").casefold() == title.strip().casefold():
            level = len(heading[1])
    return "\n".join(lines).strip() if level else None
