"""Cut a document into passages, each under its headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from housecall.core.documents import Section
from housecall.knowledge.masking import Lines

LONGEST_PASSAGE = 1_200  # characters: about what the embedder reads, and what fits on a screen
LONGEST_HEADING = 120
LONGEST_PLAIN_HEADING = 70
SEPARATOR = " > "

_RULE = re.compile(r"([=\-~^*#])\1{2,}")
_MARKED = re.compile(r"(#{1,6}|={1,6}|h[1-6]\.) +(\S.*)")  # Markdown, AsciiDoc and Confluence's wiki markup
_NUMBERED = re.compile(r"(\d+(?:\.\d+)*)\.? +[^\W\d_]")
_DECORATION = re.compile(r"\[([^\[\]]*)\]\([^()]*\)|\{#[\w-]+\}|</?(?:a|span)\b[^<>]*>|`|\*\*")


@dataclass(frozen=True)
class Heading:
    start: int  # places in the list of lines
    end: int
    level: int
    text: str


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).disable("inline")


def markdown_headings(lines: Lines) -> list[Heading]:
    tokens = _parser().parse("\n".join(text for _, text in lines))
    return [
        Heading(token.map[0], token.map[1], int(token.tag[1]), _DECORATION.sub(r"\1", tokens[place + 1].content))
        for place, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and token.level == 0
    ]


def plain_headings(lines: Lines) -> list[Heading]:
    """What people do for a heading in plain text: a rule under it, a mark or number before it, or capitals."""
    texts = ["", *(text.rstrip() for _, text in lines), "", ""]
    found: list[Heading] = []
    rules: dict[str, int] = {}
    for place in range(len(lines)):
        above, text, below, further = texts[place : place + 4]
        alone = not above or _RULE.fullmatch(above)
        if not alone or not text[:1].strip() or len(text) > LONGEST_PLAIN_HEADING or _RULE.fullmatch(text):
            continue
        if _RULE.fullmatch(below):
            found.append(Heading(place, place + 2, rules.setdefault(below[0], len(rules) + 1), text))
        elif marked := _MARKED.fullmatch(text):
            level = int(marked[1][1]) if marked[1][0] == "h" else len(marked[1])
            found.append(Heading(place, place + 1, level, marked[2].rstrip("=# ")))
        elif text.isupper() and text[-1] not in ".;!" and text[0].isalnum():
            found.append(Heading(place, place + 1, 2 if place else 1, text.rstrip(":")))
        elif (numbered := _NUMBERED.match(text)) and not below and text[-1] != "." and not _NUMBERED.match(further):
            found.append(Heading(place, place + 1, 2 + numbered[1].count("."), text))
    return found


def split(lines: Lines, headings: Sequence[Heading], title: str) -> list[Section]:
    sections = list(_passages(lines[: headings[0].start if headings else None], title, None))
    above: list[Heading] = []
    for heading, end in zip(headings, [*(each.start for each in headings[1:]), len(lines)], strict=False):
        above = [*(each for each in above if each.level < heading.level), heading]
        path = dict.fromkeys(filter(None, [title, *(shortened(each.text) for each in above)]))
        sections += _passages(lines[heading.end : end], SEPARATOR.join(path), lines[heading.start][0])
    return sections


def shortened(heading: str) -> str:
    return " ".join(heading.split())[:LONGEST_HEADING]


def _passages(lines: Lines, heading: str, first_line: int | None) -> Iterator[Section]:
    for group in _packed(_paragraphs(lines)):
        text = "\n".join(text for _, text in group).strip("\n")
        if any(map(str.isalnum, text)):
            yield Section(heading=heading, line=first_line or group[0][0], text=text)
            first_line = None


def _paragraphs(lines: Lines) -> Iterator[Lines]:
    """A block of code is one paragraph. One too long for a passage is cut, between lines if it can be."""
    group: Lines = []
    size, in_code = 0, False
    for number, whole in lines:
        in_code ^= whole.lstrip().startswith(("```", "~~~"))
        for text in _pieces(whole.rstrip()):
            if group and size + len(text) > LONGEST_PASSAGE:
                yield group
                group, size = [], 0
            if group or text:
                group.append((number, text))
                size += len(text) + 1
            if group and not text and not in_code:
                yield group
                group, size = [], 0
    if group:
        yield group


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > LONGEST_PASSAGE:
        end = start + LONGEST_PASSAGE
        cut = max(text.rfind(". ", start + LONGEST_PASSAGE // 2, end) + 1, 0) or text.rfind(" ", start + 1, end)
        yield text[start : (start := cut if cut > 0 else end)].strip()
    yield text[start:].strip() if start else text


def _packed(paragraphs: Iterator[Lines]) -> Iterator[Lines]:
    group: Lines = []
    size = 0
    for paragraph in paragraphs:
        length = sum(len(text) + 1 for _, text in paragraph)
        if group and size + length > LONGEST_PASSAGE:
            yield group
            group, size = [], 0
        group, size = group + paragraph, size + length
    if group:
        yield group
